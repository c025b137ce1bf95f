// What a run leaves behind, as data.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "machine/device_queue.h"
#include "machine/ending.h"
#include "machine/exit_request.h"
#include "machine/isa_names.h"
#include "memory/allocation.h"
#include "memory/range.h"

namespace gridlock::machine {

// One thread at one site. The numbers are those of a Run.
struct Place {
  u32 site = 0;
  u32 block = 0;
  u32 thread = 0;
};

// Some bytes of memory. It outlives the block whose shared memory it may name.
struct Subject {
  enum class Kind : u8 { kNone, kGlobal, kShared, kLocal, kParameter, kRegister };

  Kind kind = Kind::kNone;
  const memory::Allocation* allocation = nullptr;  // if global
  u32 array = 0;   // if shared; the size of a local array, if that is known
  s64 offset = 0;  // the address itself, if in nothing
  u32 size = 0;

  static Subject in(const memory::Allocation& memory, s64 offset, u32 size) {
    if (memory.kind == memory::Allocation::Kind::kShared) {
      return {Kind::kShared, nullptr, memory.id, offset, size};
    }
    return {Kind::kGlobal, &memory, 0, offset, size};
  }
  bool same_memory(const Subject& other) const {
    return kind == other.kind && allocation == other.allocation && array == other.array;
  }
};

// Why a bulk copy can't be made.
enum class CopyDefect : u8 {
  kSize,  // these five are misaligned, and the subject's size is what they must be a multiple of
  kSharedAddress,
  kGlobalAddress,
  kMapAddress,
  kFirstCoordinate,
  kNegativeCoordinate,
  kOutsideCorners,  // of im2col
  kMapSpace,
  kMapFields,
  kMapRank,
  kMapMode,
  kMapType,  // for this reduction
  kMulticastMask,
};

struct Fault {
  enum class Kind : u8 {
    kOutOfBounds,
    kMemberOverrun,  // the subject's offset is the index, and its size the array's length
    kMisaligned,
    kMisalignedMatrix,  // the subject's offset is the stride in bytes, and its size the alignment
    kBadCopy,           // the subject's `array` is a CopyDefect, and its offset the wrong value
    kFreed,
    kRestricted,
    kUnreachable,    // another device's memory, or a reserved range with no such grant
    kBadHandle,      // of a texture or a surface
    kOutsideImage,   // the subject's offset is the coordinate, its size the extent, and `array` the
                     // axis
    kInvalidLaunch,  // by a kernel; `text` names the kernel that did not run
    kExitedBlock,
    kUnstartedBlock,
    kBadFree,
    kBadCall,
    kStackOverflow,  // the subject's offset is the bytes needed, and its size the limit
    kOutsideOwnMask,
    kLanesMissing,
    kUndefinedRead,     // `other` is the use
    kUndefinedShuffle,  // likewise
    kUndefinedResult,   // `other` is the store that copied it to what the host then read
    kWarpSplit,         // over a barrier; `other` is where the other lanes went
    kBarriersDiffer,
    kBarrierSkipped,
    kArgumentsDiffer,  // of a group copy; `other` passed others
    kProductsDiffer,   // `other` is in the same warpgroup, with another wgmma or descriptor
    kTrap,
    kAssertion,
  };

  Kind kind;
  Place at;
  std::optional<Place> other{};
  Subject subject{};
  LaneMask mask = 0;
  LaneMask missing = 0;
  std::optional<u32> skipped_by{};  // a thread of the block that has exited instead
  // The address was so many times 2^32 bytes away from the subject, as when a 32-bit index wraps.
  s32 wraps = 0;
  u64 count = 1;
  u64 seen_at = 0;     // the work done when it first happened
  std::string text{};  // of an assertion
};

// One fault for each kind and site: the first, with the count of all.
class Faults {
 public:
  void add(const Fault& fault) {
    const auto [entry, is_new] = index_.try_emplace({fault.kind, fault.at.site}, all_.size());
    if (is_new) {
      all_.push_back(fault);
    } else {
      all_[entry->second].count += fault.count;
    }
  }
  const std::vector<Fault>& all() const { return all_; }

 private:
  std::map<std::pair<Fault::Kind, u32>, std::size_t> index_;
  std::vector<Fault> all_;
};

struct Hang {
  struct Waiters {
    enum class Kind : u8 { kSpinning, kAtBarrier, kAtWarpSync, kAtWarpgroup, kBehindLanes };
    Kind kind;
    Place first;
    u64 threads = 0;
    u32 barrier = 0;
    Subject polled{};
    u64 polled_value = 0;
  };

  bool proved = true;   // else the budget ran out
  bool cycles = false;  // the proof is a state that came again after many rounds
  bool in_lockstep = false;
  std::vector<Waiters> waiters{};
  u64 blocks_resident = 0;
  u64 blocks_unstarted = 0;
  u64 warps_exited = 0;  // in resident blocks
};

// A load that the L1 answered with something else than memory held.
struct StaleRead {
  Place at;
  Subject subject;
  u64 read;
  u64 in_memory;
};

// Undefined values that a store copied to global memory. It is a fault once the host reads them.
struct UndefinedCopy {
  Fault fault;
  const memory::Allocation* to;
  std::vector<memory::Range> bytes{};
};

struct Outcome {
  Interruption interruption = Interruption::kNone;
  Ending ending = Ending::kFinished;
  Faults faults{};
  std::optional<Hang> hang{};
  std::vector<UndefinedCopy> undefined_copies{};
  std::map<u32, StaleRead> stale_reads{};  // the first of each site
  std::vector<std::pair<u64, std::string>>
      output{};  // with the block that printed it, or its place in the rounds
  std::string error_output{};
  DeviceQueue device_queue{};
  u64 turns = 0;
  u64 work = 0;
  u64 strong_lanes = 0;  // its strong accesses, lane by lane

  // The time that it took to check, in units of an ordinary operation.
  u64 effort() const { return work + kEffortOfStrongLane * strong_lanes; }
  static constexpr u64 kEffortOfStrongLane = 16;
};

}  // namespace gridlock::machine
