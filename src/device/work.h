// A command on its way through the device: pending, then ended, then known by the host to have
// ended. Until that last step it is "in flight", and new work can still be unordered with it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "check/streams/stream_clock.h"
#include "device/command.h"
#include "device/stream.h"
#include "memory/footprint.h"

namespace gridlock::device {

using Clock = check::StreamClock;

struct Work {
  std::uint64_t serial = 0;
  std::uint64_t stream = 0;
  Clock clock;  // itself, and all that was in flight and is ordered before it
  // The first serial that was submitted after the host knew of its end.
  std::uint64_t known_from = std::numeric_limits<std::uint64_t>::max();
  // Likewise, after the host had read a flag that it wrote.
  std::uint64_t heard_from = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t released_at = 0;  // the serial at which the host signalled what it waited for
  Clock heard;                    // what flags in memory order before its end
  Status status;
  Command command;

  std::vector<Event> prerequisites;  // it fails if one of them did
  // The allocation of each place that the command names, or null for pageable memory.
  std::vector<memory::Allocation*> allocations;
  std::vector<std::byte> staged;  // a copy's pageable source
  memory::Footprint footprint;
  // The first kernel of its stream that an early launch may overlap. Until it runs, the one before
  // it.
  std::uint64_t overlapped_serial = 0;
  Event overlapped;                   // that one, until then
  bool triggers_before_wait = false;  // so the next launch overlaps all that this one does
  std::optional<bool> checked;        // decided when a launch first runs

  bool held = false;          // a user event with no signal yet, or a host function that is running
  bool housekeeping = false;  // the device's own, and no part of the program
  bool only_checked = false;  // a copy whose pageable memory may be gone
  bool was_postponed = false;   // it waited for work that was submitted after it
  bool runs_alone = false;      // it hung beside others, so it is tried alone first
  bool polls_host = false;      // it has had nothing to do but wait for the host
  bool ends_with_call = false;  // the host need not wait for it

  // For HostWatch. The two times count the host's accesses.
  std::uint64_t follows_host_until = 0;
  std::optional<std::uint64_t> started_at_host_time;
  std::optional<std::size_t> source_hash;  // of the pageable memory that it borrows
  bool has_unseen_flags = false;  // the host could reach its memory unobserved while it ran
  bool unwatched = false;         // the host's accesses are no longer compared with it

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

  bool is_known() const { return known_from != std::numeric_limits<std::uint64_t>::max(); }
  bool is_in(const Clock& other) const { return other.covers(stream, serial); }
  bool precedes(const Work& later) const {
    return std::min(known_from, heard_from) <= std::max(later.serial, later.released_at) ||
           is_in(later.clock);
  }
};

}  // namespace gridlock::device
