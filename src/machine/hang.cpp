#include "machine/hang.h"

#include <algorithm>

#include "machine/barriers.h"
#include "machine/spin.h"

namespace gridlock::machine {
namespace {

using Kind = Hang::Waiters::Kind;

// The site of the operation, or of the first one after it that has a site.
u32 next_site(const Program& program, u32 pc) {
  while (program.ops[pc].flow != Flow::kOwn && program.ops[pc].control <= Control::kGuarded) ++pc;
  return program.ops[pc].site;
}

Hang::Waiters describe(const Warp& warp, const Group& group) {
  const Grid& grid = *warp.block->grid;
  Hang::Waiters waiters{Kind::kBehindLanes,
                        {next_site(*grid.program, group.pc), warp.block->id,
                         warp.index * kWarpSize + first_lane(group.lanes)}};
  if (group.state == Group::State::kAtBarrier) {
    waiters.kind = Kind::kAtBarrier;
    waiters.barrier = barrier_number(warp, group);
  } else if (group.state == Group::State::kAtClusterBarrier) {
    waiters.kind = Kind::kAtBarrier;
    waiters.barrier = Block::kBarriers;
  } else if (group.state == Group::State::kAtWarpSync) {
    waiters.kind = Kind::kAtWarpSync;
  }
  const Probe* const probe = probe_around(warp, group);
  if (probe != nullptr && probe->idle &&
      (waiters.kind == Kind::kBehindLanes || probe->met_others || probe->polled != nullptr)) {
    waiters.kind = Kind::kSpinning;
    waiters.first.site = probe->loop->site;
    if (probe->polled != nullptr) {
      const u32 size = std::clamp<u32>(grid.program->sites[probe->loop->site].size, 1, 8);
      const u64 in_bounds = std::min<u64>(size, probe->polled->size - probe->polled_offset);
      waiters.polled = Subject::in(*probe->polled, probe->polled_offset, size);
      std::memcpy(&waiters.polled_value, probe->polled->data + probe->polled_offset, in_bounds);
    }
  }
  waiters.first.site += grid.first_site;
  return waiters;
}

}  // namespace

Hang describe_hang(std::span<const Block* const> resident) {
  Hang hang{.blocks_resident = resident.size()};
  for (const Block* const block : resident) {
    hang.warps_exited += block->warps.size() - block->live_warps;
    for (const Warp& warp : block->warps) {
      for (const Group& group : warp.groups) {
        const Hang::Waiters own = describe(warp, group);
        auto same = std::ranges::find_if(hang.waiters, [&](const Hang::Waiters& other) {
          return other.kind == own.kind && other.first.site == own.first.site &&
                 other.barrier == own.barrier;
        });
        if (same == hang.waiters.end()) same = hang.waiters.insert(same, own);
        same->threads += std::popcount(group.lanes);
      }
    }
  }
  std::ranges::stable_sort(hang.waiters, {}, &Hang::Waiters::kind);
  return hang;
}

}  // namespace gridlock::machine
