#include "isa/native/compiled_rows.h"

#include <unordered_map>

#include "isa/native/assembler.h"
#include "isa/native/formula.h"
#include "isa/program.h"

namespace gridlock::isa {
namespace {

using native::Graph;

// Compiling an operation takes about as long as interpreting it this many times.
constexpr u64 kRunsPerCompilation = 512;
// In a longer row, the CPU could not overlap the work on one vector with that on the next.
constexpr std::size_t kMostRowNodes = 100;

Slot plane_after(Slot first, u32 planes) {
  return slot_at(bank_of(first), plane_of(first) + planes);
}

class RowTracer final : native::Formula::Sources {
 public:
  explicit RowTracer(const Program& program) : program_(program) {}

  void add(const Op& op, const native::Formula& formula, Graph& graph) {
    op_ = &op;
    graph_ = &graph;
    const std::vector<native::Lanes> result = formula.compute(*this);
    for (u32 i = 0; i < result.size(); ++i) graph.write(plane_after(op[0], i), result[i]);
    for (u32 operand = 0; operand < op.destinations + op.sources; ++operand) {
      for (u32 i = 0; i < program_.planes_ending_at(op, operand); ++i)
        graph.discard(plane_after(op[operand], i));
    }
  }

 private:
  native::Lanes plane(u32 source, u32 index) override {
    const Slot slot = plane_after((*op_)[1 + source], index);
    if (bank_of(slot) != Bank::kLaunch) return graph_->read(slot);
    const Constant& constant = program_.constants[plane_of(slot)];
    return constant.kind == Constant::Kind::kLiteral ? graph_->constant(constant.value)
                                                     : graph_->read(slot);
  }
  u32 immediate() const override { return op_->immediate; }

  const Program& program_;
  const Op* op_ = nullptr;
  Graph* graph_ = nullptr;
};

}  // namespace

void CompiledRows::begin(const std::vector<Op>& ops) {
  for (const Op& op : ops) interpreted_.push_back({op.run, op.control == Control::kNone ? 1U : 0U});
  published_ = interpreted_.data();
}

void CompiledRows::add_work(const Program& program, u64 work, Formulas formulas) {
  if (is_taken_.load(std::memory_order_relaxed)) return;
  const u64 all = work_ += work;
  if (all >= kRunsPerCompilation * program.ops.size())
    compile(program, formulas, best_vector_level());
}

void CompiledRows::compile(const Program& program, Formulas formulas, VectorLevel level) {
  if (is_taken_.exchange(true)) return;
  std::unordered_map<Handler, const native::Formula*> by_handler;
  for (const native::Formula& formula : formulas()) by_handler[formula.handler] = &formula;
  std::vector<bool> is_target(program.ops.size());
  for (const Op& op : program.ops) {
    if (op.control == Control::kBranch || op.control == Control::kLoop)
      is_target[target_of(op)] = true;
  }

  compiled_ = interpreted_;
  RowTracer tracer(program);
  std::vector<Graph> graphs;
  std::vector<u32> starts;  // beside them
  for (u32 pc = 0; pc < program.ops.size(); ++pc) {
    const Op& op = program.ops[pc];
    const auto known = by_handler.find(op.run);
    if (op.control != Control::kNone || known == by_handler.end()) continue;
    if (!starts.empty() && starts.back() + compiled_[starts.back()].length == pc &&
        !is_target[pc] && graphs.back().nodes().size() < kMostRowNodes) {
      ++compiled_[starts.back()].length;
    } else {
      starts.push_back(pc);
      graphs.emplace_back();
    }
    tracer.add(op, *known->second, graphs.back());
  }
  native::MachineCode code = native::assemble(graphs, level);
  if (code.handlers.empty()) return;
  for (std::size_t row = 0; row < starts.size(); ++row)
    compiled_[starts[row]].run = code.handlers[row];
  code_ = std::move(code.memory);
  published_.store(compiled_.data(), std::memory_order_release);
}

}  // namespace gridlock::isa
