#include "isa/analysis/calls.h"

#include <algorithm>
#include <set>

namespace gridlock::isa {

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
  std::set<const ptx::Function*> swappers;
  for (bool grew = true; grew;) {
    grew = false;
    auto routine = program.routines.begin();
    for (u32 pc = 0; pc < program.ops.size(); ++pc) {
      if (routine + 1 != program.routines.end() && routine[1].entry == pc) ++routine;
      const Op& op = program.ops[pc];
      const bool swaps = op.control == Control::kCall
                             ? swappers.contains(program.calls[op.immediate].callee)
                             : op.opcode == Opcode::kAtom && op.flow == Flow::kOwn &&
                                   program.sites[op.site].atomic_op == AtomicOp::kCas;
      grew |= swaps && swappers.insert(routine->function).second;
    }
  }
  for (const Call& call : program.calls) {
    if (!swappers.contains(call.callee)) continue;
    for (const u32 site : call.loads_of_arguments) program.facts[site].seeds_cas = true;
  }
}

}  // namespace gridlock::isa
