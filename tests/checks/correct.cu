// Correct programs that tempt a false alarm, or that take the machine's rarer paths.
#include <cuda_fp16.h>

#include <cmath>

#include "scenario.h"

__global__ void add_by_swapping(double* sum) {
  auto* const bits = reinterpret_cast<unsigned long long*>(sum);
  unsigned long long old = *bits, assumed;
  do {
    assumed = old;
    old = atomicCAS(bits, assumed, __double_as_longlong(1 + __longlong_as_double(assumed)));
  } while (assumed != old);
}
SCENARIO(cas_loop_with_a_plain_first_read) {
  double* const sum = zeros<double>(1);
  add_by_swapping<<<4, 64>>>(sum);
  return fetch(sum) == 256;
}

__global__ void keep_largest(float* largest) {
  const float value = threadIdx.x + blockIdx.x;
  int old = *reinterpret_cast<int*>(largest);
  while (value > __int_as_float(old)) {
    const int seen = atomicCAS(reinterpret_cast<int*>(largest), old, __float_as_int(value));
    if (seen == old) break;
    old = seen;
  }
}
SCENARIO(float_maximum_by_cas) {
  float* const largest = zeros<float>(1);
  keep_largest<<<4, 64>>>(largest);
  return fetch(largest) == 66;
}

__device__ unsigned tickets;
__global__ void sum_in_last_block(volatile int* partial, int* total) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = blockIdx.x;
    __threadfence();
    is_last = atomicInc(&tickets, gridDim.x) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (!is_last) return;
  atomicAdd(total, partial[threadIdx.x]);
  if (threadIdx.x == 1) tickets = 0;
}
SCENARIO(last_block_resets_the_ticket) {
  int *const partial = unwritten(64), *const total = zeros(1);
  for (int i = 0; i < 2; ++i) sum_in_last_block<<<64, 64>>>(partial, total);
  return fetch(total) == 64 * 63;
}

__global__ void store_and_leave(int* out, int count) {
  __shared__ int staged[128];
  if (threadIdx.x >= count) {
    out[threadIdx.x] = -1;
    return;
  }
  staged[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = staged[count - 1 - threadIdx.x];
}
SCENARIO(store_before_an_early_return) {
  int* const out = unwritten(128);
  store_and_leave<<<1, 128>>>(out, 45);
  return fetch(out) == 44 && fetch(out + 100) == -1;
}

__global__ void count_under_lock(int* lock, int* count) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  ++*count;
  __threadfence();
  atomicExch(lock, 0);
}
SCENARIO(lock_that_every_thread_takes) {
  int* const words = zeros(2);
  count_under_lock<<<40, 64>>>(words, words + 1);
  return fetch(words + 1) == 40 * 64;
}

__global__ void wait_as_a_block(volatile int* flags, int* values) {
  __shared__ int ready;
  const int later = blockIdx.x + 1;
  while (later < gridDim.x) {
    if (threadIdx.x == 0) ready = flags[later];
    __threadfence();
    __syncthreads();
    const int go = ready;
    __syncthreads();
    if (go != 0) break;
  }
  if (threadIdx.x != 0) return;
  values[blockIdx.x] = values[later] + 1;
  __threadfence();
  flags[blockIdx.x] = 1;
}
SCENARIO(block_wide_spin_on_a_later_block) {
  int* const values = zeros(41);
  wait_as_a_block<<<40, 64>>>(zeros(40), values);
  return fetch(values) == 40;
}

__global__ void wait_a_second(int* out) {
  const long long start = clock64();
  while (clock64() - start < 2'000'000'000) {
  }
  *out = 1;
}
SCENARIO(delay_loop) {
  int* const out = zeros(1);
  wait_a_second<<<2, 1>>>(out);
  return fetch(out) == 1;
}

__global__ void give_up(volatile int* never, int* tries) {
  int count = 0;
  while (*never == 0 && count < 300'000) ++count;
  *tries = count;
}
SCENARIO(spin_that_gives_up) {
  int* const tries = zeros(1);
  give_up<<<1, 1>>>(zeros(1), tries);
  return fetch(tries) == 300'000;
}

__device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
struct Triple {
  char tag;
  double weight;
  short parts[3];
};
__device__ __noinline__ Triple shifted(Triple triple, int index, int* calls) {
  ++*calls;
  triple.parts[index % 3] += triple.tag;
  return triple;
}
__global__ void call_functions(int* out, Triple triple) {
  int calls = 0;
  const Triple result = shifted(triple, threadIdx.x, &calls);
  out[threadIdx.x] = fibonacci(threadIdx.x % 13) + result.parts[threadIdx.x % 3] + calls +
                     triple.parts[threadIdx.x % 2];
}
SCENARIO(recursion_and_structs_by_value) {
  int* const out = unwritten(40);
  call_functions<<<1, 40>>>(out, {7, 0.5, {100, 200, 300}});
  return fetch(out + 38) == 144 + 307 + 1 + 100 && fetch(out + 1) == 1 + 207 + 1 + 200;
}

struct Shape {
  __device__ virtual int corners() const = 0;
  __device__ virtual ~Shape() {}
};
template <int kCorners>
struct Polygon : Shape {
  __device__ int corners() const override { return kCorners; }
};
__global__ void make_shapes(Shape** shapes) {
  shapes[threadIdx.x] = threadIdx.x % 2 == 0 ? static_cast<Shape*>(new Polygon<3>) : new Polygon<4>;
}
__global__ void count_corners(Shape** shapes, int* total) {
  atomicAdd(total, shapes[threadIdx.x]->corners());
  delete shapes[threadIdx.x];
}
SCENARIO(virtual_calls_on_the_heap) {
  Shape** const shapes = unwritten<Shape*>(64);
  int* const total = zeros(1);
  make_shapes<<<1, 64>>>(shapes);
  count_corners<<<1, 64>>>(shapes, total);
  return fetch(total) == 32 * 7;
}

__global__ void trigonometry(double* out, double angle) {
  out[threadIdx.x] = sin(angle * threadIdx.x) + sinf(angle * threadIdx.x) + pow(1.5, threadIdx.x);
}
SCENARIO(slow_paths_of_the_math_library) {
  double* const out = unwritten<double>(8);
  trigonometry<<<1, 8>>>(out, 0x1p40);
  return std::abs(fetch(out + 3) - (2 * std::sin(0x3p40) + 3.375)) < 1e-5;
}

__global__ void shuffle_across_branches(int* out) {
  int value;
  if (threadIdx.x % 2 == 0) {
    value = __shfl_xor_sync(~0U, threadIdx.x * 10, 1);
    out[32 + threadIdx.x] = 1;
  } else {
    out[64 + threadIdx.x] = 2;
    value = __shfl_xor_sync(~0U, threadIdx.x * 100, 1);
  }
  out[threadIdx.x] = value;
}
SCENARIO(one_shuffle_from_two_branches) {
  int* const out = unwritten(96);
  shuffle_across_branches<<<1, 32>>>(out);
  return fetch(out + 2) == 300 && fetch(out + 3) == 20;
}

__global__ void rotate_in_tiles(int* out) {
  __shared__ int slots[64];
  const unsigned mask = 0xFFU << (threadIdx.x % 32 / 8 * 8);
  int value = threadIdx.x;
  for (int round = 0; round <= threadIdx.x / 8; ++round) {
    slots[threadIdx.x] = value;
    __syncwarp(mask);
    value = slots[threadIdx.x / 8 * 8 + (threadIdx.x + 1) % 8];
    __syncwarp(mask);
  }
  out[threadIdx.x] = value;
}
SCENARIO(tiles_that_sync_on_their_own) {
  int* const out = unwritten(64);
  rotate_in_tiles<<<1, 64>>>(out);
  return fetch(out + 16) == 19;
}

__global__ void produce_and_consume(int* out) {
  __shared__ int slots[32];
  for (int round = 0; round < 4; ++round) {
    if (threadIdx.x < 32) {
      if (round > 0) asm volatile("bar.sync 2, 64;" ::: "memory");
      slots[threadIdx.x] = round;
      asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else if (threadIdx.x < 64) {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      out[threadIdx.x] += slots[63 - threadIdx.x];
      if (round < 3) asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
}
SCENARIO(producer_and_consumer_warps) {
  int* const out = zeros(96);
  produce_and_consume<<<1, 96>>>(out);
  return fetch(out + 40) == 6;
}

__global__ void use_part_of_a_tile(int* out, int count) {
  __shared__ int tile[64];
  if (threadIdx.x < count) tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  int sum = 3 * tile[threadIdx.x];
  for (int step = 1; step < 32; step *= 2) {
    const int lower = __shfl_up_sync(~0U, sum, step);
    if (threadIdx.x % 32 >= step) sum += lower;
  }
  if (threadIdx.x < count) out[threadIdx.x] = sum;
}
SCENARIO(computing_with_spare_slots) {
  int* const out = unwritten(64);
  use_part_of_a_tile<<<1, 64>>>(out, 40);
  return fetch(out + 33) == 3 * 65;
}

struct Flags {
  unsigned low : 3, high : 9;
};
__global__ void set_fields(Flags* flags) { flags[threadIdx.x].high = threadIdx.x; }
__global__ void get_fields(const Flags* flags, int* out) {
  out[threadIdx.x] = flags[threadIdx.x].high + 1;
}
SCENARIO(bit_fields_in_fresh_memory) {
  Flags* const flags = unwritten<Flags>(32);
  int* const out = unwritten(32);
  set_fields<<<1, 32>>>(flags);
  get_fields<<<1, 32>>>(flags, out);
  return fetch(out + 9) == 10;
}

__global__ void drain_queue(int* next, int* out, int count) {
  for (int item; (item = atomicAdd(next, 1)) < count;) out[item] = item;
}
SCENARIO(work_queue) {
  int* const out = unwritten(5000);
  drain_queue<<<3, 32>>>(zeros(1), out, 5000);
  return fetch(out + 4999) == 4999;
}

__global__ void insert_keys(int* table, int size) {
  const int key = 1 + (blockIdx.x * blockDim.x + threadIdx.x) % 100;
  for (int slot = key * 7 % 16;; slot = (slot + 1) % size) {
    const int old = atomicCAS(&table[slot], 0, key);
    if (old == 0 || old == key) return;
  }
}
SCENARIO(hash_table) {
  int* const table = zeros(128);
  insert_keys<<<4, 64>>>(table, 128);
  return fetch(table + 99) != 0 && fetch(table + 100) == 0;
}

__global__ void choose(int* out) {
  switch (threadIdx.x % 8) {
    case 0:
      atomicAdd(out, 1);
      break;
    case 1:
      atomicSub(out + 1, 2);
      break;
    case 2:
      atomicMax(out + 2, threadIdx.x);
      break;
    case 3:
      atomicOr(out + 3, threadIdx.x);
      break;
    case 4:
      atomicXor(out + 4, 1);
      break;
    case 5:
      atomicMin(out + 5, -1);
      break;
    default:
      atomicAdd(out + 6, 3);
  }
}
SCENARIO(several_atomics_in_one_allocation) {
  int* const out = zeros(8);
  choose<<<33, 64>>>(out);
  return fetch(out) == 264 && fetch(out + 2) == 58 && fetch(out + 6) == 6 * 264;
}

__global__ void double_pairs(const __half2* in, __half* out, int count) {
  const __half2 twice = __hadd2(in[threadIdx.x], in[threadIdx.x]);
  out[2 * threadIdx.x] = twice.x;
  if (2 * threadIdx.x + 1 < count) out[2 * threadIdx.x + 1] = twice.y;
}
SCENARIO(last_pair_half_written) {
  __half2* const in = unwritten<__half2>(4);
  __half* const out = unwritten<__half>(7);
  cudaMemset(in, 0x3C, 7 * sizeof(__half));
  double_pairs<<<1, 4>>>(in, out, 7);
  return __half_as_ushort(fetch(out + 6)) == 0x403C;
}

__global__ void count_in_turns(int* lock, int* count) {
  for (bool done = false; !done;) {
    if (atomicCAS(lock, 0, 1) != 0) continue;
    __threadfence();
    ++*count;
    __threadfence();
    atomicExch(lock, 0);
    done = true;
  }
}
SCENARIO(lock_released_inside_its_loop) {
  int* const words = zeros(2);
  count_in_turns<<<4, 64>>>(words, words + 1);
  return fetch(words + 1) == 4 * 64;
}

__global__ void keep_odd(int* count, int* out) {
  const int value = blockIdx.x * blockDim.x + threadIdx.x;
  if (value * 7 % 5 % 2 == 0) return;
  const unsigned mask = __activemask(), lane = threadIdx.x % 32;
  int first = 0;
  if (lane == __ffs(mask) - 1) first = atomicAdd(count, __popc(mask));
  out[__shfl_sync(mask, first, __ffs(mask) - 1) + __popc(mask & ((1U << lane) - 1))] = value;
}
SCENARIO(one_atomic_for_a_warp) {
  int* const count = zeros(1);
  keep_odd<<<50, 100>>>(count, unwritten(5000));
  return fetch(count) == 2000;
}

__global__ void relax_until_still(int* out) {
  __shared__ int labels[96];
  __shared__ bool changed;
  labels[threadIdx.x] = threadIdx.x;
  do {
    __syncthreads();
    if (threadIdx.x == 0) changed = false;
    const int lower = labels[max(static_cast<int>(threadIdx.x) - 1, 0)];
    __syncthreads();
    if (lower < labels[threadIdx.x]) {
      labels[threadIdx.x] = lower;
      changed = true;
    }
    __syncthreads();
  } while (changed);
  out[threadIdx.x] = labels[threadIdx.x] + 1;
}
SCENARIO(loop_until_nothing_changes) {
  int* const out = unwritten(96);
  relax_until_still<<<1, 96>>>(out);
  return fetch(out + 95) == 1;
}

__global__ void store_in_bulk(int* out) {
  __shared__ alignas(16) int tile[64];
  for (int round = 0; round < 3; ++round) {
    tile[threadIdx.x] = round;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == 0) {
      const unsigned from = __cvta_generic_to_shared(tile);
      asm volatile(
          "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;"
          "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::"l"(out + 64 * round),
          "r"(from)
          : "memory");
    }
    __syncthreads();
  }
}
SCENARIO(bulk_store_of_a_reused_tile) {
  int* const out = unwritten(192);
  store_in_bulk<<<1, 64>>>(out);
  return fetch(out + 191) == 2;
}

// The fences are in other threads than the ticket's, as in PyTorch's reductions.
template <bool kWholeBlock>
__global__ void fence_in_every_thread(int* partial, int* ticket, int* total) {
  const auto meet = [] { kWholeBlock ? __syncthreads() : __syncwarp(); };
  __shared__ bool is_last;
  partial[blockIdx.x * blockDim.x + threadIdx.x] = 1;
  __threadfence();
  meet();
  if (threadIdx.x == 0) is_last = atomicAdd(ticket, 1) == gridDim.x - 1;
  meet();
  if (!is_last) return;
  __threadfence();
  for (int i = threadIdx.x; i < gridDim.x * blockDim.x; i += blockDim.x)
    atomicAdd(total, partial[i]);
}
SCENARIO(fences_on_the_far_side_of_barriers) {
  int* const total = zeros(1);
  fence_in_every_thread<true><<<40, 96>>>(unwritten(40 * 96), zeros(1), total);
  fence_in_every_thread<false><<<40, 32>>>(unwritten(40 * 32), zeros(1), total);
  return fetch(total) == 40 * 128;
}

__global__ void add_halves_and_pairs(__half* sums) {
  if (threadIdx.x % 2 == 0) {
    atomicAdd(sums, __float2half(1));
  } else {
    atomicAdd(reinterpret_cast<__half2*>(sums), __floats2half2_rn(1, 0));
  }
}
SCENARIO(atomics_on_a_half_and_on_its_pair) {
  __half* const sums = zeros<__half>(2);
  add_halves_and_pairs<<<2, 64>>>(sums);
  return __half2float(fetch(sums)) == 128;
}

__global__ void sum_three_of_four(float4* points) {
  const float4& other = points[63 - threadIdx.x];
  points[threadIdx.x].w = other.x + other.y + other.z;
}
SCENARIO(field_written_beside_those_read) {
  float4* const points = zeros<float4>(64);
  sum_three_of_four<<<1, 64>>>(points);
  return fetch(points).w == 0;
}

__global__ void return_from_a_loop(int* out, int count) {
  for (int i = threadIdx.x;; i += blockDim.x) {
    if (i >= count) return;
    __syncthreads();
    out[i] = i;
  }
}
SCENARIO(threads_return_from_a_loop_with_a_barrier) {
  int* const out = zeros(1000);
  for (const int count : {100, 230, 1000}) return_from_a_loop<<<1, 64>>>(out, count);
  return fetch(out + 999) == 999;
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
