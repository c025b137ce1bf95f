#pragma once

namespace gridlock {

// Work that is still far off asks for what it will find by address. Once it is near, that has
// arrived, and it asks for what that points to.
enum class Lookahead : bool { kFar, kNear };

// Asks for a line of memory ahead of its use. GCC takes a function that only prefetches for one
// with no effect, and drops its calls; the empty statement keeps them.
[[gnu::always_inline]] inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

}  // namespace gridlock
