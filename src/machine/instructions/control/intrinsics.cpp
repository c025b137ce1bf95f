// Operations that decoding itself needs, whatever the instruction.
#include "base/unsupported.h"
#include "base/vectorized.h"
#include "isa/addresses.h"
#include "isa/native/formula.h"
#include "machine/execution.h"
#include "machine/instructions/instruction_set.h"
#include "machine/port/ordering.h"
#include "machine/port/port.h"

namespace gridlock::machine {
namespace {

template <class T, class Value>
void write_each(Registers& registers, Slot slot, Value value) {
  Result<T> result;
  for (u32 lane = 0; lane < kWarpSize; ++lane) result.set(lane, value(lane));
  registers.write(slot, result);
}

void copy_planes(Registers& registers, const Op& op) {
  const Plane* const from = registers.planes(op[1]);
  Plane* const to = registers.destination(op[0]);
  for (u32 i = 0; i < op.immediate; ++i) registers.write(to[i], Plane(from[i]));
}

void invert(Registers& registers, const Op& op) {
  const Source<u32> value = registers.read<u32>(op[1]);
  write_each<u32>(registers, op[0], [&](u32 lane) { return ~value[lane]; });
}

void extend_zero(Registers& registers, const Op& op) {
  const Source<u32> value = registers.read<u32>(op[1]);
  write_each<u64>(registers, op[0], [&](u32 lane) { return value[lane]; });
}

void extend_sign(Registers& registers, const Op& op) {
  const Source<s32> value = registers.read<s32>(op[1]);
  write_each<s64>(registers, op[0], [&](u32 lane) { return value[lane]; });
}

void read_local_base(Registers& registers, const Op& op) {
  const u64 address = kFirstPrivateAddress + execution(registers).local_base() + op.immediate;
  write_each<u64>(registers, op[0], [&](u32) { return address; });
}

void read_clock(Registers& registers, const Op& op) {
  const u64 now = port::read_clock(execution(registers));
  write_each<u64>(registers, op[0], [&](u32) { return now >> op.immediate; });
}

void test_written(Registers& registers, const Op& op) {
  Plane& flag = *registers.destination(op[0]);
  const LaneMask unwritten = lanes_holding(flag, 0) & registers.active;
  if (unwritten == 0) return;
  fill(flag, 1, unwritten);
  port::read_unwritten_register(execution(registers), op, 2, unwritten);
}

void probe_registers(Registers& registers, const Op& op) {
  port::probe_registers(execution(registers), op, std::bit_cast<RegisterProbe>(op.immediate));
}

void stop_unsupported(Registers& registers, const Op& op) {
  const Execution& x = execution(registers);
  // Debug information is for one thread at a time, and one thread will get here again.
  if (x.context->workers > 1) throw Unsupported(x.program->refusals[op.immediate]);
  Location location = locate(x.sites[op.site]);
  if (location.file.empty() && x.grid->launch->launched_at) {
    auto inner = std::move(location.inner);
    location = x.grid->launch->launched_at();
    location.inner = std::move(inner);
  }
  throw Unsupported(x.program->refusals[op.immediate], location);
}

}  // namespace

Intrinsics intrinsics() {
  return {vectorized<copy_planes>,
          vectorized<invert>,
          vectorized<extend_zero>,
          vectorized<extend_sign>,
          read_local_base,
          read_clock,
          test_written,
          probe_registers,
          stop_unsupported};
}

native::Formulas intrinsic_formulas() {
  using namespace native;
  const Formula::Compute copy = [](Formula::Sources& sources) {
    std::vector<Lanes> planes;
    while (planes.size() < sources.immediate()) planes.push_back(sources.plane(0, planes.size()));
    return planes;
  };
  return {
      {vectorized<copy_planes>, copy},
      {vectorized<invert>, [](Lanes a) { return ~a; }},
      {vectorized<extend_zero>,
       [](Lanes a) {
         return WideLanes{a, 0};
       }},
      {vectorized<extend_sign>,
       [](Lanes a) {
         return WideLanes{a, shifted_right<s32>(a, 31)};
       }},
  };
}

}  // namespace gridlock::machine
