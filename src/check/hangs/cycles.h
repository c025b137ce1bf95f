// Finds lanes whose state repeats after any number of iterations, as when they probe a full hash
// table or their counter wraps, by Brent's method: it keeps one earlier state of each group of
// lanes, and renews it after twice as many iterations each time.
//
// A state is the loop and its steering registers. If memory steers the loop too, the state also
// holds a digest of what plain stores have changed, and a cycle counts only while nothing else
// changes memory. It misses cycles too long to run, such as a 32-bit counter's.
#pragma once

#include <map>
#include <vector>

#include "machine/hang_judge.h"

namespace gridlock::check {

class Cycles final : public machine::CycleFinder {
 public:
  void begin_search() override { warps_.clear(); }
  void on_iteration(const machine::Warp& warp, const machine::Group& group,
                    const isa::Loop& loop) override;
  void on_return(const machine::Warp& warp, const machine::Group& group) override;
  void on_plain_write(const std::byte* at, std::byte value) override;
  void on_memory_change() override { ++changes_; }
  Verdict verdict(std::span<const machine::Block* const> resident, bool lockstep) override;

  // The loop in which some of the lanes were found to cycle, or null.
  const isa::Loop* loop_of(const machine::Warp& warp, isa::LaneMask lanes) const;

 private:
  struct Anchor {
    u32 block = 0;
    isa::LaneMask lanes = 0;
    std::size_t depth = 0;
    const isa::Loop* loop = nullptr;
    std::vector<isa::Plane> state{};
    u64 changes = 0;      // of memory, when it was taken
    u64 digest = 0;       // likewise
    u64 iterations = 0;   // since then
    u64 patience = 1;     // the iterations after which it is renewed
    u64 returns = 0;      // to that very state
    u64 last_return = 0;  // in iterations
  };

  bool is_cycle(const Anchor& anchor) const;

  std::map<const machine::Warp*, std::vector<Anchor>> warps_;
  u64 changes_ = 0;
  u64 digest_ = 0;
};

}  // namespace gridlock::check
