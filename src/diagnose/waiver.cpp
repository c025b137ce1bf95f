#include "diagnose/waiver.h"

#include <algorithm>

namespace gridlock::diagnose {
namespace {

// In work: what is checked in full in any case.
constexpr u64 kCheckedStart = u64{1} << 18;

bool is_everywhere(const check::Race& race) {
  return race.subject.kind == machine::Subject::Kind::kShared && race.subject.array < 64 &&
         race.kind != check::Race::Kind::kVolatile && race.count >= check::Race::kMostCounted;
}

}  // namespace

bool is_worth_a_waiver(const Trial& so_far) {
  const u64 work = so_far.outcome.work;
  return work >= kCheckedStart && so_far.run->grids().size() == 1 &&
         work / (u64{so_far.running_block} + 1) * so_far.run->blocks() >= kLongLaunch &&
         std::ranges::any_of(so_far.races, is_everywhere);
}

u64 waive_arrays(std::vector<Symptom>& symptoms) {
  u64 arrays = 0;
  for (Symptom& symptom : symptoms) {
    for (const check::Race& race : symptom.races) {
      if (!is_everywhere(race) || !symptom.key.suppressions.empty()) continue;
      symptom.ends_checks = true;
      arrays |= u64{1} << race.subject.array;
    }
  }
  return arrays;
}

}  // namespace gridlock::diagnose
