#include "run/idle_read_search.h"

#include <algorithm>
#include <utility>

#include "check/races/read_follower.h"

namespace gridlock::run {
namespace {

std::vector<machine::Place> racing_reads(const Trial& trial) {
  std::vector<machine::Place> reads;
  for (const check::Race& race : trial.races) {
    for (const machine::Place& place : {race.first, race.second}) {
      const isa::Site& site = trial.run->site(place.site);
      // The rows of an ldmatrix go to other lanes than those that read them.
      if (site.is_plain_load() && site.matrix == isa::MatrixRows::kNone) reads.push_back(place);
    }
  }
  return reads;
}

}  // namespace

bool IdleReadSearch::examine(const Trial& trial, Loads& harmful,
                             const std::function<Trial(const Plan&)>& replay) {
  if (!trial.completed() || trial.outcome.ending != machine::Ending::kFinished) return false;
  const std::vector<machine::Place> reads = racing_reads(trial);
  std::vector<const isa::Site*> loads;
  std::vector<check::ReadFollower::Witness> witnesses;
  for (const machine::Place& read : reads) {
    const isa::Site& site = trial.run->site(read.site);
    if (loads.size() < check::ReadFollower::kMostLoads && !harmful.contains(site.instruction) &&
        !examined_.contains(site.instruction) && std::ranges::count(loads, &site) == 0) {
      loads.push_back(&site);
    }
    if (const auto load = std::ranges::find(loads, &site); load != loads.end())
      witnesses.push_back({static_cast<u32>(load - loads.begin()), read.block, read.thread});
  }
  if (loads.empty()) {
    // The trial left the idle reads out, so these are used.
    for (const machine::Place& read : reads) harmful.insert(trial.run->site(read.site).instruction);
    return false;
  }
  for (const isa::Site* const load : loads) examined_.insert(load->instruction);
  check::ReadFollower follower(loads, std::move(witnesses), idle_);
  constexpr u64 kLeastWork = 1 << 16;
  replay({.schedule = trial.schedule,
          .may_stand = false,
          .tracer = &follower,
          .work_limit = 4 * trial.outcome.work + kLeastWork});
  return true;
}

}  // namespace gridlock::run
