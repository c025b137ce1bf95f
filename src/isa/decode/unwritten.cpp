#include "isa/decode/unwritten.h"

#include <algorithm>
#include <map>
#include <utility>

namespace gridlock::isa {
namespace {

using ptx::Type;

bool reads(const Step& step, u32 reg) {
  bool found = false;
  step.for_each_input([&](u32 input) { found |= input == reg; });
  return found;
}

bool writes(const Step& step, u32 reg) {
  return std::ranges::count(step.destinations(), slot_at(Bank::kFrame, reg)) != 0;
}

// The steps that use the register on some path from the entry with no sure write of it.
std::vector<u32> uses_while_unwritten(const Code& code, const std::vector<BasicBlock>& blocks,
                                      u32 reg) {
  std::vector<u32> uses, open{0};
  std::vector<bool> seen(blocks.size());
  while (!open.empty()) {
    const u32 index = open.back();
    open.pop_back();
    if (seen[index]) continue;
    seen[index] = true;
    bool written = false;
    for (u32 pc = blocks[index].begin; pc < blocks[index].end && !written; ++pc) {
      const Step& step = code.steps[pc];
      if (reads(step, reg) || writes(step, reg)) uses.push_back(pc);
      written = writes(step, reg) && !step.op.guarded;
    }
    if (!written)
      open.insert(open.end(), blocks[index].successors.begin(), blocks[index].successors.end());
  }
  return uses;
}

// A step under the guard of `step`, unless that guard is the register itself.
Step beside(const Step& step, u32 reg, Handler run) {
  Step added{.op = {.run = run, .destinations = 1, .sources = 1}, .statement = step.statement};
  if (!step.op.guarded || (step.op.guard == slot_at(Bank::kFrame, reg) && reads(step, reg)))
    return added;
  added.op.control = Control::kGuarded;
  added.op.guarded = true;
  added.op.guard = step.op.guard;
  added.op.guard_negated = step.op.guard_negated;
  return added;
}

}  // namespace

void flag_unwritten_registers(Lowering& lowering) {
  Code& code = lowering.code();
  const std::vector<BasicBlock> blocks = basic_blocks(code);
  const Intrinsics& intrinsics = lowering.builder().instruction_set().intrinsics();
  std::multimap<u32, Step> added;  // by the step that each stands before
  for (const u32 reg : live_on_entry(code)) {
    if (reg >= lowering.body().registers.size()) continue;
    const Slot flag = slot_at(Bank::kFrame, lowering.temporary(Type::kB32).index);
    for (const u32 pc : uses_while_unwritten(code, blocks, reg)) {
      const Step& use = code.steps[pc];
      const bool tests = reads(use, reg);
      Step step = beside(use, reg, tests ? intrinsics.test_written : intrinsics.copy);
      step.operands = {flag, tests ? flag : lowering.builder().literal(1, 1)};
      step.types = {Type::kB32, Type::kB32};
      step.op.immediate = 1;
      if (tests) {
        // It is no source, or the test itself would count as a use.
        step.operands.push_back(slot_at(Bank::kFrame, reg));
        step.types.push_back(lowering.body().registers[reg]);
        step.op.site = lowering.add_site_at(*use.statement);
      }
      added.emplace(pc, std::move(step));
    }
  }
  insert_steps(code, added);
}

}  // namespace gridlock::isa
