#include "base/vectorized.h"

namespace gridlock {

VectorLevel best_vector_level() {
#if GRIDLOCK_VECTOR_LEVELS
  __builtin_cpu_init();  // static initializers ask
  if (__builtin_cpu_supports("x86-64-v4")) return VectorLevel::kAvx512;
  if (__builtin_cpu_supports("x86-64-v3")) return VectorLevel::kAvx2;
  if (__builtin_cpu_supports("x86-64-v2")) return VectorLevel::kSse4;
#endif
  return VectorLevel::kBaseline;
}

}  // namespace gridlock
