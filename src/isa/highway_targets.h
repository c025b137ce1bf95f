// Which of Highway's targets to compile. Include it before any header of Highway's.
#pragma once

#include <hwy/detect_compiler_arch.h>

// Those of a fixed width that are worth their time in the build. A sanitizer's build takes only the
// one that the compiler's flags give.
#if defined(GRIDLOCK_CHECK_INVARIANTS)
#define HWY_COMPILE_ONLY_STATIC
#elif HWY_ARCH_X86
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_EMU128 | HWY_SCALAR)
#else
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
