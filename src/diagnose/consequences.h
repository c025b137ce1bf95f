// Tells causes from what follows from them. A symptom follows from another if the other's fix
// removes it too. It then becomes a note, and a warning that has led to an error becomes an error.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "diagnose/barrier_remedies.h"
#include "diagnose/defect.h"

namespace gridlock::diagnose {

// It remembers what replays showed, for the launches that show the same again.
class Consequences {
 public:
  // Comes before the diagnosis of races, and so spares that of those which follow from a barrier.
  void fold_into_barriers(std::vector<Defect>& defects, Experiments& experiments);
  // These two come after it.
  void promote_warnings(std::vector<Defect>& defects, Experiments& experiments);
  void fold_into_races(std::vector<Defect>& defects, Experiments& experiments);

  // Whether it is a barrier that has a fix, or follows from one.
  bool is_of_barrier(const Symptom::Key& key) const { return of_barriers_.contains(key); }

 private:
  using Key = Symptom::Key;
  // The race that a fault follows from.
  struct Origin {
    Key race;
    bool by_fix;  // that race's own fix removes the fault
  };

  static std::optional<Origin> origin_of(const Symptom& fault, const std::vector<Defect*>& races,
                                         Experiments& experiments);

  std::map<std::pair<Key, std::set<Key>>, std::optional<BarrierFix>> barrier_fixes_;  // among those
  std::set<Key> of_barriers_;
  std::map<std::pair<Key, Key>, bool> leads_to_;  // a warning, and an error
  std::map<std::pair<Key, std::set<Key>>, std::optional<Origin>> origins_;  // among those races
};

}  // namespace gridlock::diagnose
