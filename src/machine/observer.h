// The one interface through which the machine tells the checks what happens.
#pragma once

#include <functional>

#include "base/prefetch.h"
#include "isa/analysis/product_registers.h"
#include "machine/exit_request.h"
#include "machine/port/access.h"
#include "memory/range.h"

namespace gridlock::machine {

// A barrier object: an mbarrier, a counted barrier or a cluster's barrier.
struct BarrierId {
  const Block* owner;
  // An mbarrier's is in the owner's shared memory. The block's own barriers have their numbers, and
  // the cluster's comes next; no array has those addresses.
  u32 address;

  static BarrierId of(const Cluster& cluster) { return {cluster.blocks[0], Block::kBarriers}; }
  bool is_of_cluster() const { return address == Block::kBarriers; }
};

class ValueTracker;

// Sees events in execution order. It never changes the machine, and never prints. It may only ask
// for the attempt to stop.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_block_start(const Block&) {}
  virtual void on_block_end(const Block&) {}  // once its whole cluster has ended
  virtual void on_exit(const Warp&, LaneMask) {}

  // A store is told before it happens, and an atomic after.
  virtual void on_access(const Access&) {}
  virtual void on_bulk_access(const BulkAccess&) {}
  virtual bool watches_loads() const { return true; }
  virtual bool watches_writes() const { return true; }
  // Asked after a plain load: whether later ones may hit the TLB, and so be told to no observer. An
  // entry for shared memory is for the whole array, until the block's next barrier. One for global
  // memory lasts for the run, and covers `range` of the allocation, which this may narrow.
  virtual bool allows_tlb_entry(const Access&, memory::Range& /*range*/) { return false; }

  virtual void on_dependency_wait(const Actor&) {}  // griddepcontrol.wait
  virtual void on_fence(const Actor&) {}
  virtual void on_map_acquired(const Actor&, u64 /*address*/) {}  // by a fence, for a tensor map
  virtual void on_register_probe(const Actor&, RegisterProbe) {}
  virtual void on_warp_sync(const Actor&) {}
  // A barrier opens. If not `whole`, with every live thread waiting, on_arrive and on_wait tell of
  // it too.
  virtual void on_barrier(const Block&, const Barrier&, bool /*whole*/) {}

  virtual void on_arrive(const Actor&, const BarrierId&) {}
  virtual void on_phase_end(const BarrierId&, bool /*forgets*/) {}
  virtual void on_wait(const Actor&, const BarrierId&) {}  // for a phase that has ended

  virtual void on_copies_committed(const Actor&, Async) {}
  virtual void on_copies_awaited(const Actor&, Async, u32 /*groups left in flight*/) {}
  // OpenCL's groups end one by one. The lanes' copies since their last group belong to the event.
  virtual void on_event_given(const Actor&, u64 /*event*/) {}
  virtual void on_event_awaited(const Actor&, u64 /*event*/) {}
  // The lanes' copies so far, or their latest bulk copy, end with the barrier's current phase. A
  // multicast has a barrier in each block that it writes.
  virtual void on_copies_attached(const Actor&, Async, std::span<const BarrierId>) {}

  // In rounds, a strong access to global memory is told as it is requested. An observer that needs
  // their order hears of it as it is made, on the thread of the host that has its address, and
  // gets these two on the thread that runs its warp.
  virtual bool needs_order_of_requests() const { return true; }
  virtual void on_request(const Access&) {}
  virtual void on_answer(const Access&) {}
  // These lanes of a request are about to be made, so their state is worth prefetching.
  virtual void before_serving(const Access&, LaneMask, Lookahead) {}
  // The two halves of a round begin. All threads have ended the one before.
  virtual void on_computation() {}
  virtual void on_exchange() {}

  // The launch has hung, and will be undone. The function tells whether a spinning thread would
  // leave its loop if the word that it polls held a value; the launch is over after the first yes.
  using WouldGoOn = std::function<bool(const Warp&, u32 lane, u64 value)>;
  virtual void on_hang(const WouldGoOn&) {}

  // Not null if it also follows values through registers.
  virtual ValueTracker* value_tracker() { return nullptr; }

  void attach(ExitRequest& exit) { exit_ = &exit; }

 protected:
  // Ends the attempt before the next operation. The events of this one may still come.
  void stop_run(Interruption why = Interruption::kAnswered) { exit_->interrupt(why); }

  const u64& work_done() const { return exit_->work; }

 private:
  ExitRequest* exit_ = nullptr;
};

}  // namespace gridlock::machine
