// Which of Highway's targets to compile. Include it before any header of Highway's.
//
// Only its headers are used. Its library would also pick a target, but times the CPU's clock for
// some milliseconds whenever it is loaded.
#pragma once

#include "base/vectorized.h"

#define HWY_IS_DEBUG_BUILD 0
#if GRIDLOCK_VECTOR_LEVELS
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_EMU128 | HWY_SCALAR)
#define GRIDLOCK_HIGHWAY_VERSION(level, function)     \
  ((level) == VectorLevel::kAvx512 ? N_AVX3::function \
   : (level) == VectorLevel::kAvx2 ? N_AVX2::function \
   : (level) == VectorLevel::kSse4 ? N_SSE4::function \
                                   : HWY_STATIC_DISPATCH(function))
#else
#define HWY_COMPILE_ONLY_STATIC
#define GRIDLOCK_HIGHWAY_VERSION(level, function) \
  (static_cast<void>(level), HWY_STATIC_DISPATCH(function))
#endif
