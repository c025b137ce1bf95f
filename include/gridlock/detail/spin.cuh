// Waiting. If GRIDLOCK_SPIN_LIMIT is defined, a wait that polls more often than that traps, so the
// launch fails with cudaErrorLaunchFailure where it would have hung. On the host it aborts.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "atomics.cuh"

namespace gridlock::detail {

[[noreturn]] inline void fail_on_host(const char* complaint) {
  std::fprintf(stderr, "gridlock: %s\n", complaint);
  std::abort();
}

// Counts the failed polls of one wait.
class spin {
 public:
#ifdef GRIDLOCK_SPIN_LIMIT
  __host__ __device__ void again() {
    if (++polls_ <= static_cast<u32>(GRIDLOCK_SPIN_LIMIT)) return;
#ifdef __CUDA_ARCH__
    __trap();
#else
    fail_on_host("a wait passed GRIDLOCK_SPIN_LIMIT");
#endif
  }

 private:
  u32 polls_ = 0;
#else
  __host__ __device__ void again() {}
#endif
};

// For less time than __nanosleep can keep to.
__device__ inline void pause(u32 cycles) {
  for (const u32 start = clock(); static_cast<u32>(clock()) - start < cycles;) {
  }
}

// Whether a counter that wraps around has reached `target`. It does not acquire.
__device__ inline bool has_reached(const u32* counter, u32 target) {
  return static_cast<std::int32_t>(load_relaxed(counter) - target) >= 0;
}

__device__ inline void poll_until(const u32* counter, u32 target) {
  for (spin polls; !has_reached(counter, target);) polls.again();
}

// Leaves a queue's word to the next in line. A sleep may last twice as long as asked, and no turn
// takes less than twice this time.
__device__ inline void back_off(u32 turns_ahead) {
  constexpr u32 kNsPerTurn = 200, kLongest = 4096;
  if (turns_ahead > 3) __nanosleep(min(turns_ahead - 3, kLongest) * kNsPerTurn);
}

// Polls, without acquiring, until a queue serves `turn`. Its turns wrap after `last`, a mask.
__device__ inline void wait_in_line(const u32* serving, u32 turn, u32 last = ~0u) {
  for (spin polls;; polls.again()) {
    const u32 now = load_relaxed(serving);
    if (now == turn) return;
    back_off((turn - now) & last);
  }
}

}  // namespace gridlock::detail
