#include "check/races/order/proxy_order.h"

#include <algorithm>

#include "machine/tensor_map.h"

namespace gridlock::check {

void ProxyOrder::fence(Clocks& clocks, const Actor& actor, u64 acquired_map) {
  if (actor.site->proxy == isa::Proxy::kGeneric) return;
  BlockClocks& block = clocks.block_of(actor);
  block.has_accesses = true;  // others ask whether they follow the fence
  clocks.tick(block);
  const ReleaseClock before = clocks.release_clock(actor, actor.lanes);
  const ClockEntry own{block.id,           actor.warp->index,  actor.lanes, before.lanes_before,
                       before.warp_before, before.block_before};
  fences_[block.id].push_back({actor.site, acquired_map, own, before.acquired});
}

template <class Test>
bool ProxyOrder::any_after(Clocks& clocks, const Epoch& write, u32 reading_block, Test test) const {
  const auto serves = [&](const Fence& fence) {
    return fence.follows(clocks, write) && test(fence);
  };
  const auto any_newest_first = [&](const std::vector<Fence>& all) {
    return std::any_of(all.rbegin(), all.rend(), serves);
  };
  if (const auto own = fences_.find(write.block); own != fences_.end()) {
    const auto first = std::ranges::upper_bound(
        own->second, write.clock, {}, [](const Fence& fence) { return fence.own.lanes_before; });
    if (std::any_of(first, own->second.end(), serves)) return true;
  }
  const auto readers = fences_.find(reading_block);
  if (reading_block != write.block && readers != fences_.end() && any_newest_first(readers->second))
    return true;
  // Only what the writer's block has released can reach a third one.
  return clocks.common.graph.has_release_of(write.block) &&
         std::ranges::any_of(fences_, [&](const auto& entry) {
           return entry.first != write.block && entry.first != reading_block &&
                  any_newest_first(entry.second);
         });
}

bool ProxyOrder::is_fenced(Clocks& clocks, const Epoch& write, const Access& access) const {
  const u32 block = access.view.block;
  const auto precedes_access = [&](const Fence& fence) {
    return fence.site->proxy == access.proxy &&
           clocks.happens_before(fence.epoch(), access.view, access.lane);
  };
  if (access.proxy == isa::Proxy::kAsync) {
    const ptx::Space other_space = access.in_shared ? ptx::Space::kGlobal : ptx::Space::kShared;
    return any_after(clocks, write, block, [&](const Fence& fence) {
      return fence.site->space != other_space && precedes_access(fence);
    });
  }
  return any_after(clocks, write, block, [&](const Fence& acquire) {
    const auto releases = [&](const Fence& release) {
      const bool reaches = release.own.block == acquire.own.block ||
                           std::min(release.site->scope, acquire.site->scope) > isa::Scope::kBlock;
      return release.site->proxy == access.proxy && release.acquired_map == 0 && reaches &&
             acquire.follows(clocks, release.epoch());
    };
    return access.address - acquire.acquired_map < sizeof(machine::TensorMap) &&
           precedes_access(acquire) && any_after(clocks, write, acquire.own.block, releases);
  });
}

}  // namespace gridlock::check
