// Barriers, fences, and release and acquire patterns. Asynchronous copies are in copy_order.cpp.
#include "check/races/happens_before.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/unsupported.h"

namespace gridlock::check {
namespace {

using isa::first_lane;
using isa::kWarpSize;
using isa::lane_bit;
using isa::lanes_of;
using isa::Site;

constexpr u32 kGpuLevel = 2;

u32 level_of(const Site& site) { return std::min(static_cast<u32>(site.scope), kGpuLevel); }

// In shared memory that only one block can reach, every scope holds all who can read it.
bool is_private_to_block(const Access& access) {
  return access.owner != nullptr && access.owner->grid->cluster_blocks == 1;
}

u64 address_of(const Access& access, u32 lane) {
  return access.allocation->address + access.offset(lane);
}

// Neighbouring words get neighbouring keys.
u64 key_of(u64 address) { return std::rotr(address, 2); }

}  // namespace

void HappensBefore::begin(const machine::Run& run, bool isolated, u32 last_clock) {
  run_ = &run;
  isolated_ = isolated;
  last_clock_ = last_clock;
  resident_ = 0;
  const auto any = [&](bool isa::Program::*has) {
    return std::ranges::any_of(run.grids(), [&](auto& grid) { return (*grid.program).*has; });
  };
  synchronizes_ = any(&isa::Program::releases) && any(&isa::Program::acquires);
  acquires_narrowly_ = any(&isa::Program::acquires_narrowly);
  relays_ = any(&isa::Program::fences_sequentially) && any(&isa::Program::meets);
  knowledge_.clear();
  locations_.clear();
  copies_.clear();
}

void HappensBefore::start_block(const machine::Block& block) {
  while (blocks_.size() <= block.slot) blocks_.push_back(std::make_unique<BlockState>());
  BlockState& state = *blocks_[block.slot];
  state.id = block.id;
  state.clock = 1;
  state.shared_barrier = state.global_barrier = state.proxy_fence = state.known = 0;
  state.warps.resize(block.warps.size());
  for (WarpState& warp : state.warps) {
    warp.synced = warp.knowing = warp.offering = 0;
    warp.own = warp.relayed = {};
    warp.pairs.clear();
    warp.threads.clear();
  }
  state.relay = {};
  state.locations.clear();
  state.meetings.clear();
  ++resident_;
}

void HappensBefore::end_block(const machine::Block& block) {
  if (--resident_ == 0 && isolated_) {
    knowledge_.clear();
    locations_.clear();
  }
  if (copies_.empty() || knowledge_.has_facts_of(block.id)) return;
  for (const machine::Warp& warp : block.warps) copies_.erase(u64{block.id} << 32 | warp.index);
}

u32 HappensBefore::tick(BlockState& block) {
  if (block.clock == last_clock_) {
    throw Unsupported(fmt::format(
        "a block passes the limit of {} barriers, warp syncs and fences for a grid of this size",
        last_clock_));
  }
  return ++block.clock;
}

HappensBefore::Thread& HappensBefore::thread_of(const Actor& actor, u32 lane) {
  std::vector<Thread>& threads = warp_of(actor).threads;
  if (threads.empty()) threads.resize(kWarpSize);
  return threads[lane];
}

void HappensBefore::learn(const Actor& actor, u32 lane, Node node) {
  if (node == 0) return;
  Node& known = thread_of(actor, lane).known;
  known = knowledge_.join(known, node);
  warp_of(actor).knowing |= lane_bit(lane);
}

bool HappensBefore::before(const Stamp& stamp, const Viewer& viewer, u32 lane) {
  return before_lane(stamp, viewer, lane) ||
         (isa::has_lane(viewer.state->knowing, lane) &&
          knowledge_.covers(viewer.state->threads[lane].known, stamp)) ||
         block_acquired(stamp, viewer);
}

// All that comes before any of the lanes. The caller has just advanced the clock.
HappensBefore::Offer HappensBefore::offer_now(const Actor& actor, LaneMask lanes) {
  const BlockState& block = block_of(actor);
  const WarpState& warp = warp_of(actor);
  const u32 barrier = std::max(block.global_barrier, block.shared_barrier);
  Offer offer{block.clock, warp.synced, block.global_barrier, 0};
  for (const u32 lane : lanes_of(lanes & warp.knowing)) {
    offer.known = knowledge_.join(offer.known, warp.threads[lane].known);
  }
  offer.known = knowledge_.join(offer.known, block.known);
  if (warp.pairs.empty()) return offer;
  // One fact for each sync of a part of the warp that is still news.
  isa::Plane latest{};
  for (const u32 lane : lanes_of(lanes)) {
    for (u32 other = 0; other < kWarpSize; ++other) {
      latest[other] = std::max(latest[other], warp.pairs[lane][other]);
    }
  }
  for (LaneMask rest = ~lanes; rest != 0;) {
    const u32 clock = latest[first_lane(rest)];
    LaneMask same = 0;
    for (const u32 other : lanes_of(rest)) same |= latest[other] == clock ? lane_bit(other) : 0;
    rest &= ~same;
    if (clock > std::max(barrier, warp.synced)) {
      offer.known = publish(0, actor, same, {clock, 0, 0, offer.known});
    }
  }
  return offer;
}

HappensBefore::Node HappensBefore::publish(Node tip, const Actor& actor, LaneMask lanes,
                                           const Offer& offer, Node relayed) {
  const BlockState& block = block_of(actor);
  const Fact fact{block.id,          actor.warp->index,  lanes,  offer.lanes_before,
                  offer.warp_before, offer.block_before, relayed};
  return knowledge_.publish(tip, fact, offer.known, block.clock);
}

void HappensBefore::fence(const Actor& actor) {
  const Site& site = *actor.site;
  BlockState& block = block_of(actor);
  if (site.kind == Site::Kind::kProxyFence) {
    block.proxy_fence = tick(block);
    return;
  }
  if (!synchronizes_) return;
  if (site.releases()) {
    tick(block);
    warp_of(actor).offering |= actor.lanes;
  }
  const bool relays = relays_ && site.sequential && level_of(site) == kGpuLevel;
  for (const u32 lane : lanes_of(actor.lanes)) {
    Thread& thread = thread_of(actor, lane);
    if (relays) learn(actor, lane, warp_of(actor).relayed.reads);
    for (u32 level = 0; level <= level_of(site) && site.acquires(); ++level) {
      learn(actor, lane, std::exchange(thread.pending[level], 0));
    }
    if (!site.releases()) continue;
    std::fill_n(thread.fenced.begin(), level_of(site) + 1, offer_now(actor, lane_bit(lane)));
  }
  if (relays) relay_fence(actor);
}

void HappensBefore::sync_warp(const Actor& actor) {
  WarpState& warp = warp_of(actor);
  const u32 now = tick(block_of(actor));
  if (relays_) warp.relayed = join(warp.relayed, warp.own);
  if ((actor.warp->live & ~actor.lanes) == 0) {
    warp.synced = now;
    warp.pairs.clear();
  } else {
    warp.pairs.resize(kWarpSize);
    isa::Plane joined{};
    for (const u32 lane : lanes_of(actor.lanes)) {
      for (u32 other = 0; other < kWarpSize; ++other) {
        joined[other] = std::max(joined[other], warp.pairs[lane][other]);
      }
    }
    machine::blend(joined, isa::broadcast(now), actor.lanes);
    for (const u32 lane : lanes_of(actor.lanes)) warp.pairs[lane] = joined;
  }
  if ((warp.knowing & actor.lanes) == 0) return;
  Node known = 0;
  for (const u32 lane : lanes_of(actor.lanes))
    known = knowledge_.join(known, warp.threads[lane].known);
  for (const u32 lane : lanes_of(actor.lanes)) warp.threads[lane].known = known;
  warp.knowing |= actor.lanes;
}

void HappensBefore::whole_barrier(const machine::Block& block, u32 spaces) {
  BlockState& state = *blocks_[block.slot];
  const u32 now = tick(state);
  if ((spaces & machine::Barrier::kLocalMemory) != 0) state.shared_barrier = now;
  if ((spaces & machine::Barrier::kGlobalMemory) == 0) return;
  state.global_barrier = now;
  if (relays_) relay_at_barrier(state);
  for (WarpState& warp : state.warps) {
    for (const u32 lane : lanes_of(std::exchange(warp.knowing, 0))) {
      state.known = knowledge_.join(state.known, std::exchange(warp.threads[lane].known, 0));
    }
  }
}

HappensBefore::Phases& HappensBefore::phases_of(const machine::BarrierId& meeting) {
  return blocks_[meeting.owner->slot]->meetings[meeting.address];
}

void HappensBefore::arrive(const Actor& actor, const machine::BarrierId& meeting) {
  Phases& phases = phases_of(meeting);
  Node& current = phases.current;
  if (actor.site->kind == Site::Kind::kBarrier || actor.site->releases()) {
    const WarpState& warp = warp_of(actor);
    if (relays_) phases.current_relay = join(phases.current_relay, join(warp.relayed, warp.own));
    tick(block_of(actor));
    current = publish(current, actor, actor.lanes, offer_now(actor, actor.lanes));
    return;
  }
  const u32 level = actor.site->size == 0 || meeting.owner != actor.warp->block ? 1 : 0;
  for (const u32 lane : lanes_of(actor.lanes & warp_of(actor).offering)) {
    const Offer& offer = thread_of(actor, lane).fenced[level];
    if (offer.lanes_before != 0) current = publish(current, actor, lane_bit(lane), offer);
  }
}

void HappensBefore::end_phase(const machine::BarrierId& meeting, bool forgets) {
  Phases& phases = phases_of(meeting);
  phases.ended = phases.current;
  phases.ended_relay = std::exchange(phases.current_relay, {});
  if (forgets) phases.current = 0;
}

void HappensBefore::wait(const Actor& actor, const machine::BarrierId& meeting) {
  const Node ended = phases_of(meeting).ended;
  const bool acquires = actor.site->kind == Site::Kind::kBarrier || actor.site->acquires();
  const u32 level = actor.site->size == 0 ? 1 : 0;  // the cluster's barrier is no object
  Node before = ~Node{0}, after = 0;                // most lanes know the same
  for (const u32 lane : lanes_of(actor.lanes)) {
    Thread& thread = thread_of(actor, lane);
    Node& node = acquires ? thread.known : thread.pending[level];
    if (node != before) after = knowledge_.join(before = node, ended);
    node = after;
  }
  if (!acquires) return;
  WarpState& warp = warp_of(actor);
  warp.knowing |= actor.lanes;
  if (relays_) warp.relayed = join(warp.relayed, phases_of(meeting).ended_relay);
}

HappensBefore::Locations& HappensBefore::locations_for(const Access& access) {
  return access.owner != nullptr ? blocks_[access.owner->slot]->locations : locations_;
}

u32 HappensBefore::domain(const Actor& actor, u32 level) const {
  const u32 block = actor.warp->block->id;
  return level == 0 ? 2 * block : 2 * run_->first_of_cluster(block) + 1;
}

bool HappensBefore::may_synchronize(const Access& access) const {
  if (!synchronizes_) return false;
  const auto& locations =
      access.owner != nullptr ? blocks_[access.owner->slot]->locations : locations_;
  const WarpState& warp = blocks_[access.warp->block->slot]->warps[access.warp->index];
  const bool relays = warp.relayed.fences != 0 && !is_private_to_block(access);
  return !locations.empty() || access.site->releases() ||
         ((relays ? access.lanes : warp.offering) & access.writes) != 0;
}

void HappensBefore::read_strongly(const Access& access, u32 lane) {
  const Site& site = *access.site;
  for (u32 at = 0; at < access.size; at += site.element_size) {
    const u64 address = address_of(access, lane) + at;
    const Location* const location = locations_for(access).find(key_of(address));
    if (location == nullptr) continue;
    Versions versions{};
    versions[is_private_to_block(access) ? 0 : kGpuLevel] = location->wide;
    for (const auto& [owner, version] : location->narrow) {
      if (owner == domain(access, owner % 2)) versions[owner % 2] = version;
    }
    if (relays_) {
      Node& reads = warp_of(access).own.reads;
      reads = knowledge_.join(reads, versions[kGpuLevel]);
    }
    Thread& thread = thread_of(access, lane);
    if (thread.last_read != address) thread.last_versions = {};
    thread.last_read = address;
    for (u32 level = 0; level < kLevels; ++level) {
      Node& seen = thread.last_versions[level];
      if (site.acquires() && level <= level_of(site)) {
        // It also completes the pattern that an earlier relaxed read of this location began.
        learn(access, lane, knowledge_.join(std::exchange(seen, 0), versions[level]));
      } else if (versions[level] != seen) {
        seen = knowledge_.join(seen, versions[level]);
        thread.pending[level] = knowledge_.join(thread.pending[level], versions[level]);
      }
    }
  }
}

void HappensBefore::write_strongly(const Access& access, u32 lane) {
  const Site& site = *access.site;
  const bool is_store = site.kind == Site::Kind::kStore;
  std::array<Offer, kLevels> offers{};
  if (site.releases() || isa::has_lane(warp_of(access).offering, lane)) {
    Thread& thread = thread_of(access, lane);
    warp_of(access).offering |= lane_bit(lane);
    if (site.releases()) {
      tick(block_of(access));
      thread.released = offer_now(access, lane_bit(lane));
      thread.released_level = level_of(site);
      thread.last_released = address_of(access, lane);
    }
    offers = thread.fenced;
    for (u32 level = 0; level <= thread.released_level; ++level) {
      if (thread.last_released == address_of(access, lane) &&
          thread.released.lanes_before > offers[level].lanes_before) {
        offers[level] = thread.released;
      }
    }
  }
  if (is_private_to_block(access)) offers = {Offer{}, Offer{}, offers[0]};
  // A narrow copy of a wide release matters only to an acquire that is narrow too.
  for (u32 level = 0; level < kGpuLevel; ++level) {
    const bool no_cluster = level == 1 && access.warp->block->grid->cluster_blocks == 1;
    if (no_cluster || (!acquires_narrowly_ && offers[level] == offers[kGpuLevel]))
      offers[level] = {};
  }
  const Node relayed = is_private_to_block(access) ? 0 : warp_of(access).relayed.fences;
  const bool offers_any = relayed != 0 || offers != decltype(offers){};
  for (u32 at = 0; at < access.size; at += site.element_size) {
    const u64 key = key_of(address_of(access, lane) + at);
    Location* const location =
        offers_any ? &locations_for(access)[key] : locations_for(access).find(key);
    if (location == nullptr) continue;
    if (is_store) *location = {};  // a read-modify-write passes on what it read
    for (u32 level = 0; level < kGpuLevel; ++level) {
      if (offers[level].lanes_before == 0) continue;
      auto& narrow = location->narrow;
      auto own = std::ranges::find(narrow, domain(access, level), &std::pair<u32, Node>::first);
      if (own == narrow.end()) {
        // Only resident blocks can still acquire these.
        if (narrow.size() > 4 * blocks_.size()) forget_ended_blocks(*location);
        own = narrow.insert(narrow.end(), {domain(access, level), 0});
      }
      own->second = publish(own->second, access, lane_bit(lane), offers[level]);
    }
    const Offer& wide = offers[kGpuLevel];
    if (wide.lanes_before == 0 && relayed == 0) continue;
    const LaneMask lanes = wide.lanes_before != 0 ? lane_bit(lane) : 0;
    location->wide = publish(location->wide, access, lanes, wide, relayed);
  }
}

void HappensBefore::forget_ended_blocks(Location& location) const {
  std::vector<u32> resident;
  for (const auto& block : blocks_) resident.push_back(block->id);
  std::ranges::sort(resident);
  std::erase_if(location.narrow, [&](const std::pair<u32, Node>& entry) {
    return !std::ranges::binary_search(resident, entry.first / 2);
  });
}

}  // namespace gridlock::check
