#include "check/races/read_follower.h"

#include <algorithm>

#include "check/definedness/propagation.h"
#include "machine/instructions/sync/shuffle.h"

namespace gridlock::check {

using namespace machine;

namespace {

bool only_computes(const Op& op) {
  return op.flow != Flow::kOwn && op.control <= Control::kGuarded;
}

// What the operation's guard decides on, up to where all paths meet; empty unless that only
// computes.
std::span<const Op> selected_arithmetic(const Program& program, const Op& guarded) {
  constexpr std::ptrdiff_t kLongest = 512;
  const Op* end = &guarded + 1;
  for (const Op* op = &guarded; op < end; ++op) {
    const Op* const target = op->control == Control::kBranch ? &program.ops[target_of(*op)] : op;
    if ((target <= op && !only_computes(*op)) || target - &guarded > kLongest) return {};
    end = std::max(end, target);
  }
  return {&guarded, end};
}

}  // namespace

void ReadFollower::WarpState::use(const Origins& origins, LaneMask lanes) {
  for (const u32 lane : lanes_of(lanes)) {
    for (const u32 load : lanes_of(origins[lane].loads)) used[load] |= origins[lane].lanes;
  }
}

void ReadFollower::on_block_start(const Block& block) {
  if (blocks_.size() <= block.slot) blocks_.resize(block.slot + 1);
  blocks_[block.slot].assign(block.warps.size(), {});
}

void ReadFollower::on_block_end(const Block& block) {
  for (u32 warp = 0; warp < block.warps.size(); ++warp) {
    const WarpState& state = blocks_[block.slot][warp];
    for (u32 load = 0; load < loads_.size(); ++load) {
      if (const LaneMask lanes = state.read[load] & ~state.used[load])
        idle_.add(*loads_[load], block.id, warp, lanes);
    }
  }
  std::erase_if(witnesses_, [&](const Witness& witness) {
    return witness.block == block.id &&
           isa::has_lane(blocks_[block.slot][witness.thread / kWarpSize].used[witness.load],
                         witness.thread % kWarpSize);
  });
  if (witnesses_.empty()) stop_run();
}

ReadFollower::Origins ReadFollower::origins_of(const Execution& x, const Op& op, u32 begin,
                                               u32 end) {
  const std::vector<Origins>& planes = state_of(x).planes;
  Origins all{};
  for_each_plane(x, op, begin, end, [&](u32 plane) {
    if (plane >= planes.size()) return;
    for (u32 lane = 0; lane < kWarpSize; ++lane) all[lane] |= planes[plane][lane];
  });
  return all;
}

void ReadFollower::before_guard(Execution& x, const Op& op) {
  WarpState& state = state_of(x);
  if (bank_of(op.guard) != Bank::kFrame || plane_in_warp(x, op.guard) >= state.planes.size())
    return;
  const Origins guard = state.planes[plane_in_warp(x, op.guard)];
  if (std::ranges::none_of(guard, &Origin::loads)) return;
  const std::span<const Op> selected = selected_arithmetic(*x.program, op);
  if (selected.empty()) return state.use(guard, x.active);
  const auto add_guard = [&](Origins& origins) {
    for (const u32 lane : lanes_of(x.active)) origins[lane] |= guard[lane];
  };
  // A result depends on the guard whether it is computed or skipped.
  for (const Op& other : selected) {
    add_guard(state.selected_by[&other]);
    for_each_plane(x, other, 0, other.destinations, [&](u32 plane) {
      if (plane >= state.planes.size()) state.planes.resize(plane + 1);
      add_guard(state.planes[plane]);
    });
  }
}

ReadFollower::Origins ReadFollower::origins_of_result(const Execution& x, const Op& op) {
  WarpState& state = state_of(x);
  const u32 first = op.destinations, end = first + op.sources;
  Origins result{};
  if (op.opcode == Opcode::kShfl && op.control == Control::kWarpSync) {
    state.use(origins_of(x, op, first + 1, end), x.active);
    const Origins values = origins_of(x, op, first, first + 1);
    const Plane sources = source_lanes(x, op);
    for (const u32 lane : lanes_of(x.active)) result[lane] = values[sources[lane]];
    return result;
  }
  Origins sources = origins_of(x, op, first, end);
  if (const auto guard = state.selected_by.find(&op); guard != state.selected_by.end()) {
    for (const u32 lane : lanes_of(x.active)) sources[lane] |= guard->second[lane];
  }
  if (only_computes(op)) return sources;
  if (op.flow != Flow::kOwn && op.control >= Control::kWarpSync) {
    Origin any;
    for (const u32 lane : lanes_of(x.active)) any |= sources[lane];
    result.fill(any);
    return result;
  }
  state.use(sources, x.active);
  const auto load = static_cast<u32>(std::ranges::find(loads_, &x.sites[op.site]) - loads_.begin());
  if (op.flow != Flow::kOwn || load == loads_.size()) return result;
  state.read[load] |= x.active;
  for (const u32 lane : lanes_of(x.active)) result[lane] = {1U << load, lane_bit(lane)};
  return result;
}

void ReadFollower::before_operation(Execution& x, const Op& op) {
  const Origins result = origins_of_result(x, op);
  const bool is_followed = std::ranges::any_of(result, &Origin::loads);
  std::vector<Origins>& planes = state_of(x).planes;
  for_each_plane(x, op, 0, op.destinations, [&](u32 plane) {
    if (plane >= planes.size() && !is_followed) return;
    if (plane >= planes.size()) planes.resize(plane + 1);
    for (const u32 lane : lanes_of(x.active)) planes[plane][lane] = result[lane];
  });
}

// Its sources may have been overwritten by now.
void ReadFollower::after_joint_operation(Execution& x, const Op& /*op*/) {
  WarpState& state = state_of(x);
  state.used = state.read;
}

}  // namespace gridlock::check
