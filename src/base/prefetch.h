#pragma once

namespace gridlock {

// Asks for a line of memory ahead of its use. GCC takes a function that only prefetches for one
// with no effect, and drops its calls; the empty statement keeps them.
[[gnu::always_inline]] inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

}  // namespace gridlock
