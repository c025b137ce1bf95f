// Barriers and fences.
#include "machine/instructions/sync/barrier.h"

#include "isa/decode/program_builder.h"
#include "machine/instructions/instruction_set.h"
#include "machine/instructions/memory/modifiers.h"
#include "machine/interpreter/barriers.h"
#include "machine/port/ordering.h"

namespace gridlock::machine {
namespace {

using ptx::Type;

void fence(Registers& registers, const Op& op) { port::fence(execution(registers), op); }

void acquire_map(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  const Source<u64> maps = x.read<u64>(op[0]);
  for (LaneMask rest = x.active; rest != 0;) {
    const u64 map = maps[first_lane(rest)];
    LaneMask lanes = 0;
    for (const u32 lane : lanes_of(rest)) lanes |= maps[lane] == map ? lane_bit(lane) : 0;
    port::acquire_map(x, op, lanes, map);
    rest &= ~lanes;
  }
}

void sync_warp(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  // Tiles of one warp come here together, each with its own mask.
  const Plane& masks = *x.planes(op[0]);
  for (LaneMask rest = x.active; rest != 0;) {
    const u32 lane = first_lane(rest);
    const LaneMask lanes = (masks[lane] | lane_bit(lane)) & x.active;
    port::sync_warp(x, op, lanes);
    rest &= ~lanes;
  }
}

void arrive_in_cluster(Registers& registers, const Op& op) {
  arrive_at_cluster_barrier(execution(registers), op);
}

void await_dependency(Registers& registers, const Op& op) {
  port::await_dependency(execution(registers), op);
}

void decode_cluster_barrier(Decoder& decoder) {
  const bool arrives = decoder.take("arrive");
  if (!arrives && !decoder.take("wait")) decoder.refuse();
  decoder.take("aligned");
  const Order order = take_order(decoder).value_or(arrives ? Order::kRelease : Order::kAcquire);
  Site& site = arrives ? decoder.emit_at_site(Control::kStrong, arrive_in_cluster, {}, {})
                       : decoder.emit_at_site(Control::kClusterBarrier, nullptr, {}, {});
  site.kind = arrives ? Site::Kind::kArrive : Site::Kind::kWait;
  site.space = ptx::Space::kShared;
  site.order = order;
  site.scope = Scope::kCluster;
}

void decode_barrier(Decoder& decoder) {
  if (decoder.take("cluster")) return decode_cluster_barrier(decoder);
  if (decoder.take("warp") && decoder.take("sync")) {
    decoder.emit_at_site(Control::kWarpSync, sync_warp, {}, {word(decoder.operand(0))}).kind =
        Site::Kind::kWarpSync;
    return;
  }
  decoder.take("cta");
  const bool aligned = decoder.take("aligned") || decoder.opcode() == Opcode::kBar;
  const bool reduces = decoder.take("red");
  const auto named = decoder.take_one_of({"sync", "arrive", "popc", "and", "or"});
  if (!named || reduces != (*named >= 2)) decoder.refuse();
  const u32 first = reduces ? 1 : 0;
  const bool counted = decoder.operand_count() == 2 + 2 * first;
  std::vector<Typed> result;
  std::vector<Typed> sources{word(decoder.operand(first)),
                             word(counted ? decoder.operand(first + 1) : integer_operand(0)),
                             word(integer_operand(Barrier::kLocalMemory | Barrier::kGlobalMemory))};
  if (reduces) {
    result.push_back({decoder.operand(0), decoder.take_type()});
    sources.push_back({decoder.instruction().operands.back(), Type::kPred});
  }
  emit_barrier(decoder, static_cast<BarrierMode>(*named), aligned, result, sources).counted =
      counted;
}

bool take_restriction(Decoder& decoder) {
  return decoder.take("sync_restrict::shared::cta") ||
         decoder.take("sync_restrict::shared::cluster");
}

void decode_proxy_fence(Decoder& decoder) {
  const auto named =
      decoder.take_one_of({"alias", "async", "async::generic", "tensormap::generic"});
  if (!named) decoder.refuse();
  constexpr Proxy kProxies[] = {Proxy::kGeneric, Proxy::kAsync, Proxy::kAsync, Proxy::kTensorMap};
  const Proxy proxy = kProxies[*named];
  const ptx::Space space = take_restriction(decoder) ? ptx::Space::kShared : take_space(decoder);
  const bool acquires_map = take_order(decoder) == Order::kAcquire && proxy == Proxy::kTensorMap;
  const Scope scope = take_scope(decoder).value_or(Scope::kGpu);
  Site& site =
      acquires_map
          ? decoder.emit_at_site(Control::kNone, acquire_map, {},
                                 {whole_address(decoder, decoder.operand(0), ptx::Space::kGeneric)})
          : decoder.emit_at_site(Control::kNone, fence, {}, {});
  site.kind = Site::Kind::kProxyFence;
  site.proxy = proxy;
  site.space = space;
  site.scope = scope;
}

void decode_fence(Decoder& decoder) {
  if (decoder.take("proxy")) return decode_proxy_fence(decoder);
  const bool sequential = decoder.take("sc") || decoder.opcode() == Opcode::kMembar;
  const bool only_inits = decoder.take("mbarrier_init");
  take_restriction(decoder);
  const Order order = take_order(decoder).value_or(Order::kAcqRel);
  const std::optional<Scope> scope = decoder.take("gl") ? Scope::kGpu : take_scope(decoder);
  if (!scope) decoder.refuse();
  Site& site = decoder.emit_at_site(Control::kNone, fence, {}, {});
  site.kind = Site::Kind::kFence;
  site.order = order;
  site.scope = *scope;
  site.sequential = sequential;
  site.initializes_barrier = only_inits;
}

void decode_dependency(Decoder& decoder) {
  // Launches run one after the other, so both forms only tell the checks. The immediate says which.
  const bool triggers = decoder.take("launch_dependents");
  if (!triggers && !decoder.take("wait")) decoder.refuse();
  decoder.builder().program().launches_dependents |= triggers;
  decoder.emit_at_site(Control::kNone, await_dependency, {}, {}, triggers ? 1 : 0);
}

}  // namespace

Site& emit_barrier(Decoder& decoder, BarrierMode mode, bool aligned,
                   const std::vector<Typed>& result, const std::vector<Typed>& sources) {
  Site& site =
      decoder.emit_at_site(Control::kBarrier, nullptr, result, sources, static_cast<u64>(mode));
  site.kind = Site::Kind::kBarrier;
  site.scope = Scope::kBlock;
  site.aligned = aligned;
  return site;
}

Forms barrier_forms() {
  static constexpr InstructionForm kForms[] = {
      {Opcode::kBar, decode_barrier, ".sync, .arrive, .red and .warp.sync"},
      {Opcode::kBarrier, decode_barrier, ".sync, .arrive, .red; .cluster.arrive and .cluster.wait"},
      {Opcode::kFence, decode_fence, "every order, scope and proxy; .mbarrier_init"},
      {Opcode::kMembar, decode_fence, "all"},
      {Opcode::kGriddepcontrol, decode_dependency, "all"},
  };
  return kForms;
}

}  // namespace gridlock::machine
