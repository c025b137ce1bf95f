#include "isa/analysis/calls.h"

#include <algorithm>
#include <set>

namespace gridlock::isa {
namespace {

struct Function {
  const ptx::Function* declaration;
  std::set<const ptx::Function*> callees{};  // null for a call through a pointer
  bool swaps = false;                        // it has a cas
};

std::vector<Function> functions_of(const Program& program) {
  std::vector<Function> functions;
  for (u32 pc = 0; pc < program.ops.size(); ++pc) {
    if (functions.size() < program.routines.size() &&
        program.routines[functions.size()].entry == pc) {
      functions.push_back({program.routines[functions.size()].function});
    }
    const Op& op = program.ops[pc];
    if (op.control == Control::kCall)
      functions.back().callees.insert(program.calls[op.immediate].callee);
    functions.back().swaps |= op.opcode == Opcode::kAtom && op.flow == Flow::kOwn &&
                              program.sites[op.site].atomic_op == AtomicOp::kCas;
  }
  return functions;
}

}  // namespace

void resolve_polls_in_calls(Program& program, const ptx::Body* kernel) {
  const auto is_indirect = [&](const Loop& loop) {
    return loop.polls && !program.facts[loop.site].polled;
  };
  if (std::ranges::none_of(program.loops, is_indirect)) return;
  bool any = false;
  for (std::size_t index = 0; index < program.sites.size(); ++index) {
    const Site& site = program.sites[index];
    if (site.body == kernel || (!site.reads_strongly() && site.kind != Site::Kind::kClock))
      continue;
    any = program.facts[index].polled = true;
  }
  for (Loop& loop : program.loops) {
    if (is_indirect(loop)) loop.polls = any;
  }
}

void find_cas_seeds_in_calls(Program& program) {
  if (program.routines.size() == 1) return;
  const std::vector<Function> functions = functions_of(program);
  std::set<const ptx::Function*> swappers;
  for (bool grew = true; grew;) {
    grew = false;
    for (const Function& function : functions) {
      const bool calls_one = std::ranges::any_of(
          function.callees, [&](auto* callee) { return swappers.contains(callee); });
      grew |= (function.swaps || calls_one) && swappers.insert(function.declaration).second;
    }
  }
  for (const Call& call : program.calls) {
    if (!swappers.contains(call.callee)) continue;
    for (const u32 site : call.loads_of_arguments) program.facts[site].seeds_cas = true;
  }
}

bool may_recurse(const Program& program) {
  const std::vector<Function> functions = functions_of(program);
  std::set<const ptx::Function*> bounded;
  for (bool grew = true; grew;) {
    grew = false;
    for (const Function& function : functions) {
      grew |= std::ranges::includes(bounded, function.callees) &&
              bounded.insert(function.declaration).second;
    }
  }
  return !bounded.contains(functions[0].declaration);
}

}  // namespace gridlock::isa
