#include "check/races/order/copy_order.h"
#include "isa/vectors.h"

#include <algorithm>
#include <utility>

namespace gridlock::check {
namespace {

using isa::lanes_of;

u64 warp_key(u32 block, u32 warp) { return u64{block} << 32 | warp; }

}  // namespace

CopyOrder::Copies& CopyOrder::copies_of(const Actor& actor) {
  return copies_[warp_key(actor.warp->block->id, actor.warp->index)];
}

void CopyOrder::forget(const machine::Block& block) {
  if (copies_.empty()) return;
  for (const machine::Warp& warp : block.warps) copies_.erase(warp_key(block.id, warp.index));
}

void CopyOrder::commit(Clocks& clocks, const Actor& actor, Async kind) {
  copies_of(actor).groups_of(kind).push_back({actor.lanes, clocks.tick(clocks.block_of(actor))});
}

void CopyOrder::await(const Clocks& clocks, const Actor& actor, Async kind, u32 left_in_flight) {
  Copies& copies = copies_of(actor);
  std::vector<Group>& groups = copies.groups_of(kind);
  const u32 now = clocks.block_of(actor).clock;
  // Each lane has its own groups. It passes over its newest `left_in_flight`; the next one ends,
  // and with it all that are older.
  isa::Plane passed{};
  LaneMask ended = 0;
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    const LaneMask looking = group->lanes & actor.lanes & ~ended;
    const LaneMask ending = looking & isa::lanes_holding(passed, left_in_flight);
    for (u32 lane = 0; lane < isa::kWarpSize; ++lane)
      passed[lane] += (looking & isa::kLaneBits.lane[lane]) != 0 ? 1 : 0;
    if (ending != 0) copies.completions.push_back({ending, kind, 0, group->committed, now, 0});
    ended |= ending;
    group->lanes &= ~ended;
  }
  std::erase_if(groups, [](const Group& group) { return group.lanes == 0; });
}

void CopyOrder::give_event(Clocks& clocks, const Actor& actor, u64 event) {
  Copies& copies = copies_of(actor);
  const u32 now = clocks.tick(clocks.block_of(actor));
  for (LaneMask rest = actor.lanes; rest != 0;) {
    const u32 from = copies.last_event[isa::first_lane(rest)];
    const LaneMask lanes = rest & isa::lanes_holding(copies.last_event, from);
    copies.groups_of(Async::kGroup).push_back({lanes, now, from, event});
    rest &= ~lanes;
  }
  isa::fill(copies.last_event, now, actor.lanes);
}

void CopyOrder::await_event(const Clocks& clocks, const Actor& actor, u64 event) {
  Copies& copies = copies_of(actor);
  const u32 now = clocks.block_of(actor).clock;
  std::vector<Group>& groups = copies.groups_of(Async::kGroup);
  for (Group& group : groups) {
    const LaneMask ending = group.event == event ? group.lanes & actor.lanes : 0;
    if (ending == 0) continue;
    copies.completions.push_back({ending, Async::kGroup, group.from, group.committed, now, 0});
    group.lanes &= ~ending;
  }
  std::erase_if(groups, [](const Group& group) { return group.lanes == 0; });
}

void CopyOrder::attach(Clocks& clocks, const Actor& actor, Async kind,
                       std::span<const machine::BarrierId> barriers) {
  Copies& copies = copies_of(actor);
  const u32 now = clocks.tick(clocks.block_of(actor));
  for (const machine::BarrierId& barrier : barriers) {
    VectorClock& arrived = clocks.of(barrier).arrived;
    arrived = clocks.common.graph.mark(arrived);
    if (kind == Async::kGroup) {
      copies.completions.push_back({actor.lanes, kind, 0, now, now, arrived});
      continue;
    }
    const u32 owner = barriers.size() > 1 ? barrier.owner->id : kAnyBlock;
    for (const u32 lane : lanes_of(actor.lanes)) {
      copies.completions.push_back(
          {isa::lane_bit(lane), kind, copies.bulk_attached[lane], now, now, arrived, owner});
    }
  }
  if (kind == Async::kBarrier) isa::fill(copies.bulk_attached, now, actor.lanes);
}

void CopyOrder::start_product(Clocks& clocks, const Actor& first_warp) {
  copies_of(first_warp).products.push_back(clocks.tick(clocks.block_of(first_warp)));
}

bool CopyOrder::completed_before(Clocks& clocks, const Epoch& epoch, Async kind, u32 owner,
                                 const WarpView& view, u32 lane) const {
  const auto copies = copies_.find(warp_key(epoch.block, epoch.warp));
  if (copies == copies_.end()) return false;
  const std::vector<Completion>& all = copies->second.completions;
  ClockGraph& graph = clocks.common.graph;
  u32 last = ~u32{0};
  for (auto end = std::ranges::upper_bound(all, epoch.clock, {}, &Completion::at);
       end != all.end() && end->at <= last; ++end) {
    if (end->kind != kind || (epoch.lanes & ~end->lanes) != 0 || epoch.clock < end->from ||
        epoch.clock >= end->before) {
      continue;
    }
    // If the first wait does not come before the lane, no later one does.
    if (end->mark == 0) {
      return clocks.happens_before({epoch.block, epoch.warp, epoch.lanes, end->at}, view, lane);
    }
    if (kind == Async::kBarrier) last = end->at;  // such a copy is attached only once
    if (end->owner != kAnyBlock && owner != kAnyBlock && end->owner != owner) continue;
    if (graph.reaches(view.acquired_by(lane), end->mark) ||
        graph.reaches(view.block_acquired, end->mark)) {
      return true;
    }
  }
  return false;
}

// The four warps' parts of a wgmma end together, so the wait of any of them shows it.
bool CopyOrder::product_ended_before(Clocks& clocks, const Epoch& epoch, const WarpView& view,
                                     u32 lane) const {
  for (u32 i = 0; i < isa::kWarpgroupWarps; ++i) {
    if (completed_before(clocks, {epoch.block, epoch.warp ^ i, 0, epoch.clock}, Async::kProduct,
                         kAnyBlock, view, lane)) {
      return true;
    }
  }
  return false;
}

bool CopyOrder::ended_before(Clocks& clocks, const Epoch& epoch, const isa::Site& site,
                             const machine::Block* owner, const WarpView& view, u32 lane) const {
  if (site.async == Async::kProduct) return product_ended_before(clocks, epoch, view, lane);
  // CUTLASS and Triton wait for a bulk group before they change a map that loads have used.
  return completed_before(clocks, epoch, site.async, owner != nullptr ? owner->id : kAnyBlock, view,
                          lane) ||
         (site.proxy == isa::Proxy::kTensorMap &&
          completed_before(clocks, epoch, Async::kBulkRead, kAnyBlock, view, lane));
}

bool CopyOrder::next_product_ended_before(Clocks& clocks, const Epoch& epoch, const WarpView& view,
                                          u32 lane) const {
  const auto first =
      copies_.find(warp_key(epoch.block, epoch.warp - epoch.warp % isa::kWarpgroupWarps));
  if (first == copies_.end()) return false;
  const auto next = std::ranges::upper_bound(first->second.products, epoch.clock);
  return next != first->second.products.end() &&
         product_ended_before(clocks, {epoch.block, epoch.warp, 0, *next}, view, lane);
}

}  // namespace gridlock::check
