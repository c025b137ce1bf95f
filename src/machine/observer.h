// The one interface through which the machine tells the checks what happens.
#pragma once

#include <array>

#include "machine/block.h"

namespace gridlock::machine {

// Some lanes of one warp at one instruction.
struct Actor {
  const Warp* warp;
  LaneMask lanes;
  const Site* site;
  u32 site_id;  // among all sites of the run
};

// The part of an instruction's accesses that falls in one allocation. It is in bounds.
struct Access : Actor {
  static constexpr u32 kOwnLanes = ~u32{0};

  Plane offsets;  // from `base`; the other lanes repeat an active one's
  memory::Allocation* allocation;
  Block* owner;     // of shared memory; else null
  std::byte* data;  // the byte at `base`
  u64 base;
  u32 size;
  u32 word_stride;   // between the words of one lane: 4, but a plane in local memory
  LaneMask follows;  // lanes whose bytes start where the lane before ends
  LaneMask repeats;  // lanes with the same bytes as the lane before
  LaneMask writes;   // a cas that fails does not
  u32 issuer;        // a bulk copy spreads its pieces over the lanes, but this one lane made them
  const Registers* registers;  // with `op`, the values of a store
  const Op* op;

  u64 offset(u32 lane) const { return base + offsets[lane]; }

  // The lane, and those straight after it that touch the same bytes.
  LaneMask same_bytes(u32 lane) const {
    return lanes_from(lane, 1 + std::countr_one(u64{repeats} >> (lane + 1)));
  }

  // Calls visit(offset, length) for each stretch of bytes that neighbouring lanes cover.
  template <class Visit>
  void for_each_range(Visit visit) const {
    for (const u32 lane : lanes_of(lanes & ~follows & ~repeats)) {
      const u32 last = lane + std::countr_one(u64{follows | repeats} >> (lane + 1));
      visit(offset(lane), offsets[last] - offsets[lane] + size);
    }
  }
};

using LaneBytes = std::array<std::byte, 32>;
// What a lane of a store is about to write.
LaneBytes stored_bytes(const Access& access, u32 lane);

// A place where threads arrive and wait: an mbarrier, a counted barrier or a cluster's barrier.
struct BarrierId {
  const Block* owner;
  u32 address;  // in the owner's shared memory; the barriers take addresses that no array has
};

// Sees events in execution order. It never changes the machine, and never prints.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_block_start(const Block&) {}
  virtual void on_block_end(const Block&) {}  // once its whole cluster has ended
  virtual void on_exit(const Warp&, LaneMask) {}

  // A store is told before it happens, and an atomic after. Lanes go in rising order.
  virtual void on_access(const Access&) {}
  virtual bool watches_accesses() const { return true; }
  // Asked after a plain load. If none minds, others of that allocation may go untold: in shared
  // memory until the block's next barrier, else until the run ends.
  virtual bool needs_every_load(const Access&) { return true; }
  virtual void on_fence(const Actor&) {}
  virtual void on_warp_sync(const Actor&) {}
  // A barrier opens. If not `whole`, with every live thread waiting, it is a BarrierId as well.
  virtual void on_barrier(const Block&, const Barrier&, bool /*whole*/) {}

  virtual void on_arrive(const Actor&, const BarrierId&) {}
  virtual void on_phase_end(const BarrierId&, bool /*forgets*/) {}
  virtual void on_wait(const Actor&, const BarrierId&) {}  // for a phase that has ended

  virtual void on_copies_committed(const Actor&, Async) {}
  virtual void on_copies_awaited(const Actor&, Async, u32 /*groups left in flight*/) {}
  // The lanes' copies so far, or their latest bulk copy, end with the meeting's current phase.
  virtual void on_copies_attached(const Actor&, Async, const BarrierId&) {}

  struct Stop {};

 protected:
  // Ends the attempt before the next operation. The events of this one may still come.
  void stop_run() { throw Stop{}; }
};

}  // namespace gridlock::machine
