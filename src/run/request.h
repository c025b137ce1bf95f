// What the run layer is asked to do.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "machine/gpu.h"
#include "machine/launch.h"
#include "memory/footprint.h"

namespace gridlock::run {

struct Settings {
  const machine::Gpu* gpu = machine::find_gpu(machine::kDefaultGpu);
  std::uint64_t seed = 1;
  unsigned schedules = 1;  // 0 leaves the number to a budget
  unsigned jobs = 1;
  bool usual_timing = false;  // as in report::Settings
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
  const memory::HostClock* host_clock = nullptr;  // it moves only during those calls
  // Called now and then, from any thread, with the blocks finished and the blocks in all.
  std::function<void(std::uint64_t, std::uint64_t)> progress{};
  // Likewise, with a site that is running, and the work done in that attempt.
  std::function<void(const isa::Site&, std::uint64_t)> running{};
};

}  // namespace gridlock::run
