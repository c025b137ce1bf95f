// Branches, calls, and the ways to end.
#include <fmt/core.h>

#include <algorithm>

#include "isa/decode/program_builder.h"
#include "machine/execution.h"
#include "machine/instructions/control/builtins.h"
#include "machine/instructions/control/device_runtime.h"
#include "machine/instructions/instruction_set.h"
#include "machine/instructions/memory/modifiers.h"
#include "report/frames.h"

namespace gridlock::machine {
namespace {

using Kind = ptx::Operand::Kind;
using ptx::Type;

void trap(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  x.halt(Ending::kTrapped, {Fault::Kind::kTrap, x.place(op.site, first_lane(x.active))});
}

void decode_branch(Decoder& decoder) {
  decoder.take("uni");
  decoder.branch_to(decoder.operand(0));
}

void decode_branch_table(Decoder& decoder) {
  decoder.take("uni");
  if (!decoder.take("idx") || decoder.instruction().guard) decoder.refuse();
  s64 index = 0;
  for (const ptx::Operand& label : decoder.operand(1).elements) {
    const ptx::Operand chosen = decoder.temporary(Type::kPred);
    decoder.lower({.opcode = "setp",
                   .modifiers = {"eq", "u32"},
                   .operands = {chosen, decoder.operand(0), integer_operand(index++)}});
    decoder.lower({.opcode = "bra", .guard = chosen, .operands = {label}});
  }
  decoder.lower({.opcode = "trap"});
}

std::vector<LocalRange> ranges_of(Decoder& decoder, const ptx::Operand& list) {
  std::vector<LocalRange> ranges;
  for (const ptx::Operand& element : list.elements) {
    const std::optional<LocalRange> range = decoder.local_range(element);
    if (!range) decoder.refuse();
    ranges.push_back(*range);
  }
  return ranges;
}

// Any function of the right shape may be behind a pointer: another kernel can have taken it.
void need_possible_targets(ProgramBuilder& builder, const Call& call) {
  const auto same_sizes = [](const std::vector<ptx::Variable>& formal,
                             const std::vector<LocalRange>& actual) {
    return std::ranges::equal(formal, actual, {}, &ptx::Variable::size, &LocalRange::size);
  };
  for (const Symbol& symbol : builder.linked().symbols) {
    const ptx::Function* const function = symbol.function;
    if (function != nullptr && !function->is_kernel &&
        same_sizes(function->parameters, call.arguments)) {
      builder.need(symbol);
    }
  }
}

void decode_call(Decoder& decoder) {
  decoder.take("uni");
  Call call;
  std::size_t next = 0;
  if (decoder.operand(0).kind == Kind::kList)
    call.results = ranges_of(decoder, decoder.operand(next++));
  const ptx::Operand& target = decoder.operand(next++);
  const bool direct = target.kind == Kind::kSymbol;
  // An indirect call ends with a list of its possible targets.
  std::span<const ptx::Operand> arguments;
  if (next + (direct ? 0 : 1) < decoder.operand_count()) {
    arguments = decoder.operand(next).elements;
    call.arguments = ranges_of(decoder, decoder.operand(next));
  }
  std::vector<Call>& calls = decoder.builder().program().calls;
  calls.push_back(call);
  if (direct && decode_runtime_call(decoder, target.name, arguments)) return;
  const Symbol* const callee = decoder.symbol(target);
  if (direct && (callee == nullptr || callee->function == nullptr)) {
    const Handler builtin = find_builtin(target.name, call.arguments.size());
    if (builtin == nullptr) {
      decoder.refuse_because(
          fmt::format("the device function {} is not supported", report::short_name(target.name)));
    }
    const u64 reads = decoder.add_site(
        {.kind = Site::Kind::kLoad, .type = Type::kU8, .size = 1, .element_size = 1});
    decoder.emit_at_site(Control::kNone, builtin, {}, {}, reads << 32 | (calls.size() - 1)).kind =
        Site::Kind::kCall;
    return;
  }
  if (direct) {
    decoder.builder().need(*callee);
    calls.back().callee = callee->function;
  } else {
    need_possible_targets(decoder.builder(), call);
  }
  decoder.emit_at_site(Control::kCall, nullptr, {}, {{target, Type::kU64}}, calls.size() - 1).kind =
      Site::Kind::kCall;
}

void decode_leave(Decoder& decoder) {
  decoder.take("uni");
  const bool exits = decoder.in_kernel() || decoder.opcode() == Opcode::kExit;
  decoder.emit_at_site(exits ? Control::kExit : Control::kReturn, nullptr, {}, {}).kind =
      Site::Kind::kBranch;
}

void decode_trap(Decoder& decoder) {
  decoder.emit_at_site(Control::kNone, trap, {}, {});
  decoder.emit_at_site(Control::kExit, nullptr, {}, {});  // so that nothing seems to follow it
}

// A sleep may last for no time at all, and the scheduler already lets others run.
void decode_sleep(Decoder& decoder) { decoder.take("u32"); }

}  // namespace

Forms control_forms() {
  static constexpr InstructionForm kForms[] = {
      {Opcode::kBra, decode_branch, "all"},
      {Opcode::kBrx, decode_branch_table, "without a guard"},
      {Opcode::kCall, decode_call,
       "direct, indirect and recursive; printf, assert, malloc and free; the "
       "[runtime in a kernel](runtime.md#launches-from-kernels)"},
      {Opcode::kRet, decode_leave, "all"},
      {Opcode::kExit, decode_leave, "all"},
      {Opcode::kTrap, decode_trap, "all"},
      {Opcode::kBrkpt, decode_trap, "as trap"},
      {Opcode::kNanosleep, decode_sleep, "sleeps for no time"},
  };
  return kForms;
}

}  // namespace gridlock::machine
