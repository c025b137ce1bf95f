// The port's side of the instructions that order memory and move none.
#pragma once

#include "machine/execution.h"

namespace gridlock::machine::port {

// An acquire at the scope of a cluster or wider empties the SM's L1.
inline void acquire(Execution& x, const Site& site) {
  if (!x.port.l1.empty() && site.acquires() && site.scope != Scope::kBlock) {
    x.port.l1[x.block->sm].drop_all();
  }
}

inline void fence(Execution& x, const Op& op) {
  acquire(x, x.sites[op.site]);
  x.notify(&Observer::on_fence, x.actor(op.site, x.active));
}

inline void acquire_map(const Execution& x, const Op& op, LaneMask lanes, u64 address) {
  x.notify(&Observer::on_map_acquired, x.actor(op.site, lanes), address);
}

inline void probe_registers(const Execution& x, const Op& op, RegisterProbe probe) {
  probe.mark += x.grid->first_site;
  x.notify(&Observer::on_register_probe, x.actor(op.site, x.active), probe);
}

inline void sync_warp(const Execution& x, const Op& op, LaneMask lanes) {
  x.notify(&Observer::on_warp_sync, x.actor(op.site, lanes));
}

inline void await_dependency(const Execution& x, const Op& op) {
  x.notify(&Observer::on_dependency_wait, x.actor(op.site, x.active));
}

// One of the block's own barriers opens.
inline void open_barrier(const Execution& x, const Barrier& barrier, bool whole) {
  x.block->arrays_in_tlb = 0;
  x.notify(&Observer::on_barrier, *x.block, barrier, whole);
}

inline void arrive(const Execution& x, const Op& op, LaneMask lanes, const BarrierId& barrier) {
  x.notify(&Observer::on_arrive, x.actor(op.site, lanes), barrier);
}

inline void end_phase(const Execution& x, const BarrierId& barrier, bool forgets) {
  x.notify(&Observer::on_phase_end, barrier, forgets);
}

// The lanes have seen that the phase ended.
inline void pass(Execution& x, const Op& op, LaneMask lanes, const BarrierId& barrier) {
  acquire(x, x.sites[op.site]);
  x.notify(&Observer::on_wait, x.actor(op.site, lanes), barrier);
}

inline void commit_copies(const Execution& x, const Op& op, Async kind) {
  x.notify(&Observer::on_copies_committed, x.actor(op.site, x.active), kind);
}

inline void await_copies(const Execution& x, const Op& op, Async kind, u32 groups_left) {
  x.notify(&Observer::on_copies_awaited, x.actor(op.site, x.active), kind, groups_left);
}

inline void give_event(const Execution& x, const Op& op, LaneMask lanes, u64 event) {
  x.notify(&Observer::on_event_given, x.actor(op.site, lanes), event);
}

inline void await_event(const Execution& x, const Op& op, LaneMask lanes, u64 event) {
  x.notify(&Observer::on_event_awaited, x.actor(op.site, lanes), event);
}

inline void attach_copies(const Execution& x, const Op& op, LaneMask lanes, Async kind,
                          std::span<const BarrierId> barriers) {
  x.notify(&Observer::on_copies_attached, x.actor(op.site, lanes), kind, barriers);
}

}  // namespace gridlock::machine::port
