// Invariants tie each fast rule to its slow twin. They are checked in the sanitizers' builds, and
// cost nothing in the others.
#pragma once

namespace gridlock {

#ifdef GRIDLOCK_CHECK_INVARIANTS
inline constexpr bool kChecksInvariants = true;
#else
inline constexpr bool kChecksInvariants = false;
#endif

[[noreturn]] void invariant_failed(const char* condition, const char* file, int line);

}  // namespace gridlock

#define GRIDLOCK_INVARIANT(...)                                       \
  do {                                                                \
    if (::gridlock::kChecksInvariants && !(__VA_ARGS__)) {            \
      ::gridlock::invariant_failed(#__VA_ARGS__, __FILE__, __LINE__); \
    }                                                                 \
  } while (false)
