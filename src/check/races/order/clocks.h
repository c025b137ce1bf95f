// The state of happens-before: what one block owns, what the blocks of a run share, and the few
// operations on it that every kind of synchronization is made of.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <vector>

#include "check/races/order/clock_graph.h"
#include "check/races/order/sync_vars.h"
#include "machine/observer.h"

namespace gridlock::check {

using isa::Async;
using machine::Access;
using machine::Actor;

static_assert(kBlockLevel == static_cast<u32>(isa::Scope::kBlock) &&
              kClusterLevel == static_cast<u32>(isa::Scope::kCluster) &&
              kGpuLevel == static_cast<u32>(isa::Scope::kGpu));

template <class T>
using ByLevel = std::array<T, kLevels>;

inline bool any_of(const ByLevel<VectorClock>& clocks) {
  return (clocks[kBlockLevel] | clocks[kClusterLevel] | clocks[kGpuLevel]) != 0;
}

// All that comes before some lanes at one moment, kept until a write releases it. Unlike a
// VectorClock it takes no node of the graph, and most fences are followed by no such write.
struct ReleaseClock {
  u32 lanes_before = 0;  // the three are as in ClockEntry
  u32 warp_before = 0;
  u32 block_before = 0;
  VectorClock acquired = 0;  // by the lanes or by their block

  bool empty() const { return lanes_before == 0; }  // a block's clock starts at 1
  bool operator==(const ReleaseClock&) const = default;
};

// What barriers hand from thread to thread for the sake of fence.sc: see sc_fences.h.
struct ScClocks {
  // What came before such fences, by their scope. A strong write releases it.
  ByLevel<VectorClock> fence_release{};
  // What was read strongly, by the scope that such a fence needs to acquire it.
  ByLevel<VectorClock> fence_acquire{};
};

// An mbarrier, a counted barrier or a cluster's barrier.
struct BarrierClocks {
  VectorClock arrived = 0;  // the release sequence of the arrivals so far
  VectorClock ended = 0;    // what that was when the last phase ended; a wait acquires it
  ScClocks sc_arrived{};    // the same two, for fence.sc
  ScClocks sc_ended{};
};

// What a thread needs only if its kernel does more than fence and use relaxed accesses.
struct ThreadClocks {
  // The address of its last strong read, and what relaxed reads have seen there. An acquiring read
  // of the same address acquires that too.
  u64 read_address = 0;
  ByLevel<VectorClock> read_acquire{};
  // Its last releasing write: where, at what scope, and what came before it. Its later strong
  // writes to the same address release that again.
  u64 write_address = 0;
  Level write_level = kBlockLevel;
  ReleaseClock write_release{};
  // For a team's exchange: what its request releases if it writes, and what it has read.
  ReleaseClock requested_release{};
  ByLevel<VectorClock> answer{};
};

// The join of two plain vector clocks over the lanes of a warp.
inline void join_lanes(isa::Plane& clocks, const isa::Plane& other) {
  for (u32 lane = 0; lane < isa::kWarpSize; ++lane)
    clocks[lane] = std::max(clocks[lane], other[lane]);
}

struct WarpClocks {
  // The block's clock at the last sync of the whole warp.
  u32 synced = 0;
  // [lane][other]: the other's accesses before this clock come before the lane. It is empty unless
  // a part of the warp has synced since the whole did.
  std::vector<isa::Plane> lane_syncs;
  // By lane; empty until one of them needs it.
  std::vector<ThreadClocks> threads;
  // By level and lane, likewise: what its relaxed reads have seen.
  std::vector<isa::Plane> seen;
  // By level: the lanes that have run a release fence of that scope, and what came before the last.
  ByLevel<LaneMask> fencers{};
  std::vector<std::array<ReleaseClock, isa::kWarpSize>> before_fences;
  // The lanes that have made a releasing write.
  LaneMask releasing_writers = 0;
  // By lane: what it has acquired since its block's last barrier.
  isa::Plane acquired{};
  // The lanes that may have an `acquired`, and those that may have something to release.
  LaneMask acquirers = 0;
  LaneMask releasers = 0;
  // The lanes that have run fence.mbarrier_init, and what came before the last one.
  LaneMask init_fencers = 0;
  ReleaseClock init_release;
  // Of its own lanes since the block's last barrier, and what syncs have handed to all its lanes.
  ScClocks sc_own;
  ScClocks sc_received;

  ThreadClocks& thread(u32 lane) {
    if (threads.empty()) threads.resize(isa::kWarpSize);
    return threads[lane];
  }
  // The lane's next acquire fence of that scope, or a wider one, acquires this.
  VectorClock& fence_acquire(u32 level, u32 lane) {
    if (seen.empty()) seen.resize(kLevels);
    return seen[level][lane];
  }
  // What came before its last release fence of that scope, or a wider one. Its strong writes
  // release this.
  ReleaseClock fence_release(u32 level, u32 lane) const {
    ReleaseClock latest;
    for (; level < kLevels; ++level) {
      if (isa::has_lane(fencers[level], lane) &&
          before_fences[level][lane].lanes_before > latest.lanes_before)
        latest = before_fences[level][lane];
    }
    return latest;
  }
};

// What a block owns. It ends with the block, and only the block's cluster reads or changes it.
struct BlockClocks {
  u32 id = 0;
  // False while it has done nothing that another access could race with. Its releases then only
  // hand on what it has acquired, so a chain of fenced tickets takes no memory.
  bool has_accesses = true;
  // Its barriers, warp syncs and releases advance this, and each access is recorded with it.
  u32 clock = 1;
  // The clock at its last barrier that orders shared memory, and global memory. They differ only
  // where a barrier names one of the two, as OpenCL's may.
  u32 shared_barrier = 0;
  u32 global_barrier = 0;
  // What any of its threads had acquired by its last barrier.
  VectorClock acquired = 0;
  std::vector<WarpClocks> warps;
  // What its next barrier hands to all its warps.
  ScClocks sc;
  // The locations in its shared memory that hold a release.
  SyncVars sync_vars;
  // By their address.
  FlatMap<BarrierClocks> barriers;

  // Makes it that of a new block, and keeps its memory.
  void reset(u32 block, std::size_t warp_count);
};

// What the blocks of a run share.
struct RunClocks {
  const machine::Run* run = nullptr;
  // The largest clock that a Record can hold.
  u32 last_clock = 0;
  // What the kernels contain. State that no instruction could ask for is not kept.
  bool spans_devices = false;
  bool has_release_and_acquire = false;
  bool has_narrow_acquire = false;
  bool has_acquiring_read = false;
  bool has_sc_fence_and_barrier = false;
  // Threads of the host share a round's exchange, and so change only the clocks of single lanes.
  bool is_exchange = false;
  // Every VectorClock, a block's too, is a node of this.
  ClockGraph graph;
  // The locations in global memory that hold a release.
  SyncVars sync_vars;
};

// What orders other accesses before a warp that is about to touch shared or global memory.
struct WarpView {
  u32 block;
  u32 warp;
  u32 barrier;  // the clock at the block's last barrier for that memory
  u32 synced;   // these four are as in BlockClocks and WarpClocks
  VectorClock block_acquired;
  const isa::Plane* acquired;
  const isa::Plane* lane_syncs;  // null if there are none

  VectorClock acquired_by(u32 lane) const { return (*acquired)[lane]; }

  // Whether a barrier or a whole warp's sync puts the accesses before every lane.
  bool synced_with_warp(const Epoch& epoch) const {
    return epoch.block == block &&
           (epoch.clock < barrier || (epoch.warp == warp && epoch.clock < synced));
  }
  // Whether the accesses come before the lane with no release and acquire: by a barrier, a
  // warp sync or program order. This is the rule's plain form; LineRecorder has faster twins.
  bool synced_with_lane(const Epoch& epoch, u32 lane) const {
    if (synced_with_warp(epoch)) return true;
    if (epoch.block != block || epoch.warp != warp) return false;
    for (const u32 other : isa::lanes_of(epoch.lanes & ~isa::lane_bit(lane))) {
      if (lane_syncs == nullptr || epoch.clock >= lane_syncs[lane][other]) return false;
    }
    return true;
  }
};

struct Clocks {
  RunClocks common;
  std::vector<std::unique_ptr<BlockClocks>> own_blocks;
  std::span<std::unique_ptr<BlockClocks>>
      blocks;  // of the resident ones, by slot; a team shares them

  BlockClocks& of(const machine::Block& block) const { return *blocks[block.slot]; }
  BlockClocks& block_of(const Actor& actor) const { return of(*actor.warp->block); }
  WarpClocks& warp_of(const Actor& actor) const { return block_of(actor).warps[actor.warp->index]; }
  BarrierClocks& of(const machine::BarrierId& barrier) const {
    return of(*barrier.owner).barriers[barrier.address];
  }

  Level level_of(isa::Scope scope) const {
    if (scope == isa::Scope::kGpu && common.spans_devices) return kClusterLevel;
    return static_cast<Level>(std::min(scope, isa::Scope::kGpu));
  }
  // Whether the middle level holds more than the actor's block.
  bool has_middle_level(const Actor& actor) const {
    return common.spans_devices || actor.warp->block->grid->cluster_blocks > 1;
  }

  VectorClock join(VectorClock a, VectorClock b) { return common.graph.join(a, b); }

  // Advances the block's clock, and returns it.
  u32 tick(BlockClocks& block) const {
    if (block.clock == common.last_clock) refuse_to_tick();
    return ++block.clock;
  }
  // From now on all that `clock` covers comes before the lane.
  void acquire(WarpClocks& warp, u32 lane, VectorClock clock) {
    if (clock == 0) return;
    warp.acquired[lane] = join(warp.acquired[lane], clock);
    if (!isa::has_lane(warp.acquirers, lane)) warp.acquirers |= isa::lane_bit(lane);
  }
  // All that comes before any of the lanes. The caller has just advanced the block's clock.
  ReleaseClock release_clock(const Actor& actor, LaneMask lanes) {
    const BlockClocks& block = block_of(actor);
    const WarpClocks& warp = block.warps[actor.warp->index];
    VectorClock acquired = 0;
    for (const u32 lane : isa::lanes_of(lanes & warp.acquirers))
      acquired = join(acquired, warp.acquired[lane]);
    const ReleaseClock clock{block.clock, warp.synced, block.global_barrier,
                             join(acquired, block.acquired)};
    return warp.lane_syncs.empty() ? clock : with_lane_syncs(clock, actor, lanes);
  }
  // Continues a release sequence, or starts one, with what came before the lanes.
  VectorClock release(VectorClock sequence, const Actor& actor, LaneMask lanes,
                      const ReleaseClock& clock, VectorClock sc_fences = 0) {
    const BlockClocks& block = block_of(actor);
    if (!block.has_accesses && clock.acquired == 0 && sc_fences == 0) return sequence;
    const ClockEntry entry{block.id,          actor.warp->index,  lanes,    clock.lanes_before,
                           clock.warp_before, clock.block_before, sc_fences};
    return common.graph.release(sequence, entry, clock.acquired, block.clock);
  }

  // Whether the accesses happen before the lane.
  bool happens_before(const Epoch& epoch, const WarpView& view, u32 lane) {
    return view.synced_with_lane(epoch, lane) ||
           common.graph.covers(view.acquired_by(lane), epoch, view.block_acquired);
  }

 private:
  ReleaseClock with_lane_syncs(ReleaseClock clock, const Actor& actor, LaneMask lanes);
  [[noreturn]] void refuse_to_tick() const;
};

}  // namespace gridlock::check
