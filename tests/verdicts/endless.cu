// Kernels that never end, or whose replays don't. endless_test.cpp has the verdicts.
#include "../checks/scenario.h"

__global__ void find_key(const int* table, int slots, int key, int* place) {
  int slot = threadIdx.x % slots;
  while (table[slot] != key) slot = (slot + 7) % slots;
  place[threadIdx.x] = slot;
}
SCENARIO(lookup_of_a_missing_key) {
  find_key<<<1, 64>>>(zeros(1000), 1000, 5, zeros(64));
  return true;
}

__global__ void sum_by_bytes(const int* in, int count, int* out) {
  int sum = 0;
  for (unsigned char i = 0; i < count; ++i) sum += in[i] + 1;
  *out = sum;
}
SCENARIO(counter_that_wraps) {
  sum_by_bytes<<<1, 1>>>(zeros(300), 300, zeros(1));
  return true;
}

__global__ void add_with_stride(int* sums, int count, int stride) {
  for (int i = threadIdx.x; i < count; i += stride) ++sums[i];
}
SCENARIO(zero_stride_that_writes) {
  add_with_stride<<<1, 32>>>(zeros(64), 64, 0);
  return true;
}

__global__ void swap_until_sorted(int* values) {
  __shared__ int pair[2];
  pair[threadIdx.x] = threadIdx.x;
  __syncthreads();
  while (pair[0] != pair[1]) {
    const int other = pair[threadIdx.x ^ 1];
    __syncthreads();
    pair[threadIdx.x] = other;
    __syncthreads();
  }
  values[threadIdx.x] = pair[0];
}
SCENARIO(memory_that_oscillates) {
  swap_until_sorted<<<1, 2>>>(zeros(2));
  return true;
}

// No state of it ever repeats.
__device__ void search(unsigned long long* out) {
  unsigned long long state = 1;
  while (state != *out) state = state * 6364136223846793005 + 1442695040888963407;
  *out = state + 1;
}

__global__ void only_search(unsigned long long* out) { search(out); }
__global__ void greet() { printf("from a kernel\n"); }
SCENARIO(unprovable_after_output) {
  std::printf("from the host\n");
  greet<<<1, 1>>>();
  only_search<<<1, 1>>>(zeros<unsigned long long>(1));
  return true;
}

__global__ void race_then_search(int* rows, unsigned long long* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  rows[threadIdx.x] = tile[63 - threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) search(out);
}
SCENARIO(race_before_an_unprovable_loop) {
  race_then_search<<<1, 64>>>(zeros(64), zeros<unsigned long long>(1));
  return true;
}

// With the missing barrier in place, every thread sees the mark.
__global__ void search_if_all_see(int* seen, unsigned long long* out) {
  __shared__ int marks[64];
  marks[threadIdx.x] = 0;
  __syncthreads();
  marks[threadIdx.x] = 1;
  if (__syncthreads_and(marks[63 - threadIdx.x]) && threadIdx.x == 0) search(out);
  seen[threadIdx.x] = 1;
}
SCENARIO(race_whose_replay_never_ends) {
  search_if_all_see<<<1, 64>>>(zeros(64), zeros<unsigned long long>(1));
  return true;
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
