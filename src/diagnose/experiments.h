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

  // `known` is all that the unchanged launch showed, in `turns`.
  Experiments(Runner& runner, const std::vector<Symptom>& known, std::uint64_t turns);

  // The symptom is gone with each of the seeds.
  bool removes(const Symptom& symptom, const Plan& plan, unsigned seeds = kSeeds);
  // And no other appears.
  bool fixes(const Symptom& symptom, const machine::Amendments& amendments,
             unsigned seeds = kSeeds);

  bool ran_out() const { return ran_out_; }
  bool replayed() const { return !results_.empty(); }

 private:
  using Keys = std::set<Symptom::Key>;
  struct Result {
    machine::Schedule schedule;
    machine::Amendments amendments;
    std::optional<Keys> keys;  // none if it could not be run
  };

  std::optional<Keys> replay(Plan plan, unsigned round);
  bool holds(const Symptom& symptom, const Plan& plan, unsigned seeds, bool gains_none);

  Runner& runner_;
  Keys known_;
  std::vector<Result> results_;
  std::uint64_t turns_left_;
  bool ran_out_ = false;
};

}  // namespace gridlock::diagnose
