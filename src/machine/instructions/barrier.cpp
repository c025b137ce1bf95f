// Barriers and fences.
#include "machine/barriers.h"
#include "machine/instruction_set.h"
#include "machine/instructions/modifiers.h"

namespace gridlock::machine {
namespace {

using ptx::Type;

void fence(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  x.refresh_l1(x.sites[op.site]);
  x.tell(&Observer::on_fence, x.actor(op.site, x.active));
}

void sync_warp(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  // Tiles of one warp come here together, each with its own mask.
  const Plane& masks = *x.planes(op[0]);
  for (LaneMask rest = x.active; rest != 0;) {
    const u32 lane = first_lane(rest);
    const LaneMask lanes = (masks[lane] | lane_bit(lane)) & x.active;
    x.tell(&Observer::on_warp_sync, x.actor(op.site, lanes));
    rest &= ~lanes;
  }
}

void arrive_in_cluster(Registers& registers, const Op& op) {
  arrive_at_cluster_barrier(execution(registers), op);
}

void await_dependency(Registers& registers, const Op&) {
  execution(registers).warp->awaited_dependency |= registers.active;
}

void emit_barrier(Lowering& lowering, BarrierMode mode, bool aligned,
                  const std::vector<Typed>& result, const std::vector<Typed>& sources) {
  Site& site =
      lowering.emit_at_site(Control::kBarrier, nullptr, result, sources, static_cast<u64>(mode));
  site.kind = Site::Kind::kBarrier;
  site.scope = Scope::kBlock;
  site.aligned = aligned;
}

void decode_cluster_barrier(Lowering& lowering) {
  const bool arrives = lowering.take("arrive");
  if (!arrives && !lowering.take("wait")) lowering.refuse();
  lowering.take("aligned");
  const Order order = take_order(lowering).value_or(arrives ? Order::kRelease : Order::kAcquire);
  Site& site = arrives ? lowering.emit_at_site(Control::kStrong, arrive_in_cluster, {}, {})
                       : lowering.emit_at_site(Control::kClusterBarrier, nullptr, {}, {});
  site.kind = arrives ? Site::Kind::kArrive : Site::Kind::kWait;
  site.space = ptx::Space::kShared;
  site.order = order;
  site.scope = Scope::kCluster;
}

void decode_barrier(Lowering& lowering) {
  if (lowering.take("cluster")) return decode_cluster_barrier(lowering);
  if (lowering.take("warp") && lowering.take("sync")) {
    lowering.emit_at_site(Control::kWarpSync, sync_warp, {}, {word(lowering.operand(0))}).kind =
        Site::Kind::kWarpSync;
    return;
  }
  lowering.take("cta");
  const bool aligned = lowering.take("aligned") || lowering.instruction().opcode == "bar";
  const bool reduces = lowering.take("red");
  const auto named = lowering.take_one_of({"sync", "arrive", "popc", "and", "or"});
  if (!named || reduces != (*named >= 2)) lowering.refuse();
  const u32 first = reduces ? 1 : 0;
  const bool counted = lowering.operand_count() == 2 + 2 * first;
  std::vector<Typed> result;
  std::vector<Typed> sources{word(lowering.operand(first)),
                             word(counted ? lowering.operand(first + 1) : integer_operand(0)),
                             word(integer_operand(Barrier::kLocalMemory | Barrier::kGlobalMemory))};
  if (reduces) {
    result.push_back({lowering.operand(0), lowering.take_type()});
    sources.push_back({lowering.instruction().operands.back(), Type::kPred});
  }
  emit_barrier(lowering, static_cast<BarrierMode>(*named), aligned, result, sources);
}

// OpenCL's barrier, from gridlock's own prelude: PTX has no way to say which memory it orders.
void decode_work_group_barrier(Lowering& lowering) {
  if (!lowering.take("barrier")) lowering.refuse();
  emit_barrier(lowering, BarrierMode::kSync, true, {},
               {word(integer_operand(0)), word(integer_operand(0)), word(lowering.operand(0))});
}

void decode_fence(Lowering& lowering) {
  if (lowering.take("proxy")) {
    if (!lowering.take_one_of({"async", "alias"})) lowering.refuse();
    take_space(lowering);
    lowering.emit_at_site(Control::kNone, fence, {}, {}).kind = Site::Kind::kProxyFence;
    return;
  }
  const bool sequential = lowering.take("sc") || lowering.instruction().opcode == "membar";
  lowering.take_one_of(
      {"mbarrier_init", "sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  const Order order = take_order(lowering).value_or(Order::kAcqRel);
  const std::optional<Scope> scope = lowering.take("gl") ? Scope::kGpu : take_scope(lowering);
  if (!scope) lowering.refuse();
  Site& site = lowering.emit_at_site(Control::kNone, fence, {}, {});
  site.kind = Site::Kind::kFence;
  site.order = order;
  site.scope = *scope;
  site.sequential = sequential;
}

void decode_dependency(Lowering& lowering) {
  // A dependent launch is checked as if it started at once, so the signal to start adds nothing.
  if (lowering.take("launch_dependents")) return;
  if (!lowering.take("wait")) lowering.refuse();
  lowering.emit_at_site(Control::kNone, await_dependency, {}, {});
}

}  // namespace

std::vector<MachineForm> barrier_instructions() {
  return {
      {"bar", decode_barrier, ".sync, .arrive, .red and .warp.sync"},
      {"barrier", decode_barrier, ".sync, .arrive, .red; .cluster.arrive and .cluster.wait"},
      {"gridlock", decode_work_group_barrier, ".barrier: OpenCL's barrier, with its flags"},
      {"fence", decode_fence, "every order and scope; .proxy.async, .proxy.alias, .mbarrier_init"},
      {"membar", decode_fence, "all"},
      {"griddepcontrol", decode_dependency, "all"},
  };
}

}  // namespace gridlock::machine
