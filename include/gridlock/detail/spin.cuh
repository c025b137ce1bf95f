// Waiting. If GRIDLOCK_SPIN_LIMIT is defined, a wait that polls more often than that traps, so the
// launch fails with cudaErrorLaunchFailure where it would have hung.
#pragma once

#include "atomics.cuh"

namespace gridlock::detail {

// Counts the failed polls of one wait.
class spin {
 public:
#ifdef GRIDLOCK_SPIN_LIMIT
  __device__ void again() {
    if (++polls_ > static_cast<u32>(GRIDLOCK_SPIN_LIMIT)) __trap();
  }

 private:
  u32 polls_ = 0;
#else
  __device__ void again() {}
#endif
};

// Polls, without acquiring, until a counter that wraps around has reached `target`.
__device__ inline void poll_until(const u32* counter, u32 target) {
  for (spin polls; static_cast<std::int32_t>(load_relaxed(counter) - target) < 0;) polls.again();
}

}  // namespace gridlock::detail
