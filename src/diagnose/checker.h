// The way in for the device: runs launches, checks them, and explains what it finds.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "machine/ending.h"
#include "machine/gpu.h"
#include "machine/launch.h"
#include "memory/address_space.h"
#include "memory/footprint.h"
#include "report/finding.h"

namespace gridlock::diagnose {

struct Settings {
  const machine::Gpu* gpu = machine::find_gpu(machine::kDefaultGpu);
  std::uint64_t seed = 1;
  unsigned schedules = 1;
  unsigned jobs = 1;
};

struct Request {
  // Usually one. Several run side by side, and races among them are found as within a launch.
  std::span<const machine::Launch> launches;
  bool checked = true;      // false runs them with no race check, and reports only what stops them
  bool footprints = false;  // costs time: ask only where other work may be unordered with these
  // Other work could still release a waiting kernel: if it hangs, undo it and report nothing.
  bool tentative = false;
  // Called while all threads wait on memory that the host can write. True to look again.
  std::function<bool()> wait_for_host{};
  // Called now and then, from any thread, with the blocks finished and the blocks in all.
  std::function<void(std::uint64_t, std::uint64_t)> progress{};
};

using machine::Ending;

struct Verdict {
  Ending ending = Ending::kFinished;
  std::vector<report::Finding> findings{};
  std::vector<memory::Footprint> footprints{};  // one for each launch, if asked for
  std::string output{};                         // of printf
  std::string error_output{};                   // of assert
  std::uint64_t nanoseconds = 0;                // on the virtual clock
};

// One for a process; for one thread at a time. It remembers faults, so that each is diagnosed
// once; one that comes again is returned again, with the count of that launch.
class Checker {
 public:
  Checker(memory::AddressSpace& memory, const Settings& settings);
  ~Checker();

  Verdict run(const Request& request);  // throws report::Unsupported
  void set_heap_limit(std::uint64_t bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gridlock::diagnose
