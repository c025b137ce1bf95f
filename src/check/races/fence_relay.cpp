// A fence in one thread and the flag's access in another, with a barrier between: the part of
// HappensBefore that follows `__threadfence(); __syncthreads(); if (first) atomicAdd(...)`, and its
// mirror image on the reader's side.
//
// Neither is a release or acquire pattern of PTX. But any two fence.sc are ordered one way or the
// other, and had the reader's come first, its read of the flag would precede the
// write that it observed.
#include <utility>

#include "check/races/happens_before.h"

namespace gridlock::check {

HappensBefore::Relay HappensBefore::join(const Relay& a, const Relay& b) {
  return {knowledge_.join(a.fences, b.fences), knowledge_.join(a.reads, b.reads)};
}

void HappensBefore::relay_fence(const Actor& actor) {
  BlockState& block = block_of(actor);
  WarpState& warp = warp_of(actor);
  const Offer offer = offer_now(actor, actor.lanes);
  warp.own.fences = publish(warp.own.fences, actor, actor.lanes, offer);
  block.relay.fences = publish(block.relay.fences, actor, actor.lanes, offer);
}

void HappensBefore::relay_at_barrier(BlockState& block) {
  for (WarpState& warp : block.warps) {
    block.relay.reads = knowledge_.join(block.relay.reads, std::exchange(warp.own.reads, 0));
    block.relay.reads = knowledge_.join(block.relay.reads, warp.relayed.reads);
  }
  for (WarpState& warp : block.warps) {
    warp.own.fences = 0;
    warp.relayed = block.relay;
  }
}

}  // namespace gridlock::check
