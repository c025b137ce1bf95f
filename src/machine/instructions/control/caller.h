#pragma once

#include "machine/instructions/control/format.h"
#include "machine/port/port.h"

namespace gridlock::machine {

// One lane's side of a call of a built-in function.
class Caller {
 public:
  Caller(Execution& x, const Op& op, u32 lane) : x_(x), op_(op), lane_(lane) {}

  u64 argument(u32 index) const {
    const LocalRange range = call().arguments[index];
    const u32 word = (x_.local_base() + range.offset) / 4;
    const u64 high = range.size > 4 ? x_.warp->local[word + 1][lane_] : 0;
    return high << 32 | x_.warp->local[word][lane_];
  }

  Dim3 extent(u32 index) const {
    const LocalRange range = call().arguments[index];
    Dim3 extent{};
    for (u32 axis = 0; axis < std::min(range.size / 4, 3U); ++axis)
      extent[axis] = x_.warp->local[(x_.local_base() + range.offset) / 4 + axis][lane_];
    return extent;
  }

  void give(u64 result) const {
    for (const LocalRange range : call().results) {
      for (u32 i = 0; i < std::min(range.size / 4, 2U); ++i) {
        x_.warp->local[(x_.local_base() + range.offset) / 4 + i][lane_] = result >> 32 * i;
      }
    }
  }

  ReadByte reader() const {
    return [this](u64 address) { return port::load_byte(x_, op_.immediate >> 32, lane_, address); };
  }

 private:
  const Call& call() const { return x_.program->calls[static_cast<u32>(op_.immediate)]; }

  Execution& x_;
  const Op& op_;
  u32 lane_;
};

}  // namespace gridlock::machine
