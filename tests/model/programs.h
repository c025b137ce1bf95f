// Small kernels as PTX text: litmus tests and random programs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gridlock::model {

struct Program {
  static constexpr std::uint32_t kBlocks = 4;
  static constexpr std::uint32_t kBufferBytes = 16384;

  // The kernel's body. See text() for the registers that it starts with.
  std::vector<std::string> lines{};
  std::uint32_t threads = 96;
  std::uint32_t cluster_blocks = 1;

  // A module whose kernel `k` takes three buffers: data, flags and out. Line N is lines[N - 2].
  std::string text() const;
  // Empties every line but the last that has one of the words.
  void erase_lines_with(std::initializer_list<const char*> words);
};

struct Litmus {
  Program program;
  bool ordered;  // every release and acquire in it has the order and the scope that it needs
};

// Every way to release, against every way to acquire, at every distance.
std::vector<Litmus> message_passing();
// Write-to-read causality, ISA2, release sequences and lock hand-over. They have too many
// combinations, so each link takes every form while the others are sound, and then all vary at
// random.
std::vector<Litmus> longer_shapes();

// It has no loop, so it ends whichever of its accesses are deleted.
Program random_program(std::uint32_t seed);

// A plain write, a bulk copy of it, and every kind of proxy fence in every place between them.
std::vector<Litmus> proxy_fences();
// A producer warp and a warpgroup of consumers, which hand stages to each other through mbarriers.
// It is correct but for so many `faults`: a wait or a fence that is left out or weakened, or an
// arrival that comes early. None of them makes it hang.
Program random_pipeline(std::uint32_t seed, std::uint32_t faults);

}  // namespace gridlock::model
