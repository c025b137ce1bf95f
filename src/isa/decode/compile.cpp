#include "isa/decode/compile.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/unsupported.h"
#include "isa/analysis/calls.h"
#include "isa/analysis/early_returns.h"
#include "isa/analysis/local_arrays.h"
#include "isa/analysis/product_registers.h"
#include "isa/decode/lowering.h"
#include "isa/decode/unwritten.h"

namespace gridlock::isa {
namespace {

constexpr u32 kMaxFramePlanes = 1U << 16;

// Appends a function, and notes where each operation's operands start.
void append(Program& program, const Code& code, std::vector<std::size_t>& first_operands) {
  const auto entry = static_cast<u32>(program.ops.size());
  const u64 first_loop = program.loops.size();
  for (const Step& step : code.steps) {
    Op& op = program.ops.emplace_back(step.op);
    if (step.jumps()) op.immediate += (first_loop << 32) + entry + step.target;
    first_operands.push_back(program.operands.size());
    program.operands.insert(program.operands.end(), step.operands.begin(), step.operands.end());
    program.operand_types.insert(program.operand_types.end(), step.types.begin(), step.types.end());
    program.ending_planes.insert(program.ending_planes.end(), step.ending_planes.begin(),
                                 step.ending_planes.end());
  }
  for (Loop loop : code.loops) {
    loop.begin += entry;
    loop.end += entry;
    program.loops.push_back(std::move(loop));
  }
}

// Warps switch before a strong access so that they can see each other's order. Where nothing looks,
// as in a histogram, a turn may as well go on.
void skip_needless_switches(Program& program) {
  const auto may_see_order = [&](const Op& op) {
    return op.control == Control::kStrong && !program.sites[op.site].commutes();
  };
  if (std::ranges::any_of(program.ops, may_see_order)) return;
  for (Op& op : program.ops) {
    if (op.control == Control::kStrong)
      op.control = op.guarded ? Control::kGuarded : Control::kNone;
  }
}

}  // namespace

std::shared_ptr<const Program> compile(const Kernel& kernel, const Amendments& amendments) {
  auto program = std::make_shared<Program>();
  ProgramBuilder builder(kernel, *program);
  const Symbol& entry =
      *std::ranges::find(builder.linked().symbols, kernel.declaration, &Symbol::function);
  builder.need(entry);
  std::vector<std::size_t> first_operands;
  for (std::size_t next = 0; next < builder.needed().size(); ++next) {
    const Symbol& function = *builder.needed()[next];
    Routine routine{function.function, function.address, static_cast<u32>(program->ops.size())};
    Lowering lowering(builder, function, routine);
    Code& code = lowering.lower_body();
    apply_changes(lowering, amendments);
    if (program->has_products) probe_product_registers(lowering);
    hoist_invariants(code, *program);
    fuse_sums(code);
    flag_unwritten_registers(lowering);
    lay_out(code);
    find_site_facts(code, *program);
    bound_local_arrays(code, lowering, *program);
    find_steering(code);
    assign_planes(code, routine);
    program->has_local_variables |= routine.variable_bytes != 0;
    if (routine.frame_planes > kMaxFramePlanes) {
      throw Unsupported(fmt::format("{} needs more than the limit of {} registers at once",
                                    function.function->name, kMaxFramePlanes));
    }
    append(*program, code, first_operands);
    program->routines.push_back(std::move(routine));
  }
  for (std::size_t pc = 0; pc < program->ops.size(); ++pc) {
    program->ops[pc].operands = program->operands.data() + first_operands[pc];
  }
  for (std::size_t site = 0; site < program->sites.size(); ++site) {
    program->sites[site].facts = &program->facts[site];
  }
  resolve_polls_in_calls(*program, &entry.part->body(*entry.function));
  find_cas_seeds_in_calls(*program);
  program->stack_is_unbounded = may_recurse(*program);
  skip_needless_switches(*program);
  find_early_returns(*program, builder.linked().sources);
  for (Site& site : program->sites) {
    strengthen(site, amendments);
    program->sets_bits |= site.atomic_op == AtomicOp::kOr;
    program->clears_bits |= site.atomic_op == AtomicOp::kAnd;
    program->releases |= site.releases();
    program->acquires |= site.acquires();
    program->acquires_narrowly |= site.acquires() && site.scope < Scope::kGpu;
    program->acquires_by_reading |= site.acquires() && site.reads_strongly();
    program->fences_sequentially |= site.sequential;
    program->is_asynchronous |= site.async != Async::kNone || site.kind == Site::Kind::kArrive ||
                                site.kind == Site::Kind::kWait;
    program->meets |= site.kind == Site::Kind::kBarrier || site.kind == Site::Kind::kWarpSync ||
                      site.kind == Site::Kind::kArrive;
  }
  program->compiled_rows.begin(program->ops);
  return program;
}

}  // namespace gridlock::isa
