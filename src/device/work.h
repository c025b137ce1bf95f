// A command on its way through the device: pending, then ended, then known by the host to have
// ended. Until that last step it is "in flight", and new work can still be unordered with it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "device/clock.h"
#include "device/command.h"
#include "device/stream.h"
#include "memory/footprint.h"

namespace gridlock::device {

struct Work {
  std::uint64_t serial = 0;
  std::uint64_t stream = 0;
  Clock clock;  // itself, and all that was in flight and is ordered before it
  // The first serial that was submitted after the host knew of its end.
  std::uint64_t known_from = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t released_at = 0;  // the serial at which the host signalled what it waited for
  Status status;
  Command command;

  std::vector<Event> prerequisites;  // it fails if one of them did
  // The allocation of each place that the command names, or null for pageable memory.
  std::vector<memory::Allocation*> allocations;
  std::vector<std::byte> staged;  // a copy's pageable source
  memory::Footprint footprint;
  std::uint64_t overlapped_serial = 0;  // the kernel that an early launch may overlap
  std::optional<bool> checked;          // decided when a launch first runs

  bool held = false;          // a user event with no signal yet, or a host function that is running
  bool housekeeping = false;  // the device's own, and no part of the program
  bool only_checked = false;  // a copy whose pageable memory may be gone
  bool was_postponed = false;  // it waited for work that was submitted after it
  bool talks_to_host = false;  // it is ordered with the host by flags, which gridlock can't follow
  bool unwatched = false;      // the host's accesses are no longer compared with it

  template <class Action>
  const Action* as() const {
    return std::get_if<Action>(&command.action);
  }

  const isa::Kernel* kernel() const {
    const auto* const action = as<KernelLaunch>();
    return action == nullptr ? nullptr : action->launch.kernel;
  }

  bool uses_memory() const {
    return !housekeeping && as<Marker>() == nullptr && as<HostFunction>() == nullptr;
  }

  bool is_in(const Clock& other) const { return other.covers(stream, serial); }
  bool precedes(const Work& later) const {
    return known_from <= std::max(later.serial, later.released_at) || is_in(later.clock);
  }
};

}  // namespace gridlock::device
