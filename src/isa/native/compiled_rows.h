// Once a program has run for long, each of its rows of plain arithmetic is compiled to one handler.
// Such a handler leaves every live register as the row's own would, so no result depends on when
// that happens.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "isa/native/loading_row.h"
#include "isa/op.h"

namespace gridlock::isa {

struct Program;

namespace native {
struct Formula;
}  // namespace native

// What runs from one operation on: its own handler, or that of the row which it starts.
struct Stride {
  Handler run;
  u32 length;           // in operations; 0 where the scheduler must look, or a loading row starts
  u32 loading_row = 0;  // its number, from 1
};

class CompiledRows {
 public:
  using Formulas = const std::vector<native::Formula>& (*)();

  // Each operation is a row of its own at first.
  void begin(const std::vector<Op>& ops);
  // Beside the operations.
  const Stride* strides() const { return published_.load(std::memory_order_acquire); }
  const LoadingRow& loading_row(const Stride& stride) const {
    return loading_rows_[stride.loading_row - 1];
  }

  // Any thread may call these two.
  void add_work(const Program& program, u64 work, Formulas formulas);
  void compile(const Program& program, Formulas formulas, VectorLevel level);

 private:
  std::atomic<const Stride*> published_ = nullptr;
  std::atomic<u64> work_ = 0;
  std::atomic<bool> is_taken_ = false;
  std::vector<Stride> interpreted_;
  std::vector<Stride> compiled_;
  std::vector<LoadingRow> loading_rows_;
  std::shared_ptr<const void> code_;
};

}  // namespace gridlock::isa
