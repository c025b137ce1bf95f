// Passes that leave a warp fewer operations to run.
#include <algorithm>
#include <optional>
#include <utility>

#include "isa/decode/code.h"

namespace gridlock::isa {
namespace {

// More would crowd the frames out of the CPU's cache, and cost every block that never needs them.
constexpr u32 kMaxBlockPlanes = kBlockPlanes + 32;
constexpr u32 kMaxWarpPlanes = kWarpPlanes + 32;

std::vector<u32> count_writes(const Code& code) {
  std::vector<u32> writes(code.register_planes.size());
  for (const Step& step : code.steps) {
    for (const Slot slot : step.destinations()) ++writes[plane_of(slot)];
  }
  return writes;
}

bool only_computes(const Step& step) {
  return step.op.control == Control::kNone && !step.has_site && step.op.sources > 0 &&
         step.op.destinations == 1;
}

void remove_steps(Code& code, const std::vector<bool>& removed) {
  std::vector<Step> kept;
  std::vector<u32> moved_to;
  for (std::size_t pc = 0; pc < code.steps.size(); ++pc) {
    moved_to.push_back(kept.size());
    if (!removed[pc]) kept.push_back(std::move(code.steps[pc]));
  }
  code.steps = std::move(kept);
  for (Step& step : code.steps) {
    if (step.jumps()) step.target = moved_to[step.target];
  }
}

// The bank in which a value computed from these can lie.
Bank bank_for(std::span<const Slot> sources) {
  Bank common = Bank::kLaunch;
  for (const Slot slot : sources) {
    const Bank bank = bank_of(slot);
    if (bank != Bank::kLaunch && bank != common) {
      if (common != Bank::kLaunch) return Bank::kFrame;
      common = bank;
    }
  }
  return common;
}

// Gives the step's result a place outside the frame, if it can have one.
std::optional<Slot> hoist(Step step, Program& program) {
  const Bank bank = bank_for(step.sources());
  if (bank == Bank::kFrame) return std::nullopt;
  Invariants& home = bank == Bank::kLaunch  ? program.per_launch
                     : bank == Bank::kBlock ? program.per_block
                                            : program.per_warp;
  if (bank == Bank::kLaunch) {
    home.planes = program.constants.size();
    program.constants.resize(home.planes + planes_for(step.types[0]), {Constant::Kind::kComputed});
  } else if (home.planes >= (bank == Bank::kBlock ? kMaxBlockPlanes : kMaxWarpPlanes)) {
    return std::nullopt;
  }
  const u32 plane = std::exchange(home.planes, home.planes + planes_for(step.types[0]));
  step.operands[0] = slot_at(Bank::kFrame, plane);
  home.steps.emplace_back(step.op, std::move(step.operands));
  return slot_at(bank, plane);
}

// Makes `sum` do the work of `term` too, whose result is its source `which`.
bool fuse(const Step& term, Step& sum, u32 which) {
  if (term.with_sum == nullptr || !sum.is_sum ||
      ptx::size_of(term.types[0]) != ptx::size_of(sum.types[0]))
    return false;
  Step both = term;
  both.op.run = std::exchange(both.with_sum, nullptr);
  both.is_sum = false;
  both.operands[0] = sum.operands[0];
  both.operands.push_back(sum.operands[2 - which]);
  both.types.push_back(sum.types[2 - which]);
  ++both.op.sources;
  sum = std::move(both);
  return true;
}

}  // namespace

void hoist_invariants(Code& code, Program& program) {
  const std::vector<u32> writes = count_writes(code);
  std::vector<std::optional<Slot>> lies_at(writes.size());
  const auto forwarded = [&](Slot slot) { return lies_at[plane_of(slot)].value_or(slot); };
  std::vector<bool> removed(code.steps.size());
  for (std::size_t pc = 0; pc < code.steps.size(); ++pc) {
    Step& step = code.steps[pc];
    if (!only_computes(step) || writes[plane_of(step.operands[0])] != 1) continue;
    const u32 result = plane_of(step.operands[0]);
    step.change_registers(forwarded);
    const bool forwards = step.is_copy && bank_of(step.operands[1]) != Bank::kFrame;
    lies_at[result] = forwards ? step.operands[1] : hoist(step, program);
    removed[pc] = lies_at[result].has_value();
  }
  remove_steps(code, removed);
  for (Step& step : code.steps) step.change_registers(forwarded);
}

void fuse_sums(Code& code) {
  const std::vector<u32> writes = count_writes(code);
  std::vector<u32> reads(writes.size());
  for (const Step& step : code.steps) step.for_each_input([&](u32 reg) { ++reads[reg]; });
  std::vector<u32> written_before(writes.size());  // the step after its latest write so far
  std::vector<bool> removed(code.steps.size());
  for (const BasicBlock& block : basic_blocks(code)) {
    // The step that made a value for one use only, if its own sources still stand.
    const auto sole_maker = [&](Slot slot) -> std::optional<u32> {
      if (bank_of(slot) != Bank::kFrame) return std::nullopt;
      const u32 reg = plane_of(slot);
      if (writes[reg] != 1 || reads[reg] != 1 || written_before[reg] <= block.begin) return {};
      const u32 pc = written_before[reg] - 1;
      bool stands = only_computes(code.steps[pc]);
      code.steps[pc].for_each_input([&](u32 source) { stands &= written_before[source] <= pc; });
      return stands ? std::optional(pc) : std::nullopt;
    };
    for (u32 pc = block.begin; pc < block.end; ++pc) {
      Step& step = code.steps[pc];
      for (u32 which = 0; which < 2 && only_computes(step) && step.op.sources == 2; ++which) {
        const std::optional<u32> term = sole_maker(step.sources()[which]);
        if (term && fuse(code.steps[*term], step, which)) removed[*term] = true;
      }
      for (const Slot slot : step.destinations()) written_before[plane_of(slot)] = pc + 1;
    }
  }
  remove_steps(code, removed);
}

}  // namespace gridlock::isa
