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

  // `known` is all that the unchanged launch showed, and `outcome` how it ended.
  Experiments(Runner& runner, const std::vector<Symptom>& known, const machine::Outcome& outcome);

  // The symptom is gone with each of the seeds.
  bool removes(const Symptom& symptom, const Plan& plan, unsigned seeds = kSeeds);
  // And the change does no harm.
  bool fixes(const Symptom& symptom, const isa::Amendments& amendments, unsigned seeds = kSeeds);
  // No other symptom appears, and all threads reach the barriers that it adds.
  bool is_harmless(const Symptom& symptom, const isa::Amendments& amendments);
  // More than one thread updates the bytes of the symptom's first race.
  bool has_several_writers(const Symptom& symptom);

  const std::vector<Symptom>& known() const { return known_; }
  bool ran_out() const { return ran_out_; }
  bool replayed() const { return replayed_; }

 private:
  using Keys = std::set<Symptom::Key>;
  struct Result {
    machine::Schedule schedule;
    isa::Amendments amendments;
    std::optional<Keys> keys;  // none if it could not be run, or threads diverged
  };

  std::optional<Keys> replay(Plan plan, unsigned round);
  bool holds(const Symptom& symptom, const Plan& plan, unsigned seeds, bool gains_none);

  Runner& runner_;
  const std::vector<Symptom>& known_;
  Keys known_keys_;
  std::set<const ptx::Instruction*> racing_;
  std::vector<Result> results_;
  std::uint64_t turns_left_;
  std::uint64_t idle_turns_;
  bool ran_out_ = false;
  bool replayed_ = false;
};

}  // namespace gridlock::diagnose
