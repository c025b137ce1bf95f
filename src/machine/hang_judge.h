// The interface of the check that proves and describes a hang. It hears nothing until every warp
// that can run only polls, and no sleeper or unstarted block could change that.
#pragma once

#include <span>

#include "machine/block.h"
#include "machine/outcome.h"

namespace gridlock::machine {

class HangJudge {
 public:
  virtual ~HangJudge() = default;

  virtual void on_change() = 0;  // some warp did more than repeat itself
  virtual void on_repeated_iteration(const Warp& warp, const SpinLoop& spin) = 0;
  // Whether these lanes are sure to go round for ever, if all others are.
  virtual bool is_endless(const Warp& warp, const SpinLoop& spin) const = 0;
  // Who waits where in these blocks, and for what.
  virtual Hang describe(std::span<const Block* const> resident) const = 0;
};

}  // namespace gridlock::machine
