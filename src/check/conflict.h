// Two accesses to the same bytes, of which one writes. Every race comes to this: in a kernel,
// between streams, and between the host and the device.
#pragma once

#include <optional>
#include <string_view>

#include "machine/grid.h"
#include "machine/outcome.h"

namespace gridlock::check {

// A launch, a copy or another command on a stream. The command must outlive it.
struct StreamOperation {
  enum class Kind : u8 { kLaunch, kTransfer, kAllocate, kFree };

  Kind kind = Kind::kTransfer;
  u64 serial = 0;              // in the order submitted, over all streams
  u64 stream = 0;              // 0 is the default stream
  u64 overlapped_serial = 0;   // the first kernel of its stream that it may start beside
  bool was_postponed = false;  // it waited for work that was submitted after it
  bool returns_early = false;  // its call looks blocking, and is not
  const machine::Launch* launch = nullptr;
  std::string_view call{};
  const memory::HostLine* called_at = nullptr;
  bool has_wait_list = false;  // its call takes the events to wait for, and no queue is a default
  bool is_from_kernel = false;
  bool is_graph_node = false;

  bool starts_beside(const StreamOperation& earlier) const {
    return overlapped_serial != 0 && earlier.stream == stream &&
           earlier.serial >= overlapped_serial && earlier.serial < serial;
  }
  Location call_line() const {
    return called_at != nullptr && *called_at ? (*called_at)() : Location{};
  }
};

inline bool on_different_devices(const StreamOperation& a, const StreamOperation& b) {
  return a.launch != nullptr && b.launch != nullptr && a.launch->device != b.launch->device;
}

struct Conflict {
  struct Thread {
    const machine::Grid* grid;
    machine::Place place;
    std::optional<u32> sm{};
  };

  // With neither a thread nor an operation, it is the host's.
  struct Access {
    enum class Action : u8 { kRead, kWrite, kAtomic, kAllocate, kFree };

    Action action = Action::kRead;
    Location location{};  // empty for a transfer, which runs no code of the user's
    std::optional<StreamOperation> operation{};
    std::optional<Thread> thread{};
    isa::Async async = isa::Async::kNone;  // of a copy or a wgmma that a kernel issued

    bool by_host() const { return !operation && !thread; }
  };

  Access first;  // in the order in which they were seen
  Access second;
  // Its size is 0 where only the first byte is known. The host's pageable memory has no kind.
  machine::Subject subject{};
  // The host had read a flag of the kernel's, or went on to set one, but that doesn't order the
  // two.
  bool follows_flag = false;
  bool precedes_flag = false;
  bool lacks_system_scope = false;  // both are atomic, but for threads of their own device
  bool with_parent = false;         // the first access's kernel launched the other, or its ancestor
};

inline Conflict::Access access_by_host(Location line, bool writes) {
  using Action = Conflict::Access::Action;
  return {writes ? Action::kWrite : Action::kRead, std::move(line)};
}

inline Conflict::Access access_by(const StreamOperation& operation, Location line, bool writes) {
  using Action = Conflict::Access::Action;
  const Action action = operation.kind == StreamOperation::Kind::kFree       ? Action::kFree
                        : operation.kind == StreamOperation::Kind::kAllocate ? Action::kAllocate
                        : writes                                             ? Action::kWrite
                                                                             : Action::kRead;
  return {action, std::move(line), operation};
}

// Where the rules for streams and the host send their races.
class ConflictSink {
 public:
  virtual ~ConflictSink() = default;

  // A suppressed race is reported too, but stands for no other finding.
  virtual bool is_suppressed(const Conflict& conflict) = 0;
  virtual void report(const Conflict& conflict) = 0;
};

}  // namespace gridlock::check
