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

// The loads that one replay follows, and the racing reads that it waits to see used.
struct Batch {
  std::vector<const isa::Site*> loads;
  std::vector<check::ReadFollower::Witness> witnesses;

  // False if it is full.
  bool add(const isa::Site& load, const machine::Place& read) {
    const auto index = static_cast<u32>(std::ranges::find(loads, &load) - loads.begin());
    if (index == check::ReadFollower::kMostLoads) return false;
    if (index == loads.size()) loads.push_back(&load);
    witnesses.push_back({index, read.block, read.thread});
    return true;
  }

  // True if each witness was used.
  bool follow(const Trial& trial, check::IdleReads& idle,
              const IdleReadSearch::Replay& replay) const {
    constexpr u64 kLeastWork = 1 << 16;
    check::ReadFollower follower(loads, witnesses, idle);
    return replay({.schedule = trial.schedule,
                   .may_stand = false,
                   .tracer = &follower,
                   .work_limit = 4 * trial.outcome.work + kLeastWork})
               .status == Trial::Status::kAnswered;
  }
};

}  // namespace

bool IdleReadSearch::examine(Trial& trial, Loads& harmful, const Replay& replay) {
  if (!trial.completed() || trial.outcome.ending != machine::Ending::kFinished) return false;
  const std::vector<machine::Place> reads = racing_reads(trial);
  for (const std::size_t known = idle_.size(); idle_.size() == known; trial.is_undone = true) {
    Batch batch;
    for (const machine::Place& read : reads) {
      const isa::Site& site = trial.run->site(read.site);
      if (!harmful.contains(site.instruction) && !examined_.contains(site.instruction))
        batch.add(site, read);
    }
    if (batch.loads.empty()) {
      // The trial left the idle reads out, so these are used.
      for (const machine::Place& read : reads)
        harmful.insert(trial.run->site(read.site).instruction);
      return false;
    }
    for (const isa::Site* const load : batch.loads) examined_.insert(load->instruction);
    batch.follow(trial, idle_, replay);
  }
  return true;
}

bool IdleReadSearch::are_all_used(const Trial& trial, const Replay& replay) {
  Batch batch;
  for (const machine::Place& read : racing_reads(trial)) {
    if (!batch.add(trial.run->site(read.site), read)) return false;
  }
  check::IdleReads ignored;
  return batch.loads.empty() || batch.follow(trial, ignored, replay);
}

}  // namespace gridlock::run
