// Replays that ask whether a change removes a symptom.
#pragma once

#include <set>
#include <vector>

#include "diagnose/symptom.h"

namespace gridlock::diagnose {

class Experiments {
 public:
  static constexpr unsigned kMaxReplays = 200;
  static constexpr unsigned kSeeds = 3;

  // `known` is all that the unchanged launch showed, and `outcome` how it ended. So many
  // earlier launches have run `out_of_budget`, and each halves what a long one gets.
  Experiments(Runner& runner, const FindSuppressions& suppressions,
              const std::vector<Symptom>& known, const machine::Outcome& outcome,
              unsigned out_of_budget);

  // Without replays nothing is shown: every question below gets the answer no.
  bool can_replay() const { return runner_.can_replay(); }

  // The symptom is gone with each of the seeds.
  bool removes(const Symptom& symptom, const Plan& plan, unsigned seeds = kSeeds);
  // And the change does no harm.
  bool fixes(const Symptom& symptom, const isa::Amendments& amendments, unsigned seeds = kSeeds);
  // No other symptom appears, and all threads reach the barriers that it adds.
  bool is_harmless(const Symptom& symptom, const isa::Amendments& amendments);
  // More than one thread updates the bytes of the symptom's first race.
  bool has_several_writers(const Symptom& symptom);
  // A write of the race gives a value to the very bytes that an uninitialized read lacked.
  bool initializes(const Symptom& race, const Symptom& read);

  // The watch stops a replay.
  bool is_answered_by(machine::Observer& watch, Plan plan);

  const std::vector<Symptom>& known() const { return known_; }
  bool ran_out() const { return ran_out_; }
  bool replayed() const { return replays_ != 0; }

 private:
  using Keys = std::set<Symptom::Key>;
  struct Shown {
    Keys all;
    Keys independent;  // those that no other symptom of the replay could have caused
    bool has_hung = false;
  };
  struct Result {
    machine::Schedule schedule;
    isa::Amendments amendments;
    std::uint64_t limit;
    std::optional<Shown> shown;  // none if it could not be run, or threads diverged
  };

  bool take_replay();
  // A `limit` cuts it short, and it then shows only what has come by then.
  std::optional<Shown> replay(Plan plan, unsigned round,
                              std::uint64_t limit = machine::kNoWorkLimit);
  bool comes_again_soon(const Symptom& symptom, const Plan& plan);
  Trial attempt(Plan plan);
  bool is_rare(const Symptom& symptom);
  bool holds(const Symptom& symptom, const Plan& plan, unsigned seeds, bool gains_none);

  Runner& runner_;
  const FindSuppressions& suppressions_;
  const std::vector<Symptom>& known_;
  Keys known_keys_;
  std::set<const ptx::Instruction*> racing_;
  std::vector<Result> results_;
  bool is_cheap_;
  bool replays_whole_;        // else a replay ends soon after the symptoms are due
  std::uint64_t work_limit_;  // of one replay
  std::uint64_t work_left_;
  std::uint64_t whole_work_;  // of a replay that takes the launch's own path
  std::uint64_t weight_;      // the effort of one unit of work
  std::uint64_t idle_turns_;
  unsigned replays_ = 0;
  bool ran_out_ = false;
};

}  // namespace gridlock::diagnose
