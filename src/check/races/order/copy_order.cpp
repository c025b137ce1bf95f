#include "check/races/order/copy_order.h"
#include "isa/vectors.h"

#include <algorithm>
#include <utility>

namespace gridlock::check {
namespace {

using isa::lanes_of;

u64 key_of(u32 block, u32 warp) { return u64{block} << 32 | warp; }

}  // namespace

CopyOrder::Copies& CopyOrder::copies_of(const Actor& actor) {
  return copies_[key_of(actor.warp->block->id, actor.warp->index)];
}

// Nothing can come after the copies of a block that has released nothing.
void CopyOrder::end_block(const Clocks& clocks, const machine::Block& block) {
  if (copies_.empty() || clocks.common.graph.has_release_of(block.id)) return;
  for (const machine::Warp& warp : block.warps) copies_.erase(key_of(block.id, warp.index));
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
    LaneMask ending = 0;
    for (const u32 lane : lanes_of(group->lanes & actor.lanes & ~ended)) {
      ending |= passed[lane]++ == left_in_flight ? isa::lane_bit(lane) : 0;
    }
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
    copies.groups.push_back({lanes, now, from, event});
    rest &= ~lanes;
  }
  isa::fill(copies.last_event, now, actor.lanes);
}

void CopyOrder::await_event(const Clocks& clocks, const Actor& actor, u64 event) {
  Copies& copies = copies_of(actor);
  const u32 now = clocks.block_of(actor).clock;
  for (Group& group : copies.groups) {
    const LaneMask ending = group.event == event ? group.lanes & actor.lanes : 0;
    if (ending == 0) continue;
    copies.completions.push_back({ending, Async::kGroup, group.from, group.committed, now, 0});
    group.lanes &= ~ending;
  }
  std::erase_if(copies.groups, [](const Group& group) { return group.lanes == 0; });
}

void CopyOrder::attach(Clocks& clocks, const Actor& actor, Async kind,
                       const machine::BarrierId& barrier) {
  Copies& copies = copies_of(actor);
  const u32 now = clocks.tick(clocks.block_of(actor));
  VectorClock& arrived = clocks.of(barrier).arrived;
  arrived = clocks.common.graph.mark(arrived);
  if (kind == Async::kGroup) {
    copies.completions.push_back({actor.lanes, kind, 0, now, now, arrived});
    return;
  }
  for (const u32 lane : lanes_of(actor.lanes)) {
    const u32 from = std::exchange(copies.bulk_attached[lane], now);
    copies.completions.push_back({isa::lane_bit(lane), kind, from, now, now, arrived});
  }
}

bool CopyOrder::ended_before(Clocks& clocks, const Epoch& epoch, Async kind, const WarpView& view,
                             u32 lane) const {
  const auto copies = copies_.find(key_of(epoch.block, epoch.warp));
  if (copies == copies_.end()) return false;
  const std::vector<Completion>& all = copies->second.completions;
  ClockGraph& graph = clocks.common.graph;
  for (auto end = std::ranges::upper_bound(all, epoch.clock, {}, &Completion::at); end != all.end();
       ++end) {
    if (end->kind != kind || (end->lanes & epoch.lanes) == 0 || epoch.clock < end->from ||
        epoch.clock >= end->before) {
      continue;
    }
    // If the first wait does not come before the lane, no later one does.
    if (end->mark == 0) {
      return clocks.happens_before({epoch.block, epoch.warp, epoch.lanes, end->at}, view, lane);
    }
    if (graph.reaches(view.clocks->acquired_by(lane), end->mark) ||
        graph.reaches(view.block->acquired, end->mark)) {
      return true;
    }
    if (kind == Async::kBulkBarrier) break;  // such a copy has only one completion
  }
  return false;
}

}  // namespace gridlock::check
