// Remembers which cp.async a warp has been found to follow. A tile is written by few of them and
// read thousands of times, and each answer is a search.
#pragma once

#include <array>
#include <utility>

#include "check/races/race_rules.h"

namespace gridlock::check {

class EndedCopies {
 public:
  explicit EndedCopies(RaceRules& rules) : rules_(rules) {}
  void clear() {
    if (std::exchange(is_used_, false)) known_ = {};
  }

  // Whether all lanes' copies of that instruction end before the lane's access. False in doubt.
  bool precede(Record copy, const Access& access, const WarpView& view, u32 lane) {
    const Fact fact{copy.in_lane(0), view.block, view.warp, view.acquired_by(lane)};
    Fact& slot = known_[(fact.copy.bits() + view.warp) * 0x9E3779B97F4A7C15 >> (64 - kBits)];
    if (slot == fact) return true;
    const isa::Site& site = rules_.site_of(copy);
    if (site.async != Async::kGroup || view.lane_syncs != nullptr ||
        rules_.async_hazard(copy, isa::kAllLanes, {*access.site, view, lane, access.owner, 0})) {
      return false;
    }
    slot = fact;
    return is_used_ = true;
  }

 private:
  static constexpr u32 kBits = 10;

  // What a warp knows only grows, so this stays true.
  struct Fact {
    Record copy;
    u32 block;
    u32 warp;
    VectorClock acquired;
    bool operator==(const Fact&) const = default;
  };

  RaceRules& rules_;
  std::array<Fact, 1 << kBits> known_{};
  bool is_used_ = false;
};

}  // namespace gridlock::check
