#include "diagnose/advice.h"

namespace gridlock::diagnose {
namespace {

using check::Race;
using isa::Site;
using report::Cause;

std::pair<const Site&, const Site&> sites_of(const Symptom& symptom) {
  return {symptom.site(symptom.races[0].first), symptom.site(symptom.races[0].second)};
}

}  // namespace

bool is_in_cluster(const Race& race) {
  return race.distance == Race::Distance::kGrid &&
         race.subject.kind == machine::Subject::Kind::kShared;
}

bool mixes_atomic_and_plain(const Symptom& race) {
  const auto [one, other] = sites_of(race);
  return one.strong() != other.strong() &&
         (one.kind == Site::Kind::kAtomic || other.kind == Site::Kind::kAtomic);
}

bool clears_beside_atomics(const Symptom& race) {
  const auto [one, other] = sites_of(race);
  const Site &plain = one.strong() ? other : one, &atomic = one.strong() ? one : other;
  return mixes_atomic_and_plain(race) && plain.kind == Site::Kind::kStore &&
         !plain.facts->read_modify_write && !atomic.facts->polled;
}

bool mixes_sizes(const Symptom& race) {
  const auto [one, other] = sites_of(race);
  return one.strong() && other.strong() && one.element_size != other.element_size;
}

Advice advice_for(const Symptom& race, const Diagnosis& diagnosis) {
  const auto [first, second] = sites_of(race);
  if (diagnosis.refills_early) return Advice::kAddStage;
  if (mixes_sizes(race)) return Advice::kUseOneSize;
  const bool unordered = diagnosis.cause == Cause::kMissingWarpSync ||
                         diagnosis.cause == Cause::kMissingBarrier ||
                         diagnosis.cause == Cause::kNoSync;
  if (unordered && !diagnosis.lost_update && race.races[0].first.site == race.races[0].second.site)
    return Advice::kLetOneThreadWrite;
  if (unordered && diagnosis.cause != Cause::kNoSync && race.key.one == race.key.other &&
      first.kind != second.kind)
    return Advice::kSplitTheStatement;
  if (diagnosis.cause != Cause::kNoSync) return Advice::kSupplyWhatIsMissing;
  if (diagnosis.lost_update) {
    return first.facts->read_modify_write && second.facts->read_modify_write
               ? Advice::kUpdateAtomically
               : Advice::kTestAndWriteAtomically;
  }
  if (is_in_cluster(race.races[0])) return Advice::kSyncTheCluster;
  if (!mixes_atomic_and_plain(race)) return Advice::kSplitTheKernel;
  if (clears_beside_atomics(race)) return Advice::kInitializeBeforeLaunch;
  return (first.strong() ? second : first).kind == Site::Kind::kLoad ? Advice::kUseTheAtomicsResult
                                                                     : Advice::kStoreAtomically;
}

}  // namespace gridlock::diagnose
