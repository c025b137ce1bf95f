// The stress test, with one ordering of the library weakened at run time, so that one build serves
// for them all. Macros turn each ordering in the headers into a call that knows its line.
//
//   mutants HEADER LINE no-release|no-acquire|narrow STRESS_ARGUMENTS...
#include <gridlock/detail/atomics.cuh>
#include <string>

namespace gridlock::detail {

__host__ __device__ constexpr u32 site_of(const char* path, u32 line) {
  u32 name = 0;
  for (; *path != 0; ++path) name = *path == '/' ? 0 : name * 31 + *path;
  return name * 1000 + line;
}

enum class Weakening { kNoRelease, kNoAcquire, kNarrow };

struct Mutation {
  u32 site;
  Weakening how;
};

__constant__ Mutation mutation;

// A weakened operation is a relaxed one between what is left of its two fences.
template <class Operation>
__device__ auto weakened(bool releases, bool acquires, Operation operation) {
  const auto fence = [](Weakening drops_it) {
    if (mutation.how == Weakening::kNarrow) {
      __threadfence_block();
    } else if (mutation.how != drops_it) {
      __threadfence();
    }
  };
  if (releases) fence(Weakening::kNoRelease);
  const auto result = operation();
  if (acquires) fence(Weakening::kNoAcquire);
  return result;
}

// Waits for the block and counts its votes, as __syncthreads_count does, but orders nothing.
__device__ inline u32 count_unordered(bool vote) {
  constexpr u32 kArrival = 1 << 16;
  __device__ static u32 calls[8][1024], tallies[8][256];  // for small one-dimensional launches
  u32* const tally = &tallies[blockIdx.x][calls[blockIdx.x][threadIdx.x]++];
  atomicAdd(tally, kArrival + vote);
  while (load_relaxed(tally) / kArrival < blockDim.x) {
  }
  return load_relaxed(tally) % kArrival;
}

// As CUDA's atomic functions take them.
__device__ inline u32* atomic_word(const u32* word) { return const_cast<u32*>(word); }
__device__ inline unsigned long long* atomic_word(const u64* word) {
  return reinterpret_cast<unsigned long long*>(const_cast<u64*>(word));
}

template <u32 kSite>
struct mutant {
  __device__ static bool intact() { return mutation.site != kSite; }

  template <class Word, class... Scope>
  __device__ static void acquire(const Word* word, Scope... within) {
    if (intact()) return detail::acquire(word, within...);
    weakened(false, true, [] { return 0; });
  }
  __device__ static void store_release(u32* word, u32 value) {
    if (intact()) return detail::store_release(word, value);
    weakened(true, false, [&] { return atomicExch(word, value); });
  }
  __device__ static void store_release(u64* word, u64 value, scope within) {
    if (intact()) return detail::store_release(word, value, within);
    weakened(true, false, [&] { return atomicExch(atomic_word(word), value); });
  }
  __device__ static void add_release(u32* word, u32 term) {
    if (intact()) return detail::add_release(word, term);
    weakened(true, false, [&] { return atomicAdd(word, term); });
  }
  __device__ static u32 increment_acq_rel(u32* word, u32 last) {
    if (intact()) return detail::increment_acq_rel(word, last);
    return weakened(true, true, [&] { return atomicInc(word, last); });
  }
  template <class Word>
  __device__ static Word exchange_release(Word* word, Word value) {
    if (intact()) return detail::exchange_release(word, value);
    return weakened(true, false, [&] { return atomicExch(atomic_word(word), value); });
  }
  template <class Word>
  __device__ static Word load_relaxed(const Word* word) {
    return intact() ? detail::load_relaxed(word) : atomicAdd_block(atomic_word(word), 0);
  }
  __device__ static u64 load_relaxed(const u64* word, scope within) {
    return detail::load_relaxed(word, within);
  }
  template <class Word, class Value>
  __device__ static void store_relaxed(Word* word, Value value) {
    if (intact()) return detail::store_relaxed(word, value);
    atomicExch_block(atomic_word(word), value);
  }
  __device__ static u64 block_claim_acq_rel(u64* word, u64 value) {
    if (intact()) return detail::block_claim_acq_rel(word, value);
    return weakened(true, true, [&] { return atomicCAS_block(atomic_word(word), 0, value); });
  }
  __device__ static u32 block_load_acquire(const u32* word) {
    return intact() ? detail::block_load_acquire(word) : block_load_relaxed(word);
  }
  __device__ static void block_store_release(u32* word, u32 value) {
    if (intact()) return detail::block_store_release(word, value);
    atomicExch_block(word, value);
  }
  __device__ static void syncthreads() {
    if (intact()) __syncthreads();
  }
  __device__ static int syncthreads_count(bool vote) {
    return intact() ? __syncthreads_count(vote) : count_unordered(vote);
  }
  __device__ static void syncwarp(u32 lanes) {
    if (intact()) __syncwarp(lanes);
  }
};

}  // namespace gridlock::detail

#define HERE mutant<::gridlock::detail::site_of(__FILE__, __LINE__)>
#define acquire HERE::acquire
#define store_release HERE::store_release
#define add_release HERE::add_release
#define increment_acq_rel HERE::increment_acq_rel
#define exchange_release HERE::exchange_release
#define load_relaxed HERE::load_relaxed
#define store_relaxed HERE::store_relaxed
#define block_claim_acq_rel HERE::block_claim_acq_rel
#define block_load_acquire HERE::block_load_acquire
#define block_store_release HERE::block_store_release
#define __syncthreads ::gridlock::detail::HERE::syncthreads
#define __syncthreads_count ::gridlock::detail::HERE::syncthreads_count
#define __syncthreads_or ::gridlock::detail::HERE::syncthreads_count
#define __syncwarp ::gridlock::detail::HERE::syncwarp

#include "../../bench/gpu/stress/command.cuh"

int main(int count, char** arguments) {
  using namespace gridlock::detail;
  require(count > 4, "usage: mutants HEADER LINE WEAKENING STRESS_ARGUMENTS...");
  const std::string how = arguments[3];
  const Mutation chosen{site_of(arguments[1], std::stoi(arguments[2])),
                        how == "no-release"   ? Weakening::kNoRelease
                        : how == "no-acquire" ? Weakening::kNoAcquire
                                              : Weakening::kNarrow};
  check(cudaMemcpyToSymbol(mutation, &chosen, sizeof chosen));
  run_stress({arguments + 4, arguments + count});
}
