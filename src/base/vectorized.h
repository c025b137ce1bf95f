// One binary serves every CPU. Hot code is compiled once for each level of x86-64, and the best
// that the CPU has is picked at run time. Other architectures need one version.
#pragma once

#include "base/integers.h"

// A sanitizer's build has one version too: it is quicker to build, and its runtime is not yet set
// up when the loader picks.
#if defined(__x86_64__) && !defined(GRIDLOCK_CHECK_INVARIANTS)
#define GRIDLOCK_VECTOR_LEVELS 1
#else
#define GRIDLOCK_VECTOR_LEVELS 0
#endif

// For a function whose loops the compiler vectorizes, or that counts bits. What it calls gains only
// if that is inlined.
#if GRIDLOCK_VECTOR_LEVELS && !defined(__clang__)
#define GRIDLOCK_VECTORIZED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define GRIDLOCK_VECTORIZED
#endif

namespace gridlock {

enum class VectorLevel : u8 { kBaseline, kSse4, kAvx2, kAvx512 };

VectorLevel best_vector_level();

namespace detail {

template <auto f>
struct Versions;

template <class... Parameters, void (*f)(Parameters...)>
struct Versions<f> {
  using Pointer = void (*)(Parameters...);

  [[gnu::flatten]] static void baseline(Parameters... arguments) { f(arguments...); }
#if GRIDLOCK_VECTOR_LEVELS
  [[gnu::flatten, gnu::target("arch=x86-64-v3")]] static void avx2(Parameters... arguments) {
    f(arguments...);
  }
  [[gnu::flatten, gnu::target("arch=x86-64-v4")]] static void avx512(Parameters... arguments) {
    f(arguments...);
  }

  static Pointer best() {
    const VectorLevel level = best_vector_level();
    return level == VectorLevel::kAvx512 ? avx512 : level == VectorLevel::kAvx2 ? avx2 : baseline;
  }
#else
  static Pointer best() { return baseline; }
#endif
};

}  // namespace detail

// The best version of `f`, with all that it calls inlined, for a function that is called through a
// pointer. A pointer to a GRIDLOCK_VECTORIZED one would cost a second jump at each call.
template <auto f>
inline const auto vectorized = detail::Versions<f>::best();

}  // namespace gridlock
