// Follows the values of some loads through registers, to learn which lanes' reads are idle. A value
// is used once it reaches a store, an address, a branch, a call or a barrier. A branch around
// nothing but arithmetic, as in logf, only selects. In doubt a value is used.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "check/races/idle_reads.h"
#include "machine/execution.h"

namespace gridlock::check {

class ReadFollower final : public machine::Observer, public machine::ValueTracker {
 public:
  static constexpr std::size_t kMostLoads = 32;

  // The thread whose read showed a race.
  struct Witness {
    u32 load;  // its place among those that are followed
    u32 block;
    u32 thread;
  };

  // A block's idle reads are added when it ends. The run stops once all witnesses have used what
  // they read, since every race then stands.
  ReadFollower(std::vector<const isa::Site*> loads, std::vector<Witness> witnesses, IdleReads& idle)
      : loads_(std::move(loads)), witnesses_(std::move(witnesses)), idle_(idle) {}

  bool watches_loads() const override { return false; }
  bool watches_writes() const override { return false; }
  ValueTracker* value_tracker() override { return this; }
  bool follows_every_block() const override { return true; }
  void on_block_start(const machine::Block& block) override;
  void on_block_end(const machine::Block& block) override;

  void before_guard(machine::Execution& x, const isa::Op& op) override;
  void before_operation(machine::Execution& x, const isa::Op& op) override;
  void after_joint_operation(machine::Execution& x, const isa::Op& op) override;

 private:
  // A value may come from any of these loads, in any of these lanes.
  struct Origin {
    u32 loads = 0;
    isa::LaneMask lanes = 0;

    void operator|=(Origin other) {
      loads |= other.loads;
      lanes |= other.lanes;
    }
  };
  using Origins = std::array<Origin, isa::kWarpSize>;
  struct WarpState {
    std::vector<Origins> planes;
    std::map<const isa::Op*, Origins> selected_by;  // for arithmetic under a guard or a branch
    std::array<isa::LaneMask, kMostLoads> read{};
    std::array<isa::LaneMask, kMostLoads> used{};

    void use(const Origins& origins, isa::LaneMask lanes);
  };

  WarpState& state_of(const machine::Execution& x) { return blocks_[x.block->slot][x.warp->index]; }
  Origins origins_of(const machine::Execution& x, const isa::Op& op, u32 begin, u32 end);
  Origins origins_of_result(const machine::Execution& x, const isa::Op& op);

  std::vector<const isa::Site*> loads_;
  std::vector<Witness> witnesses_;              // that are not known to use their values
  std::vector<std::vector<WarpState>> blocks_;  // by slot
  IdleReads& idle_;
};

}  // namespace gridlock::check
