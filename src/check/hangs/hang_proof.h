// Proves a hang, and says who waits where.
//
// Lanes that spin alone go to sleep, and the scheduler sees for itself when nothing is awake. Spins
// with a barrier in them never sleep. They are proved once every one has gone round a few times,
// its whole block with it, while nothing changed anywhere.
// cycles.h proves loops whose state repeats only after several iterations.
#pragma once

#include <map>
#include <tuple>

#include "check/hangs/cycles.h"

namespace gridlock::check {

class HangProof final : public machine::HangJudge {
 public:
  machine::CycleFinder& cycle_finder() override { return cycles_; }
  void on_change() override { iterations_.clear(); }
  void on_repeated_iteration(const machine::Warp& warp, const machine::SpinLoop& spin) override;
  bool is_endless(const machine::Warp& warp, const machine::SpinLoop& spin) const override;
  machine::Hang describe(std::span<const machine::Block* const> resident) const override;

 private:
  Cycles cycles_;
  // How often some lanes have repeated themselves since anything changed.
  std::map<std::tuple<const machine::Warp*, const isa::Loop*, isa::LaneMask>, u32> iterations_;
};

}  // namespace gridlock::check
