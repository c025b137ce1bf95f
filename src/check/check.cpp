#include "check/check.h"

namespace gridlock::check {

#define GRIDLOCK_CHECK(name) std::unique_ptr<Check> make_##name();
#include "checks.inc"
#undef GRIDLOCK_CHECK

std::vector<std::unique_ptr<Check>> make_checks() {
  std::vector<std::unique_ptr<Check>> checks;
#define GRIDLOCK_CHECK(name) checks.push_back(make_##name());
#include "checks.inc"
#undef GRIDLOCK_CHECK
  return checks;
}

}  // namespace gridlock::check
