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

  // Whether the copy ends before the lane's access. False in doubt.
  bool precede(Record copy, const Access& access, const WarpView& view, u32 lane) {
    const Fact fact{copy.in_lane(0), view.block, view.warp, view.acquired_by(lane)};
    auto& [known, lanes] =
        known_[(fact.copy.bits() + view.warp) * 0x9E3779B97F4A7C15 >> (64 - kBits)];
    if (known == fact && isa::has_lane(lanes, copy.lane())) return true;
    if (rules_.site_of(copy).async != Async::kGroup || view.lane_syncs != nullptr) return false;
    const auto have_ended = [&](LaneMask some) {
      return !rules_.async_hazard(copy, some, {*access.site, view, lane, access.owner, 0});
    };
    // Mostly all lanes copy and wait. What a thread knows of its own copy holds for no other.
    const bool is_own = copy.warp() == view.warp && copy.lane() == lane;
    const LaneMask ended = have_ended(isa::kAllLanes) ? isa::kAllLanes
                           : !is_own && have_ended(isa::lane_bit(copy.lane()))
                               ? isa::lane_bit(copy.lane())
                               : 0;
    if (ended == 0) return false;
    lanes = (known == fact ? lanes : 0) | ended;
    known = fact;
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
  std::array<std::pair<Fact, LaneMask>, 1 << kBits> known_{};  // with the lanes that copied
  bool is_used_ = false;
};

}  // namespace gridlock::check
