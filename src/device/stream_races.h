// Races between commands. Two race when no stream, event or wait of the host orders them, and their
// footprints share a byte that one writes, unless both accesses are strong or both write the same
// value. It misses races between kernels that synchronize with each other but ran one at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "device/handovers.h"
#include "device/work.h"
#include "memory/address_space.h"
#include "report/finding.h"

namespace gridlock::device {

// The machine checks launches that run side by side as one, and so takes a race between them for
// one between blocks. This rewords such a finding.
void reword_if_between(std::span<const Event> launches, report::Finding& finding);

class StreamRaces {
 public:
  using Report = std::function<void(const report::Finding&)>;

  StreamRaces(memory::AddressSpace& memory, Report report);

  // Whether work that has run is unordered with this.
  bool concerns(const Work& work) const;
  // Takes work that has just run side by side, with its footprints.
  void check(std::span<const Event> group);
  // Keeps back an uninitialized read until it is clear that no race caused it.
  void report_unless_raced(const Work& work, report::Finding finding);
  // Forgets the work that precedes all serials from this one on.
  void prune(std::uint64_t oldest_pending);
  void flush();

 private:
  struct Past {
    Event work;
    std::vector<std::vector<std::byte>> written;  // by touch; empty where not kept
  };
  struct Doubt {
    std::uint64_t serial;
    report::Finding finding;
  };

  void compare(const Past& past, const Work& work, std::vector<const memory::Allocation*>& raced);
  void forgive_consequences(const Work& loser);
  void forget_repeated(const Work& work);
  void forget(const Past& past);
  Past remember(const Event& work);

  memory::AddressSpace& memory_;
  Report report_;
  std::vector<Past> history_;
  Handovers handovers_;
  std::vector<Doubt> doubts_;
  std::uint64_t bytes_kept_ = 0;
};

}  // namespace gridlock::device
