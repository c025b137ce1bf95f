// Branches, calls, and the ways to end.
#include <fmt/core.h>

#include <algorithm>

#include "machine/execution.h"
#include "machine/instruction_set.h"
#include "machine/instructions/builtins.h"
#include "machine/instructions/modifiers.h"
#include "report/frames.h"

namespace gridlock::machine {
namespace {

using Kind = ptx::Operand::Kind;
using ptx::Type;

[[noreturn]] void trap(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  x.outcome.faults.add({Fault::Kind::kTrap, x.place(op.site, first_lane(x.active))});
  throw LaunchEnds{Ending::kTrapped};
}

void decode_branch(Lowering& lowering) {
  lowering.take("uni");
  lowering.branch_to(lowering.operand(0));
}

void decode_branch_table(Lowering& lowering) {
  lowering.take("uni");
  if (!lowering.take("idx") || lowering.instruction().guard) lowering.refuse();
  s64 index = 0;
  for (const ptx::Operand& label : lowering.operand(1).elements) {
    const ptx::Operand chosen = lowering.temporary(Type::kPred);
    lowering.lower({.opcode = "setp",
                    .modifiers = {"eq", "u32"},
                    .operands = {chosen, lowering.operand(0), integer_operand(index++)}});
    lowering.lower({.opcode = "bra", .guard = chosen, .operands = {label}});
  }
  lowering.lower({.opcode = "trap"});
}

std::vector<LocalRange> ranges_of(Lowering& lowering, const ptx::Operand& list) {
  std::vector<LocalRange> ranges;
  for (const ptx::Operand& element : list.elements) {
    const std::optional<LocalRange> range = lowering.local_range(element);
    if (!range) lowering.refuse();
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

void decode_call(Lowering& lowering) {
  lowering.take("uni");
  Call call;
  std::size_t next = 0;
  if (lowering.operand(0).kind == Kind::kList)
    call.results = ranges_of(lowering, lowering.operand(next++));
  const ptx::Operand& target = lowering.operand(next++);
  const bool direct = target.kind == Kind::kSymbol;
  // An indirect call ends with a list of its possible targets.
  if (next + (direct ? 0 : 1) < lowering.operand_count()) {
    call.arguments = ranges_of(lowering, lowering.operand(next));
  }
  std::vector<Call>& calls = lowering.builder().program().calls;
  calls.push_back(call);
  const Symbol* const callee = lowering.symbol(target);
  if (direct && (callee == nullptr || callee->function == nullptr)) {
    const Handler builtin = find_builtin(target.name, call.arguments.size());
    if (builtin == nullptr) {
      lowering.refuse_because(
          fmt::format("the device function {} is not supported", report::short_name(target.name)));
    }
    lowering.emit_at_site(Control::kNone, builtin, {}, {}, calls.size() - 1).kind =
        Site::Kind::kCall;
    return;
  }
  if (direct) {
    lowering.builder().need(*callee);
  } else {
    need_possible_targets(lowering.builder(), call);
  }
  lowering.emit_at_site(Control::kCall, nullptr, {}, {{target, Type::kU64}}, calls.size() - 1)
      .kind = Site::Kind::kCall;
}

void decode_leave(Lowering& lowering) {
  lowering.take("uni");
  const bool exits = lowering.in_kernel() || lowering.instruction().opcode == "exit";
  lowering.emit_at_site(exits ? Control::kExit : Control::kReturn, nullptr, {}, {}).kind =
      Site::Kind::kBranch;
}

void decode_trap(Lowering& lowering) {
  lowering.emit_at_site(Control::kNone, trap, {}, {});
  lowering.emit_at_site(Control::kExit, nullptr, {}, {});  // so that nothing seems to follow it
}

// A sleep may last for no time at all, and the scheduler already lets others run.
void decode_sleep(Lowering& lowering) { lowering.take("u32"); }

}  // namespace

std::vector<MachineForm> control_instructions() {
  return {
      {"bra", decode_branch, "all"},
      {"brx", decode_branch_table, "without a guard"},
      {"call", decode_call, "direct, indirect and recursive; printf, assert, malloc and free"},
      {"ret", decode_leave, "all"},
      {"exit", decode_leave, "all"},
      {"trap", decode_trap, "all"},
      {"brkpt", decode_trap, "as trap"},
      {"nanosleep", decode_sleep, "sleeps for no time"},
  };
}

}  // namespace gridlock::machine
