// A warp is plain data: its registers, and the groups of lanes that it has split into.
#pragma once

#include <vector>

#include "isa/program.h"
#include "machine/isa_names.h"
#include "memory/allocation.h"

namespace gridlock::machine {

struct Block;

// A call in progress. Lanes own their columns of planes, so frames of different groups may overlap.
struct CallFrame {
  u32 call = 0;  // the caller's operation
  const Routine* routine = nullptr;
  u32 first_plane = 0;
  u32 local_base = 0;   // in bytes from the start of a lane's local memory
  u32 stack_bytes = 0;  // the least that a GPU needs for this call and those around it
  bool operator==(const CallFrame&) const = default;
};

// Bytes that a spinning group read, and what they held.
struct Watchpoint {
  const std::byte* at;
  u64 value;
  u32 size;

  static u64 read(const std::byte* from, u32 size) {
    u32 word = 0;
    u64 bytes = 0;
    if (size == 4) {
      std::memcpy(&word, from, sizeof word);
    } else {
      std::memcpy(&bytes, from, size);
    }
    return word | bytes;
  }
  bool changed() const { return read(at, size) != value; }
};

// Lanes that stand at one operation of one call.
struct Group {
  enum class State : u8 {
    kReady,
    kAsleep,
    kAtBarrier,
    kAtWarpSync,
    kAtClusterBarrier,
    kAtWarpgroup
  };

  u32 pc = 0;
  LaneMask lanes = 0;
  State state = State::kReady;
  bool yielded = false;            // the warp's other groups go first
  std::vector<CallFrame> calls{};  // empty in the kernel itself

  u32 first_plane() const { return calls.empty() ? 0 : calls.back().first_plane; }
  u32 pc_at_depth(std::size_t depth) const { return depth < calls.size() ? calls[depth].call : pc; }
};

// What some lanes have done since they last went round a loop that may be a spin.
struct SpinLoop {
  const Loop* loop = nullptr;
  LaneMask lanes = 0;
  std::size_t depth = 0;
  std::vector<Plane> carried{};
  std::vector<Watchpoint> watchpoints{};
  bool quiet = true;          // they have changed no memory, and read no clock
  bool synchronized = false;  // at a barrier or a warp sync
  u64 digest = 0;             // of what they polled
  u64 earlier_digest = 0;
  bool idle = false;     // the last iteration polled what the one before it did
  bool repeats = false;  // and left everything as it was
  const memory::Allocation* polled = nullptr;
  u64 polled_offset = 0;
};

// Where a warp stands in a timed schedule, in cycles.
struct Pace {
  u64 due = 0;          // its next operation can't start before
  u32 poll_period = 0;  // how long its latest read of memory took
  bool is_queued = false;
  std::vector<u64> ready{};  // by plane: when that register has its value
};

struct Warp {
  static constexpr u32 kNowhere = ~u32{0};

  Block* block = nullptr;
  u32 index = 0;  // in its block
  LaneMask live = 0;
  std::vector<Group> groups;
  std::vector<Plane> registers;
  std::vector<Plane> local;  // word by word, as on a GPU, so that a spill moves one plane

  bool at_barrier = false;          // the whole warp has arrived
  LaneMask at_cluster_barrier = 0;  // arrived in this phase

  std::vector<SpinLoop> spins;
  struct {
    const Loop* loop;
    LaneMask lanes;
  } last_iteration{};     // of a loop that may be a spin
  LaneMask watched = 0;   // the lanes of quiet spins, or all that the scheduler asks about
  bool is_quiet = false;  // the scheduler asks about it, and it has changed nothing since
  u32 slice = 0;          // branches backwards until others get a turn

  bool awaits_answer = false;  // see port/requests.h
  Plane last_polled{};         // the offsets of its last request at a site that polls

  u32 runnable_at = kNowhere;  // its places in the scheduler's lists
  u32 asleep_at = kNowhere;
  u32 priority = 0;
  Pace pace;
};

}  // namespace gridlock::machine
