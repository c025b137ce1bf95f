#include "check/races/order/release_acquire.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "check/races/order/sc_fences.h"

namespace gridlock::check {
namespace {

using isa::lane_bit;
using isa::Site;

// In shared memory that only one block can reach, every scope holds all who can read it. There a
// release of any scope goes into the wide sequence, and an acquire of any scope takes it.
bool is_private_to_block(const Access& access) {
  return access.owner != nullptr && access.owner->grid->cluster_blocks == 1;
}

u64 address_of(const Access& access, u32 lane) {
  return access.allocation->address + access.offset(lane);
}

template <class MaybeConstClocks>
auto& sync_vars_for(MaybeConstClocks& clocks, const Access& access) {
  return access.owner != nullptr ? clocks.of(*access.owner).sync_vars : clocks.common.sync_vars;
}

// Of the actor's block or cluster. A device has its ordinal instead.
u32 first_block_at(Level level, const Clocks& clocks, const Actor& actor) {
  const u32 block = actor.warp->block->id;
  if (level == kBlockLevel) return block;
  return clocks.common.spans_devices ? actor.warp->block->grid->launch->device
                                     : clocks.common.run->first_of_cluster(block);
}

// What the access reads from the location, by the scope that it takes to acquire that.
ByLevel<VectorClock> sequences_at(u64 address, Clocks& clocks, const Access& access) {
  SyncVars& vars = sync_vars_for(clocks, access);
  ByLevel<VectorClock> sequences{};
  sequences[is_private_to_block(access) ? kBlockLevel : kGpuLevel] = vars.find_wide(address);
  const std::vector<SyncVars::Narrow>* const all = vars.find_narrow(address);
  if (all == nullptr) return sequences;
  for (const SyncVars::Narrow& narrow : *all) {
    if (narrow.first_block == first_block_at(narrow.level, clocks, access)) {
      sequences[narrow.level] = narrow.sequence;
    }
  }
  return sequences;
}

// What the lane's write releases at each scope: what came before its last release fence, or before
// its last releasing write to this address, whichever is later. That may be this very write.
ByLevel<ReleaseClock> released_by(Clocks& clocks, const Access& access, u32 lane) {
  const Site& site = *access.site;
  WarpClocks& warp = clocks.warp_of(access);
  if (!site.releases() && !isa::has_lane(warp.releasers, lane)) return {};
  ByLevel<ReleaseClock> released;
  for (u32 level = 0; level < kLevels; ++level) released[level] = warp.fence_release(level, lane);
  if (!site.releases() && !isa::has_lane(warp.releasing_writers, lane)) return released;
  ThreadClocks& thread = warp.thread(lane);
  if (site.releases()) {
    if (!clocks.common.is_exchange) {
      warp.releasers |= lane_bit(lane);
      warp.releasing_writers |= lane_bit(lane);
      clocks.tick(clocks.block_of(access));
    }
    thread.write_release = clocks.common.is_exchange ? thread.requested_release
                                                     : clocks.release_clock(access, lane_bit(lane));
    thread.write_level = clocks.level_of(site.scope);
    thread.write_address = address_of(access, lane);
  }
  if (thread.write_address != address_of(access, lane)) return released;
  for (u32 level = 0; level <= thread.write_level; ++level) {
    if (thread.write_release.lanes_before > released[level].lanes_before) {
      released[level] = thread.write_release;
    }
  }
  return released;
}

// Leaves only the narrow releases that could tell some acquire more than the wide one does.
void drop_needless(ByLevel<ReleaseClock>& released, const Clocks& clocks, const Access& access) {
  if (is_private_to_block(access)) released = {ReleaseClock{}, {}, released[kBlockLevel]};
  if (!clocks.has_middle_level(access)) released[kClusterLevel] = {};
  if (clocks.common.has_narrow_acquire) return;
  for (const Level level : {kBlockLevel, kClusterLevel}) {
    if (released[level] == released[kGpuLevel]) released[level] = {};
  }
}

// Likewise for the fence.sc of other threads, each of which also serves the scopes within its own.
ByLevel<VectorClock> sc_fences_released_by(Clocks& clocks, const Access& access) {
  ByLevel<VectorClock> fences = clocks.warp_of(access).sc_received.fence_release;
  if (!any_of(fences)) return fences;
  const bool is_private = is_private_to_block(access);
  const VectorClock wide = is_private || clocks.common.has_narrow_acquire ? fences[kGpuLevel] : 0;
  fences[kClusterLevel] = clocks.join(fences[kClusterLevel], wide);
  fences[kBlockLevel] = clocks.join(fences[kBlockLevel], fences[kClusterLevel]);
  if (is_private) return {0, 0, fences[kBlockLevel]};
  if (!clocks.has_middle_level(access)) fences[kClusterLevel] = 0;
  return fences;
}

// Only resident blocks can still acquire a narrow sequence.
void forget_ended_blocks(std::vector<SyncVars::Narrow>& all, const Clocks& clocks) {
  std::vector<u32> resident;
  for (const auto& block : clocks.blocks) {
    if (block) resident.push_back(block->id);
  }
  std::ranges::sort(resident);
  std::erase_if(all, [&](const SyncVars::Narrow& narrow) {
    const bool is_of_device = clocks.common.spans_devices && narrow.level == kClusterLevel;
    return !is_of_device && !std::ranges::binary_search(resident, narrow.first_block);
  });
}

// The sequence of the actor's own block or cluster; 0 if it is new.
VectorClock& narrow_sequence(std::vector<SyncVars::Narrow>& all, Level level, const Clocks& clocks,
                             const Actor& actor) {
  // A resident block has two at most, so a sweep then frees half of them.
  constexpr std::size_t kMostForEachBlock = 4;
  const u32 first_block = first_block_at(level, clocks, actor);
  for (SyncVars::Narrow& narrow : all) {
    if (narrow.first_block == first_block && narrow.level == level) return narrow.sequence;
  }
  if (all.size() > kMostForEachBlock * clocks.blocks.size()) forget_ended_blocks(all, clocks);
  all.push_back({level, first_block, 0});
  return all.back().sequence;
}

// Whether it is the usual ticket: a relaxed atomic in global memory, after __threadfence().
bool continues_after_fence(const Clocks& clocks, const Access& access, u32 lane) {
  const Site& site = *access.site;
  const WarpClocks& warp = clocks.warp_of(access);
  const LaneMask only_wide =
      warp.fencers[kGpuLevel] &
      ~(warp.fencers[kBlockLevel] | warp.fencers[kClusterLevel] | warp.releasing_writers);
  return site.kind == Site::Kind::kAtomic && !site.releases() && access.owner == nullptr &&
         !clocks.common.has_narrow_acquire && isa::has_lane(only_wide, lane) &&
         !any_of(warp.sc_received.fence_release);
}

}  // namespace

void apply_fence(Clocks& clocks, const Actor& actor) {
  const Site& site = *actor.site;
  BlockClocks& block = clocks.block_of(actor);
  if (!clocks.common.has_release_and_acquire || site.kind != Site::Kind::kFence) return;
  WarpClocks& warp = clocks.warp_of(actor);
  if (site.initializes_barrier) {
    warp.init_fencers |= actor.lanes;
    warp.init_release = {clocks.tick(block), warp.synced, block.global_barrier};
    return;
  }
  const Level widest = clocks.level_of(site.scope);
  const bool is_sc = clocks.common.has_sc_fence_and_barrier && site.sequential;
  for (u32 level = 0; level <= widest; ++level) {
    const VectorClock received = is_sc ? warp.sc_received.fence_acquire[level] : 0;
    for (const u32 lane : isa::lanes_of(received != 0 ? actor.lanes : 0))
      clocks.acquire(warp, lane, received);
    if (!site.acquires() || warp.seen.empty()) continue;
    for (const u32 lane : isa::lanes_of(actor.lanes & isa::true_lanes(warp.seen[level])))
      clocks.acquire(warp, lane, std::exchange(warp.seen[level][lane], 0));
  }
  if (site.releases()) {
    clocks.tick(block);
    warp.releasers |= actor.lanes;
    for (u32 level = 0; level < widest; ++level) warp.fencers[level] &= ~actor.lanes;
    warp.fencers[widest] |= actor.lanes;
    warp.before_fences.resize(kLevels);
    for (const u32 lane : isa::lanes_of(actor.lanes))
      warp.before_fences[widest][lane] = clocks.release_clock(actor, lane_bit(lane));
  }
  if (is_sc) keep_sc_fence(clocks, actor);
}

bool may_release_or_acquire(const Clocks& clocks, const Access& access) {
  if (!clocks.common.has_release_and_acquire) return false;
  if (!sync_vars_for(clocks, access).empty() || access.site->releases()) return true;
  const WarpClocks& warp = clocks.warp_of(access);
  const bool all_release = any_of(warp.sc_received.fence_release);
  return ((all_release ? access.lanes : warp.releasers) & access.writes) != 0;
}

void prefetch_sequences(Clocks& clocks, const Access& access, LaneMask lanes, Lookahead stage) {
  SyncVars& vars = clocks.common.sync_vars;
  if (vars.empty() || !machine::is_scattered(lanes, access.follows, access.repeats)) return;
  for (const u32 lane : isa::lanes_of(lanes)) {
    const VectorClock* const sequence = vars.place_of_wide(address_of(access, lane));
    if (sequence == nullptr) continue;
    stage == Lookahead::kFar ? prefetch(sequence) : clocks.common.graph.prefetch_node(*sequence);
  }
}

void apply_strong_read(Clocks& clocks, const Access& access, u32 lane) {
  const Site& site = *access.site;
  for (u32 at = 0; at < access.size; at += site.element_size) {
    const u64 address = address_of(access, lane) + at;
    const ByLevel<VectorClock> sequences = sequences_at(address, clocks, access);
    // An acquiring read goes on, to take what an earlier read of the address has seen.
    if (!any_of(sequences) && !site.acquires()) continue;
    WarpClocks& warp = clocks.warp_of(access);
    if (clocks.common.has_sc_fence_and_barrier) {
      join_into(clocks,
                clocks.common.is_exchange ? warp.thread(lane).answer : warp.sc_own.fence_acquire,
                sequences);
    }
    ByLevel<VectorClock> unkept{};
    ByLevel<VectorClock>* seen_here = &unkept;
    if (clocks.common.has_acquiring_read) {
      ThreadClocks& thread = warp.thread(lane);
      if (thread.read_address != address) {
        if (!any_of(sequences)) continue;
        thread.read_address = address;
        thread.read_acquire = {};
      }
      seen_here = &thread.read_acquire;
    }
    for (u32 level = 0; level < kLevels; ++level) {
      VectorClock& seen = (*seen_here)[level];
      if (site.acquires() && level <= clocks.level_of(site.scope)) {
        clocks.acquire(warp, lane, clocks.join(std::exchange(seen, 0), sequences[level]));
      } else if (sequences[level] != seen) {
        seen = clocks.join(seen, sequences[level]);
        VectorClock& for_fence = warp.fence_acquire(level, lane);
        for_fence = clocks.join(for_fence, sequences[level]);
      }
    }
  }
}

void apply_strong_write(Clocks& clocks, const Access& access, u32 lane) {
  const Site& site = *access.site;
  if (continues_after_fence(clocks, access, lane)) {
    const ReleaseClock& fenced = clocks.warp_of(access).before_fences[kGpuLevel][lane];
    VectorClock& sequence = clocks.common.sync_vars.wide(address_of(access, lane));
    sequence = clocks.release(sequence, access, lane_bit(lane), fenced);
    return;
  }
  ByLevel<ReleaseClock> released = released_by(clocks, access, lane);
  drop_needless(released, clocks, access);
  const ByLevel<VectorClock> sc_fences = sc_fences_released_by(clocks, access);

  SyncVars& vars = sync_vars_for(clocks, access);
  for (u32 at = 0; at < access.size; at += site.element_size) {
    const u64 address = address_of(access, lane) + at;
    // A store ends the location's release sequences. An atomic continues them.
    if (site.kind == Site::Kind::kStore) vars.end_sequences(address);
    for (const Level level : {kBlockLevel, kClusterLevel, kGpuLevel}) {
      if (released[level].empty() && sc_fences[level] == 0) continue;
      VectorClock& sequence = level == kGpuLevel
                                  ? vars.wide(address)
                                  : narrow_sequence(vars.narrow(address), level, clocks, access);
      const LaneMask lanes = released[level].empty() ? 0 : lane_bit(lane);
      sequence = clocks.release(sequence, access, lanes, released[level], sc_fences[level]);
    }
  }
}

void prepare_request(Clocks& clocks, const Access& access) {
  const Site& site = *access.site;
  if (!clocks.common.has_release_and_acquire) return;
  BlockClocks& block = clocks.block_of(access);
  WarpClocks& warp = clocks.warp_of(access);
  // The threads of the exchange can't make room.
  warp.seen.resize(kLevels);
  if (site.releases() || clocks.common.has_acquiring_read || clocks.common.has_sc_fence_and_barrier)
    warp.threads.resize(isa::kWarpSize);
  if (site.acquires()) warp.acquirers |= access.lanes;
  if (site.kind == Site::Kind::kLoad) return;
  if (site.releases()) {
    warp.releasers |= access.lanes;
    warp.releasing_writers |= access.lanes;
    clocks.tick(block);
    for (const u32 lane : isa::lanes_of(access.lanes))
      warp.threads[lane].requested_release = clocks.release_clock(access, lane_bit(lane));
  }
  if ((warp.releasers & access.lanes) != 0 || any_of(warp.sc_received.fence_release))
    clocks.common.graph.announce_release(block.id, block.clock);
}

void apply_answer(Clocks& clocks, const Access& access) {
  if (!clocks.common.has_release_and_acquire || !clocks.common.has_sc_fence_and_barrier) return;
  WarpClocks& warp = clocks.warp_of(access);
  for (const u32 lane : isa::lanes_of(access.lanes))
    join_into(clocks, warp.sc_own.fence_acquire, std::exchange(warp.threads[lane].answer, {}));
}

}  // namespace gridlock::check
