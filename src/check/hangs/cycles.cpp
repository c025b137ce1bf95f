#include "check/hangs/cycles.h"
#include "base/random.h"

#include <algorithm>

namespace gridlock::check {
namespace {

using namespace machine;

// Long enough for a warp that they release at a barrier to reach a loop of its own, or its end.
constexpr u64 kLeastIterations = 64;

}  // namespace

void Cycles::on_iteration(const Warp& warp, const Group& group, const Loop& loop) {
  std::vector<Anchor>& anchors = warps_[&warp];
  std::erase_if(anchors, [&](const Anchor& anchor) { return anchor.block != warp.block->id; });
  auto anchor = std::ranges::find_if(anchors, [&](const Anchor& other) {
    return other.lanes == group.lanes && other.depth == group.calls.size();
  });
  if (anchor == anchors.end()) {
    constexpr std::size_t kMostAnchors = 2 * kWarpSize;
    if (anchors.size() == kMostAnchors) anchors.clear();
    anchor = anchors.insert(anchors.end(), {warp.block->id, group.lanes, group.calls.size()});
  }
  const Plane* const frame = &warp.registers[group.first_plane()];
  const bool is_stale = loop.steered_by_memory && anchor->changes != changes_;
  bool same =
      anchor->loop == &loop && !is_stale && (!loop.steered_by_memory || anchor->digest == digest_);
  for (std::size_t i = 0; same && i < loop.steering.size(); ++i) {
    same = (~equal_lanes(frame[loop.steering[i]], anchor->state[i]) & group.lanes) == 0;
  }
  ++anchor->iterations;
  if (same) {
    ++anchor->returns;
    anchor->last_return = anchor->iterations;
  }
  if (!is_stale && (anchor->returns != 0 || anchor->iterations < anchor->patience)) return;
  anchor->loop = &loop;
  anchor->state.clear();
  for (const u32 plane : loop.steering) anchor->state.push_back(frame[plane]);
  anchor->changes = changes_;
  anchor->digest = digest_;
  anchor->patience = is_stale ? 1 : 2 * anchor->patience;
  anchor->iterations = anchor->returns = 0;
}

void Cycles::on_plain_write(const std::byte* at, std::byte value) {
  const u64 place = Random::mix(reinterpret_cast<std::uintptr_t>(at));
  digest_ +=
      Random::mix(place + static_cast<u64>(value)) - Random::mix(place + static_cast<u64>(*at));
}

void Cycles::on_return(const Warp& warp, const Group& group) {
  const auto anchors = warps_.find(&warp);
  if (anchors == warps_.end()) return;
  std::erase_if(anchors->second, [&](const Anchor& anchor) {
    return (anchor.lanes & group.lanes) != 0 && anchor.depth > group.calls.size();
  });
}

bool Cycles::is_cycle(const Anchor& anchor) const {
  if (anchor.returns < 2 || anchor.iterations < kLeastIterations) return false;
  // Another warp's stores may have led the lanes out of their cycle since.
  const u64 period = anchor.last_return / anchor.returns;
  return anchor.iterations - anchor.last_return <= period &&
         (!anchor.loop->steered_by_memory || anchor.changes == changes_);
}

CycleFinder::Verdict Cycles::verdict(std::span<const Block* const> resident, bool lockstep) {
  bool any = false, all = true;
  for (const Block* const block : resident) {
    for (const Warp& warp : block->warps) {
      LaneMask moving = 0, cycling = 0;
      for (const Anchor& anchor : warps_[&warp]) {
        if (anchor.block != block->id) continue;
        moving |= anchor.lanes;
        if (!is_cycle(anchor) || (anchor.lanes & ~warp.live) != 0) continue;
        if (!anchor.loop->steered_by_memory) return Verdict::kEndless;
        cycling |= anchor.lanes;
      }
      for (const Group& group : warp.groups) {
        // In lockstep, lanes that cycle keep the others from ever running.
        if (group.state == Group::State::kReady && !(lockstep && cycling != 0))
          moving |= group.lanes;
      }
      any |= cycling != 0;
      all &= (moving & warp.live & ~cycling) == 0;
    }
  }
  return any && all ? Verdict::kUnlessMemoryChanges : Verdict::kNone;
}

const Loop* Cycles::loop_of(const Warp& warp, LaneMask lanes) const {
  const auto anchors = warps_.find(&warp);
  if (anchors == warps_.end()) return nullptr;
  const auto found = std::ranges::find_if(anchors->second, [&](const Anchor& anchor) {
    return anchor.block == warp.block->id && (anchor.lanes & lanes) != 0 && is_cycle(anchor);
  });
  return found != anchors->second.end() ? found->loop : nullptr;
}

}  // namespace gridlock::check
