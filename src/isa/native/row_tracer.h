// Turns the operations of one row into a graph.
#pragma once

#include <vector>

#include "isa/native/formula.h"
#include "isa/native/loading_row.h"
#include "isa/program.h"

namespace gridlock::isa::native {

class RowTracer final : Formula::Sources {
 public:
  explicit RowTracer(const Program& program) : program_(program) {}

  // False, with nothing added, if the row has to end before the operation.
  bool add(const Op& op, const Formula& formula);

  const Graph& graph() const { return graph_; }
  const std::vector<LoadingRow::Loads>& cursors() const { return cursors_; }
  u32 loads() const { return loads_; }

 private:
  bool add_load(const Op& op, u32 words);
  void write(Slot slot, Lanes value);

  Lanes plane(u32 source, u32 index) override;
  u32 immediate() const override { return op_->immediate; }

  const Program& program_;
  const Op* op_ = nullptr;
  Graph graph_;
  std::vector<Slot> written_;
  std::vector<LoadingRow::Loads> cursors_;
  u32 loads_ = 0;
};

}  // namespace gridlock::isa::native
