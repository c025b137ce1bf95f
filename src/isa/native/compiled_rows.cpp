#include "isa/native/compiled_rows.h"

#include <unordered_map>

#include "isa/native/assembler.h"
#include "isa/native/row_tracer.h"

namespace gridlock::isa {
namespace {

// Compiling an operation takes about as long as interpreting it this many times.
constexpr u64 kRunsPerCompilation = 512;
// With fewer, the test of a row's cursors would cost more than it saves.
constexpr u32 kLeastLoadsInRow = 3;
constexpr u32 kLeastLoadsPerCursor = 2;

struct TracedRow {
  u32 start;
  u32 length;
  std::vector<LoadingRow::Loads> cursors;
};

// Loading rows lie over the plain ones, which run when a cursor fails its test.
class RowFinder {
 public:
  RowFinder(const Program& program, const native::Formulas& formulas)
      : program_(program), starts_row_(program.ops.size() + 1) {
    std::unordered_map<Handler, const native::Formula*> by_handler;
    for (const native::Formula& formula : formulas) by_handler[formula.handler] = &formula;
    for (const Op& op : program.ops) {
      const auto known = by_handler.find(op.run);
      formulas_.push_back(op.control == Control::kNone && known != by_handler.end() ? known->second
                                                                                    : nullptr);
      if (op.control == Control::kBranch || op.control == Control::kLoop)
        starts_row_[target_of(op)] = true;
    }
    for (const bool loads : {true, false}) {
      for (u32 pc = 0; pc < program.ops.size();) pc = add_row(pc, loads);
    }
  }

  std::vector<TracedRow> rows;
  std::vector<native::Graph> graphs;  // beside them

 private:
  // Gives where the next may start.
  u32 add_row(u32 start, bool loads) {
    if (formulas_[start] == nullptr || (formulas_[start]->shared_words != 0) != loads)
      return start + 1;
    native::RowTracer tracer(program_);
    const auto adds = [&](u32 pc) {
      const native::Formula* const formula = pc < formulas_.size() ? formulas_[pc] : nullptr;
      return formula != nullptr && (pc == start || !starts_row_[pc]) &&
             (loads || formula->shared_words == 0) && tracer.add(program_.ops[pc], *formula);
    };
    u32 end = start;
    while (adds(end)) ++end;
    if (loads && (tracer.loads() < kLeastLoadsInRow ||
                  tracer.loads() < kLeastLoadsPerCursor * tracer.cursors().size()))
      return end;
    starts_row_[end] = true;
    rows.push_back({start, end - start, tracer.cursors()});
    graphs.push_back(tracer.graph());
    return end;
  }

  const Program& program_;
  std::vector<const native::Formula*> formulas_;  // by operation
  std::vector<bool> starts_row_;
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
  RowFinder found(program, formulas());
  native::MachineCode code = native::assemble(found.graphs, level);
  if (code.handlers.empty()) return;
  compiled_ = interpreted_;
  for (std::size_t index = 0; index < found.rows.size(); ++index) {
    auto& [start, length, cursors] = found.rows[index];
    if (cursors.empty()) {
      compiled_[start] = {reinterpret_cast<Handler>(code.handlers[index]), length};
      continue;
    }
    loading_rows_.push_back({reinterpret_cast<LoadingRow::Handler>(code.handlers[index]), length,
                             code.vector_lanes, std::move(cursors)});
    compiled_[start].length = 0;
    compiled_[start].loading_row = loading_rows_.size();
  }
  code_ = std::move(code.memory);
  published_.store(compiled_.data(), std::memory_order_release);
}

}  // namespace gridlock::isa
