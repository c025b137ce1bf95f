// Happens-before, for a GPU's threads. docs/internals/happens-before.md has a worked example.
//
// The rule. One access happens before another if a chain of these leads from it to the other:
//   - program order in one thread;
//   - a barrier or a warp sync that both threads take part in;
//   - a release pattern, whose write a read of an acquire pattern observes, directly or through
//     atomics, where the scope of each holds the other's thread.
// A release pattern is a releasing write, or a release fence and then any strong write. An acquire
// pattern is an acquiring read, or any strong read and then an acquire fence.
//
// Its source. This is the base causality order of the PTX memory model (PTX ISA, section 8). It is
// computed as in ThreadSanitizer and Miri: an access is remembered as an epoch, a thread has a
// vector clock, a location holds the clock of its release sequence, and fences go through a
// thread's fence_release and fence_acquire clocks.
//
// Departures from those tools, since a launch has millions of threads:
//   - A block has one scalar clock for all its threads. A barrier or a warp sync only notes its
//     value, so order within a block takes a comparison and no vector clock (clocks.h).
//   - A vector clock is a node of a shared graph, and has entries by block (clock_graph.h).
//   - There are scopes, so fences and locations have a clock for each (release_acquire.h).
//   - An asynchronous access ends later than the instruction that issued it (copy_order.h).
//   - One in another proxy needs a fence on the way from a plain write to it (proxy_order.h).
//
// Departures from PTX, which docs/misses.md lists for users:
//   - Two fence.sc don't order each other by which ran first, since that is luck. Only what follows
//     from either order counts (sc_fences.h).
//   - Threads that exited before a barrier count as having arrived at it.
//   - The scope of an mbarrier operation is not checked.
//   - The four warps' parts of a wgmma end together, and after all that those warps read before it.
//
// What it can miss. It judges one execution, in which each read saw the latest write: a race that
// needs another schedule, or a stale read, goes unseen. A plain store does not end a location's
// release sequence, so a later acquire there gets too much order. Each departure from PTX but the
// first also adds order, and so can hide a race. race_rules.h says what the shadow forgets.
#pragma once

#include "check/races/order/barriers.h"
#include "check/races/order/clocks.h"
#include "check/races/order/copy_order.h"
#include "check/races/order/proxy_order.h"
#include "check/races/order/release_acquire.h"

namespace gridlock::check {

// Takes the events of one run in execution order, and answers questions about the present moment.
class HappensBefore {
 public:
  // If `isolated`, no block acquires from one that has ended.
  void begin(const machine::Run& run, bool isolated, u32 last_clock);
  // For rounds, after begin(): it shares the blocks and the graph of `first`, which joins first.
  // It keeps the flags at its own addresses.
  void join_team(HappensBefore& first);
  void begin_half_round(bool is_exchange);
  void start_block(const machine::Block& block);
  void end_block(const machine::Block& block);

  WarpView view(const machine::Warp& warp, bool shared) const {
    const BlockClocks& block = clocks_.of(*warp.block);
    const WarpClocks& own = block.warps[warp.index];
    return {block.id,
            warp.index,
            shared ? block.shared_barrier : block.global_barrier,
            own.synced,
            block.acquired,
            &own.acquired,
            own.lane_syncs.empty() ? nullptr : own.lane_syncs.data()};
  }
  // A view of global memory that stays true while the warp goes on, and so keeps a part in `arena`.
  WarpView lasting_view(const machine::Warp& warp, Arena& arena) const;
  u32 clock_of(const machine::Block& block) const { return clocks_.of(block).clock; }
  // See BlockClocks::has_accesses.
  void set_has_accesses(const machine::Block& block, bool has) {
    if (clocks_.of(block).has_accesses != has) clocks_.of(block).has_accesses = has;
  }
  // Whether the accesses happen before the lane.
  bool before(const Epoch& epoch, const WarpView& view, u32 lane) {
    return clocks_.happens_before(epoch, view, lane);
  }
  // Whether the block acquired the accesses before its last barrier, so that they precede all of
  // it.
  bool block_acquired(const Epoch& epoch, const WarpView& view) {
    return clocks_.common.graph.covers(view.block_acquired, epoch);
  }
  // These three are as in CopyOrder and ProxyOrder.
  bool ended_before(const Epoch& epoch, const isa::Site& site, const machine::Block* owner,
                    const WarpView& view, u32 lane) {
    return copies_.ended_before(clocks_, epoch, site, owner, view, lane);
  }
  bool next_product_ended_before(const Epoch& epoch, const WarpView& view, u32 lane) {
    return copies_.next_product_ended_before(clocks_, epoch, view, lane);
  }
  bool is_fenced(const Epoch& write, const ProxyOrder::Access& access) {
    return proxies_.is_fenced(clocks_, write, access);
  }

  void sync_warp(const Actor& actor) { apply_warp_sync(clocks_, actor); }
  void whole_barrier(const machine::Block& block, u32 spaces) {
    apply_block_barrier(clocks_, block, spaces);
  }
  void arrive(const Actor& actor, const machine::BarrierId& barrier) {
    apply_arrival(clocks_, actor, barrier);
  }
  void end_phase(const machine::BarrierId& barrier, bool forgets) {
    apply_phase_end(clocks_, barrier, forgets);
  }
  void wait(const Actor& actor, const machine::BarrierId& barrier) {
    apply_wait(clocks_, actor, barrier);
  }

  void fence(const Actor& actor) { apply_fence(clocks_, actor); }
  void fence_proxy(const Actor& actor, u64 acquired_map) {
    proxies_.fence(clocks_, actor, acquired_map);
  }
  // False if neither read_strongly nor write_strongly would do anything for this access.
  bool may_synchronize(const Access& access) const {
    return may_release_or_acquire(clocks_, access);
  }
  void read_strongly(const Access& access, u32 lane) { apply_strong_read(clocks_, access, lane); }
  void write_strongly(const Access& access, u32 lane) { apply_strong_write(clocks_, access, lane); }

  // For a strong access to global memory.
  void prefetch_sequences(const Access& access, LaneMask lanes, Lookahead stage) {
    check::prefetch_sequences(clocks_, access, lanes, stage);
  }

  // In a team, before and after the exchange.
  void request(const Access& access) { prepare_request(clocks_, access); }
  void take_answer(const Access& access) { apply_answer(clocks_, access); }

  void commit_copies(const Actor& actor, Async kind) { copies_.commit(clocks_, actor, kind); }
  void await_copies(const Actor& actor, Async kind, u32 left_in_flight) {
    copies_.await(clocks_, actor, kind, left_in_flight);
  }
  void give_event(const Actor& actor, u64 event) { copies_.give_event(clocks_, actor, event); }
  void await_event(const Actor& actor, u64 event) { copies_.await_event(clocks_, actor, event); }
  void attach_copies(const Actor& actor, Async kind, std::span<const machine::BarrierId> barriers) {
    copies_.attach(clocks_, actor, kind, barriers);
  }
  void start_product(const Actor& first_warp) { copies_.start_product(clocks_, first_warp); }

  // For order that begins or ends outside the run.
  Clocks& clocks() { return clocks_; }

 private:
  Clocks clocks_;
  CopyOrder copies_;
  ProxyOrder proxies_;
  bool isolated_ = false;
  u32 resident_blocks_ = 0;
};

}  // namespace gridlock::check
