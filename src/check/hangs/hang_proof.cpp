#include "check/hangs/hang_proof.h"

#include <algorithm>

#include "machine/interpreter/barriers.h"
#include "machine/scheduler/spin.h"

namespace gridlock::check {
namespace {

using namespace machine;
using Kind = Hang::Waiters::Kind;

constexpr u32 kIterationsOfProof = 16;

Hang::Waiters waiters_of(const Warp& warp, const Group& group, const Loop* cycle) {
  const Grid& grid = *warp.block->grid;
  Hang::Waiters waiters{Kind::kBehindLanes,
                        {grid.program->site_from(group.pc), warp.block->id,
                         warp.index * kWarpSize + first_lane(group.lanes)}};
  if (group.state == Group::State::kAtBarrier) {
    waiters.kind = Kind::kAtBarrier;
    waiters.barrier = barrier_number(warp, group);
  } else if (group.state == Group::State::kAtClusterBarrier) {
    waiters.kind = Kind::kAtBarrier;
    waiters.barrier = Block::kBarriers;
  } else if (group.state == Group::State::kAtWarpSync) {
    waiters.kind = Kind::kAtWarpSync;
  } else if (group.state == Group::State::kAtWarpgroup) {
    waiters.kind = Kind::kAtWarpgroup;
  }
  const SpinLoop* const spin = spin_around(warp, group);
  if (spin != nullptr && spin->idle &&
      (waiters.kind == Kind::kBehindLanes || spin->synchronized || spin->polled != nullptr)) {
    waiters.kind = Kind::kSpinning;
    waiters.first.site = spin->loop->site;
    if (spin->polled != nullptr) {
      const u32 size = polled_bytes(*grid.program, *spin);
      waiters.polled = Subject::in(*spin->polled, spin->polled_offset, size);
      waiters.polled_value = Watchpoint::read(spin->polled->data + spin->polled_offset, size);
    }
  }
  if (cycle != nullptr && waiters.kind != Kind::kSpinning) {
    waiters.kind = Kind::kSpinning;
    waiters.first.site = cycle->site;
  }
  waiters.first.site += grid.first_site;
  return waiters;
}

}  // namespace

void HangProof::on_repeated_iteration(const Warp& warp, const SpinLoop& spin) {
  ++iterations_[{&warp, spin.loop, spin.lanes}];
}

bool HangProof::is_endless(const Warp& warp, const SpinLoop& spin) const {
  const auto found = iterations_.find({&warp, spin.loop, spin.lanes});
  return found != iterations_.end() && found->second > kIterationsOfProof;
}

Hang HangProof::describe(std::span<const Block* const> resident) const {
  Hang hang{.blocks_resident = resident.size()};
  for (const Block* const block : resident) {
    hang.warps_exited += block->started_warps - block->live_warps;
    for (const Warp& warp : block->warps) {
      for (const Group& group : warp.groups) {
        const Hang::Waiters own = waiters_of(warp, group, cycles_.loop_of(warp, group.lanes));
        // Each mbarrier has a story of its own.
        const bool is_at_mbarrier =
            block->grid->program->sites[own.first.site - block->grid->first_site].kind ==
            Site::Kind::kWait;
        auto same = std::ranges::find_if(hang.waiters, [&](const Hang::Waiters& other) {
          return other.kind == own.kind && other.first.site == own.first.site &&
                 other.barrier == own.barrier &&
                 (!is_at_mbarrier || (other.polled.same_memory(own.polled) &&
                                      other.polled.offset == own.polled.offset));
        });
        if (same == hang.waiters.end()) same = hang.waiters.insert(same, own);
        same->threads += std::popcount(group.lanes);
      }
    }
  }
  std::ranges::stable_sort(hang.waiters, {}, &Hang::Waiters::kind);
  return hang;
}

}  // namespace gridlock::check
