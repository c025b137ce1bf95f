// synchronizing KERNEL: threads that meet in global memory, in ways that the heavy workloads lack.
// KERNEL is locks, swaps, union_find, table, last_block or grid_stencil.
#include <cooperative_groups.h>

#include <algorithm>
#include <cuda/atomic>
#include <numeric>
#include <string>

#include "timing.cuh"

constexpr unsigned kCount = 1 << 20, kThreads = 256, kBlocks = kCount / kThreads;

template <class T>
using Atomic = cuda::atomic_ref<T, cuda::thread_scope_device>;

__device__ unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ unsigned scrambled(unsigned value) {
  value = (value ^ value >> 15) * 0x2C1B3C6D;
  value = (value ^ value >> 12) * 0x297A2D39;
  return value ^ value >> 15;
}

__global__ void count_under_locks(unsigned* locks, unsigned* counts) {
  const unsigned bucket = scrambled(thread_index()) % (kCount / 4);
  for (bool is_done = false; !is_done;) {
    if (atomicCAS(&locks[bucket], 0, 1) != 0) continue;
    __threadfence();
    ++counts[bucket];
    __threadfence();
    atomicExch(&locks[bucket], 0);
    is_done = true;
  }
}

__global__ void count_by_swapping(unsigned* counts) {
  const Atomic<unsigned> count(counts[scrambled(thread_index()) % 4096]);
  unsigned seen = count.load(cuda::memory_order_relaxed);
  while (!count.compare_exchange_weak(seen, seen + 1, cuda::memory_order_relaxed)) {
  }
}

// A parent is stored as its number plus one. Each thread joins a pair, and says if they were apart.
__global__ void unite(volatile unsigned* parents, unsigned* joins) {
  unsigned a = scrambled(2 * thread_index()) % kCount,
           b = scrambled(2 * thread_index() + 1) % kCount;
  for (;;) {
    for (unsigned parent = 0; (parent = parents[a]) != 0;) a = parent - 1;
    for (unsigned parent = 0; (parent = parents[b]) != 0;) b = parent - 1;
    if (a == b) return;
    if (atomicCAS(const_cast<unsigned*>(&parents[max(a, b)]), 0, min(a, b) + 1) == 0) break;
  }
  joins[thread_index()] = 1;
}

__global__ void count_in_table(unsigned long long* keys, unsigned* counts) {
  const unsigned key = scrambled(thread_index()) % (kCount / 4) + 1;
  for (unsigned slot = scrambled(key) % kCount;; slot = (slot + 1) % kCount) {
    const Atomic<unsigned long long> entry(keys[slot]);
    unsigned long long held = entry.load(cuda::memory_order_acquire);
    if (held == 0 && entry.compare_exchange_strong(held, key, cuda::memory_order_acq_rel))
      held = key;
    if (held != key) continue;
    atomicAdd(&counts[slot], 1);
    return;
  }
}

// The sum of each block lies behind the total.
__global__ void sum_in_last_block(unsigned* ticket, unsigned* total) {
  __shared__ unsigned sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  unsigned own = 1;
  for (unsigned half = 16; half > 0; half /= 2) own += __shfl_xor_sync(~0U, own, half);
  if (threadIdx.x % 32 == 0) atomicAdd(&sum, own);
  __syncthreads();
  if (threadIdx.x != 0) return;
  total[1 + blockIdx.x] = sum;
  __threadfence();
  if (atomicAdd(ticket, 1) != gridDim.x - 1) return;
  __threadfence();
  unsigned all = 0;
  for (unsigned block = 0; block < gridDim.x; ++block) all += total[1 + block];
  total[0] = all;
}

constexpr unsigned kSteps = 10;

__global__ void smooth(unsigned* from, unsigned* to) {
  for (unsigned step = 0; step < kSteps; ++step) {
    for (unsigned i = thread_index(); i < kCount; i += gridDim.x * blockDim.x)
      to[i] = (from[(i + 1) % kCount] + from[(i - 1) % kCount]) / 2 + 1;
    cooperative_groups::this_grid().sync();
    unsigned* const written = to;
    to = from;
    from = written;
  }
}

unsigned* zeros(size_t count) {
  unsigned* const words = allocate<unsigned>(count);
  cudaMemset(words, 0, count * sizeof(unsigned));
  return words;
}

unsigned sum_of(const unsigned* words) {
  const std::vector<unsigned> got = download(words, kCount);
  return std::accumulate(got.begin(), got.end(), 0U);
}

int main(int argc, char** argv) {
  const std::string kernel = argc > 1 ? argv[1] : "";
  unsigned *state = zeros(2 * kCount), *counts = zeros(kCount);
  if (kernel == "union_find") {
    time_kernels([&] { unite<<<kBlocks / 2, kThreads>>>(state, counts); });
    const std::vector<unsigned> parents = download(state, kCount);
    return verdict(std::count(parents.begin(), parents.end(), 0U) + sum_of(counts) == kCount);
  }
  if (kernel == "last_block") {
    time_kernels([&] { sum_in_last_block<<<8 * kBlocks, kThreads>>>(state, counts); });
    return verdict(download(counts, 1)[0] == 8 * kCount);
  }
  if (kernel == "grid_stencil") {
    void* arguments[] = {&counts, &state};
    time_kernels([&] { cudaLaunchCooperativeKernel(smooth, 132, kThreads, arguments); });
    return verdict(sum_of(counts) == kSteps * kCount);
  }
  time_kernels([&] {
    if (kernel == "locks") count_under_locks<<<kBlocks, kThreads>>>(state, counts);
    if (kernel == "swaps") count_by_swapping<<<kBlocks, kThreads>>>(counts);
    if (kernel == "table")
      count_in_table<<<kBlocks, kThreads>>>(reinterpret_cast<unsigned long long*>(state), counts);
  });
  return verdict(sum_of(counts) == kCount);
}
