#include "base/invariant.h"

#include <cstdio>
#include <cstdlib>

namespace gridlock {

void invariant_failed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "gridlock: %s:%d: an invariant does not hold: %s\n", file, line, condition);
  std::abort();
}

}  // namespace gridlock
