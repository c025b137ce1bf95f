// Finds barriers that not all threads reach alike.
//
// A warp split over an aligned barrier is undefined. Whole warps that meet it from different lines,
// or skip it and keep working, get through on today's GPUs. Threads that return early and store
// nothing after the barrier's place in the code are fine, except in OpenCL, and unless they
// met that barrier in one round of a loop and miss it in a later one, with no `return`.
//
// It misses threads that skip a barrier within the same device function call as those that wait.
#pragma once

#include <map>
#include <vector>

#include "machine/observer.h"
#include "machine/outcome.h"
#include "report/sources.h"

namespace gridlock::check {

class BarrierCheck final : public machine::Observer {
 public:
  void begin();
  const machine::Faults& faults() const { return faults_; }

  bool watches_accesses() const override { return false; }
  void on_block_start(const machine::Block& block) override;
  void on_exit(const machine::Warp& warp, isa::LaneMask lanes) override;
  void on_barrier(const machine::Block& block, const machine::Barrier& barrier,
                  bool whole) override;

 private:
  struct Exit {
    const machine::Warp* warp;
    isa::LaneMask lanes;
  };

  // The first time that a barrier of the source opened.
  struct Opening {
    ptx::LocationId location;
    std::size_t exits_before;
  };
  struct History {
    std::vector<Exit> exits;
    std::vector<Opening> openings;
  };

  void check_lines(const machine::Block& block, const machine::Barrier& barrier);
  void check_exits(const machine::Block& block, const machine::Barrier& barrier);
  bool lies_after(const isa::Program& program, u32 store, u32 barrier);
  bool left_its_loop(const machine::Block& block, std::size_t exit, u32 barrier);
  bool may_return_early(const isa::Site& site, bool only_before_it) const;

  machine::Faults faults_;
  std::vector<History> blocks_;  // by slot
  std::map<std::pair<const isa::Op*, u32>, bool> lies_after_;
  std::map<const isa::Site*, bool> has_return_;
  report::Sources sources_;
};

}  // namespace gridlock::check
