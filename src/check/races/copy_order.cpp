// When an asynchronous copy is over: the part of HappensBefore that follows groups and mbarriers.
#include <algorithm>
#include <utility>

#include "check/races/happens_before.h"

namespace gridlock::check {
namespace {

using isa::lanes_of;

u32 queue_of(Async kind) { return kind == Async::kGroup ? 0 : 1; }

}  // namespace

HappensBefore::Copies& HappensBefore::copies_of(const Actor& actor) {
  return copies_[u64{actor.warp->block->id} << 32 | actor.warp->index];
}

void HappensBefore::commit_copies(const Actor& actor, Async kind) {
  copies_of(actor).commits[queue_of(kind)].emplace_back(actor.lanes, tick(block_of(actor)));
}

void HappensBefore::await_copies(const Actor& actor, Async kind, u32 left_in_flight) {
  Copies& copies = copies_of(actor);
  auto& commits = copies.commits[queue_of(kind)];
  isa::Plane newer{};
  LaneMask open = actor.lanes, ended = 0;
  // Each lane has its own groups. From the newest back, the first too many ends with all before it.
  for (auto commit = commits.rbegin(); commit != commits.rend(); ++commit) {
    LaneMask ending = 0;
    for (const u32 lane : lanes_of(commit->first & open)) {
      ending |= newer[lane]++ == left_in_flight ? isa::lane_bit(lane) : 0;
    }
    if (ending != 0) {
      copies.completions.push_back({ending, kind, 0, commit->second, block_of(actor).clock, 0});
    }
    open &= ~ending;
    ended |= ending;
    commit->first &= ~ended;
  }
  std::erase_if(commits, [](const auto& commit) { return commit.first == 0; });
}

void HappensBefore::attach_copies(const Actor& actor, Async kind,
                                  const machine::BarrierId& meeting) {
  Copies& copies = copies_of(actor);
  const u32 now = tick(block_of(actor));
  Node& phase = phases_of(meeting).current;
  phase = knowledge_.mark(phase);
  if (kind == Async::kGroup) {
    copies.completions.push_back({actor.lanes, kind, 0, now, now, phase});
    return;
  }
  for (const u32 lane : lanes_of(actor.lanes)) {
    const u32 from = std::exchange(copies.bulk_attached[lane], now);
    copies.completions.push_back({isa::lane_bit(lane), kind, from, now, now, phase});
  }
}

bool HappensBefore::ended_before(const Stamp& stamp, Async kind, const Viewer& viewer, u32 lane) {
  const auto copies = copies_.find(u64{stamp.block} << 32 | stamp.warp);
  if (copies == copies_.end()) return false;
  const std::vector<Completion>& all = copies->second.completions;
  const Node own =
      isa::has_lane(viewer.state->knowing, lane) ? viewer.state->threads[lane].known : 0;
  for (auto end = std::ranges::upper_bound(all, stamp.clock, {}, &Completion::at); end != all.end();
       ++end) {
    if (end->kind != kind || (end->lanes & stamp.lanes) == 0 || stamp.clock < end->from ||
        stamp.clock >= end->before) {
      continue;
    }
    if (end->phase == 0)
      return before({stamp.block, stamp.warp, stamp.lanes, end->at}, viewer, lane);
    if (knowledge_.reaches(own, end->phase) ||
        knowledge_.reaches(viewer.block->known, end->phase)) {
      return true;
    }
    if (kind == Async::kBulkBarrier) break;
  }
  return false;
}

}  // namespace gridlock::check
