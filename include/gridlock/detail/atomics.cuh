// The strong accesses and fences that the primitives are made of. They are inline PTX because
// libcu++ has no one-way fence, and takes seconds to compile.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 750
#error "The gridlock library needs sm_75 or later."
#endif

// Whether there is a fence that only acquires.
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define GRIDLOCK_ACQUIRE_FENCE_
#endif

namespace gridlock {

// The threads among which memory is ordered. The system includes the host and other GPUs.
enum class scope { block, gpu, system };

}  // namespace gridlock

namespace gridlock::detail {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

// Global memory, GPU scope.

__device__ inline u64 global(const void* word) { return __cvta_generic_to_global(word); }

__device__ inline u32 load_relaxed(const u32* word) {
  u32 value;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(global(word)) : "memory");
  return value;
}

__device__ inline u64 load_relaxed(const u64* word) {
  u64 value;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(global(word)) : "memory");
  return value;
}

// Turns this thread's last load_relaxed(word) into an acquire. Polling with acquire loads instead
// would empty the SM's L1 on every poll, under the blocks that are still working.
__device__ inline void acquire([[maybe_unused]] const u32* word) {
#ifdef GRIDLOCK_ACQUIRE_FENCE_
  asm volatile("fence.acquire.gpu;" ::: "memory");
#else
  asm volatile("{ .reg .u32 again; ld.acquire.gpu.global.u32 again, [%0]; }" ::"l"(global(word))
               : "memory");
#endif
}

__device__ inline void store_relaxed(u32* word, u32 value) {
  asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(global(word)), "r"(value) : "memory");
}

__device__ inline void store_relaxed(u64* word, u64 value) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(global(word)), "l"(value) : "memory");
}

__device__ inline void store_release(u32* word, u32 value) {
  asm volatile("st.release.gpu.global.u32 [%0], %1;" ::"l"(global(word)), "r"(value) : "memory");
}

__device__ inline void add_release(u32* word, u32 term) {
  asm volatile("red.release.gpu.global.add.u32 [%0], %1;" ::"l"(global(word)), "r"(term)
               : "memory");
}

// Counts 0, 1, ... last, 0, ... and returns the count before.
__device__ inline u32 increment_acq_rel(u32* word, u32 last) {
  u32 old;
  asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
               : "=r"(old)
               : "l"(global(word)), "r"(last)
               : "memory");
  return old;
}

__device__ inline u64 exchange_relaxed(u64* word, u64 value) {
  u64 old;
  asm volatile("atom.relaxed.gpu.global.exch.b64 %0, [%1], %2;"
               : "=l"(old)
               : "l"(global(word)), "l"(value)
               : "memory");
  return old;
}

__device__ inline u32 exchange_release(u32* word, u32 value) {
  u32 old;
  asm volatile("atom.release.gpu.global.exch.b32 %0, [%1], %2;"
               : "=r"(old)
               : "l"(global(word)), "r"(value)
               : "memory");
  return old;
}

__device__ inline u64 exchange_release(u64* word, u64 value) {
  u64 old;
  asm volatile("atom.release.gpu.global.exch.b64 %0, [%1], %2;"
               : "=l"(old)
               : "l"(global(word)), "l"(value)
               : "memory");
  return old;
}

// A load of constant data that is issued where it stands. The compiler would sink a weak one to
// its first use, where its latency no longer overlaps that of an atomic.
__device__ inline u32 load_early(const u32* word) {
  u32 value;
  asm volatile("ld.relaxed.cta.global.u32 %0, [%1];" : "=r"(value) : "l"(global(word)));
  return value;
}

__device__ inline void prefetch_to_l2(const void* bytes) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global(bytes)));
}

// Shared memory, block scope.

__device__ inline u32 shared(const void* word) {
  return static_cast<u32>(__cvta_generic_to_shared(word));
}

__device__ inline u32 block_load_relaxed(const u32* word) {
  u32 value;
  asm volatile("ld.relaxed.cta.shared.u32 %0, [%1];" : "=r"(value) : "r"(shared(word)) : "memory");
  return value;
}

__device__ inline u32 block_load_acquire(const u32* word) {
  u32 value;
  asm volatile("ld.acquire.cta.shared.u32 %0, [%1];" : "=r"(value) : "r"(shared(word)) : "memory");
  return value;
}

__device__ inline void block_store_relaxed(u64* word, u64 value) {
  asm volatile("st.relaxed.cta.shared.u64 [%0], %1;" ::"r"(shared(word)), "l"(value) : "memory");
}

__device__ inline void block_store_release(u32* word, u32 value) {
  asm volatile("st.release.cta.shared.u32 [%0], %1;" ::"r"(shared(word)), "r"(value) : "memory");
}

// Stores `value` if the word is zero, and returns what it was.
__device__ inline u64 block_claim_acq_rel(u64* word, u64 value) {
  u64 old;
  asm volatile("atom.acq_rel.cta.shared.cas.b64 %0, [%1], 0, %2;"
               : "=l"(old)
               : "r"(shared(word)), "l"(value)
               : "memory");
  return old;
}

// Any memory, in a scope that is a constant where these are inlined.

#define GRIDLOCK_IN_SCOPE_(within, before, after, ...)          \
  switch (within) {                                             \
    case scope::block:                                          \
      asm volatile(before ".cta" after:__VA_ARGS__ : "memory"); \
      break;                                                    \
    case scope::gpu:                                            \
      asm volatile(before ".gpu" after:__VA_ARGS__ : "memory"); \
      break;                                                    \
    case scope::system:                                         \
      asm volatile(before ".sys" after:__VA_ARGS__ : "memory"); \
      break;                                                    \
  }

__device__ __forceinline__ u64 load_relaxed(const u64* word, scope within) {
  u64 value;
  GRIDLOCK_IN_SCOPE_(within, "ld.relaxed", ".u64 %0, [%1];", "=l"(value) : "l"(word));
  return value;
}

__device__ __forceinline__ void acquire([[maybe_unused]] const u64* word,
                                        scope within = scope::gpu) {
#ifdef GRIDLOCK_ACQUIRE_FENCE_
  GRIDLOCK_IN_SCOPE_(within, "fence.acquire", ";", :);
#else
  GRIDLOCK_IN_SCOPE_(within, "{ .reg .u64 again; ld.acquire", ".u64 again, [%0]; }", : "l"(word));
#endif
}

__device__ __forceinline__ void store_release(u64* word, u64 value, scope within) {
  GRIDLOCK_IN_SCOPE_(within, "st.release", ".u64 [%0], %1;", : "l"(word), "l"(value));
}

#undef GRIDLOCK_IN_SCOPE_
#undef GRIDLOCK_ACQUIRE_FENCE_

}  // namespace gridlock::detail
