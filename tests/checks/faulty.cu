// One fault in each scenario. The test has what gridlock must say of it.
#include <cassert>

#include "scenario.h"

__global__ void read_at(const int* in, int* out) { *out = *in; }
SCENARIO(null_pointer) {
  read_at<<<1, 1>>>(nullptr, zeros(1));
  return true;
}
SCENARIO(host_pointer) {
  const int on_host = 0;
  read_at<<<1, 1>>>(&on_host, zeros(1));
  return true;
}
SCENARIO(before_the_start) {
  read_at<<<1, 1>>>(zeros(8) - 1, zeros(1));
  return true;
}
SCENARIO(misaligned) {
  read_at<<<1, 1>>>(reinterpret_cast<int*>(zeros<char>(16) + 2), zeros(1));
  return true;
}
SCENARIO(after_free) {
  int* const freed = zeros(1);
  cudaFree(freed);
  read_at<<<1, 1>>>(freed, zeros(1));
  return true;
}

__global__ void overrun_shared(int* out, int shift) {
  __shared__ int first[32], second[32];
  first[threadIdx.x] = second[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = first[threadIdx.x + shift] + second[31 - threadIdx.x];
}
SCENARIO(from_one_shared_array_into_the_next) {
  overrun_shared<<<1, 32>>>(zeros(32), 1);
  return true;
}

__global__ void free_twice(int times) {
  void* const memory = malloc(16);
  for (int i = 0; i < times; ++i) free(memory);
}
SCENARIO(double_free) {
  free_twice<<<1, 1>>>(2);
  return true;
}

__global__ void add_to(int* sum) { atomicAdd(sum, 1); }
SCENARIO(counter_never_cleared) {
  add_to<<<2, 32>>>(unwritten(1));
  return true;
}

__global__ void count_in_shared(int* out) {
  __shared__ int bins[32];
  atomicAdd(&bins[threadIdx.x / 2], 1);
  __syncthreads();
  if (threadIdx.x < 32) out[threadIdx.x] = bins[threadIdx.x];
}
SCENARIO(shared_bins_never_cleared) {
  count_in_shared<<<1, 64>>>(zeros(32));
  return true;
}

__global__ void branch_on(const int* in, int* out) {
  if (*in == 5) atomicAdd(out, 1);
}
SCENARIO(branch_on_a_copy_of_nothing) {
  int* const copy = zeros(1);
  read_at<<<1, 1>>>(unwritten(1), copy);
  branch_on<<<1, 1>>>(copy, zeros(1));
  return true;
}

__global__ void look_up(const int* index, const int* table, int* out) { *out = table[*index]; }
SCENARIO(unwritten_index) {
  look_up<<<1, 1>>>(unwritten(1), zeros(4), zeros(1));
  return true;
}

__global__ void two_barriers(int* out, int split) {
  if (threadIdx.x < split) {
    out[threadIdx.x] = 1;
    __syncthreads();
    atomicAdd(out + 64, 1);
  } else {
    atomicAdd(out + 65, 1);
    __syncthreads();
    out[threadIdx.x] = 2;
  }
}
SCENARIO(warp_split_over_two_barriers) {
  two_barriers<<<1, 64>>>(zeros(66), 16);
  return true;
}
SCENARIO(warps_at_two_barriers) {
  two_barriers<<<1, 64>>>(zeros(66), 32);
  return true;
}

__global__ void barrier_inside_an_if(int* out, int count) {
  __shared__ int staged[64];
  int value = -1;
  if (threadIdx.x < count) {
    staged[threadIdx.x] = threadIdx.x;
    __syncthreads();
    value = staged[count - 1 - threadIdx.x];
  }
  out[threadIdx.x] = value;
}
SCENARIO(lanes_skip_a_barrier) {
  barrier_inside_an_if<<<1, 64>>>(zeros(64), 45);
  return true;
}

__global__ void barrier_in_uneven_loop(int* out, int count) {
  int sum = 0;
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    sum += i;
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
SCENARIO(lanes_leave_a_loop_with_a_barrier) {
  barrier_in_uneven_loop<<<1, 64>>>(zeros(64), 100);
  return true;
}

__global__ void shuffle_with(int* out, unsigned mask) {
  out[threadIdx.x] = __shfl_sync(mask, threadIdx.x, 0);
}
SCENARIO(outside_own_mask) {
  shuffle_with<<<1, 32>>>(zeros(32), 0xFFFF);
  return true;
}

__global__ void count_spins(volatile int* never, long long* spins) {
  long long count = 0;
  while (*never == 0) ++count;
  *spins = count;
}
SCENARIO(spin_with_a_counter) {
  count_spins<<<1, 1>>>(zeros(1), zeros<long long>(1));
  return true;
}

__global__ void show_spins(volatile int* never, volatile long long* spins) {
  for (long long count = 0; *never == 0; ++count) *spins = count;
}
SCENARIO(spin_that_stores_its_count) {
  show_spins<<<1, 1>>>(zeros(1), zeros<long long>(1));
  return true;
}

__global__ void count_plain_spins(int* flag, long long* spins) {
  if (blockIdx.x == 1) *flag = 1;
  long long count = 0;
  for (; __ldcg(flag) == 0; ++count) __threadfence();
  spins[blockIdx.x] = count;
}
SCENARIO(plain_spin_with_a_counter) {
  count_plain_spins<<<2, 1>>>(zeros(1), zeros<long long>(2));
  return true;
}

__global__ void spin_as_a_block(volatile int* never) {
  while (__syncthreads_or(*never) == 0) {
  }
}
SCENARIO(spin_with_a_barrier) {
  spin_as_a_block<<<2, 64>>>(zeros(1));
  return true;
}

__global__ void lock_twice(int* lock) {
  for (int i = 0; i < 2; ++i) {
    while (atomicExch(lock, 1) != 0) __nanosleep(100);
  }
}
SCENARIO(lock_taken_twice) {
  lock_twice<<<1, 1>>>(zeros(1));
  return true;
}

__global__ void never_advance(int* out, int step) {
  int sum = 0;
  for (int i = 0; out[i] == 0; i += step) sum |= out[i + 1];
  out[10] = sum;
}
SCENARIO(loop_with_a_step_of_zero) {
  never_advance<<<1, 1>>>(zeros(16), 0);
  return true;
}

__global__ void write_own_index(int* out) { *out = threadIdx.x; }
SCENARIO(lanes_write_different_values) {
  write_own_index<<<1, 32>>>(zeros(1));
  return true;
}

__global__ void increment(int* counter) { ++*counter; }
SCENARIO(lanes_increment_one_word) {
  increment<<<1, 32>>>(zeros(1));
  return true;
}

__global__ void overlap_by_one(int* out) { out[blockIdx.x * 63 + threadIdx.x] = blockIdx.x; }
SCENARIO(neighbouring_blocks_overlap) {
  overlap_by_one<<<300, 64>>>(zeros(300 * 64));
  return true;
}

__global__ void reuse_tile(const int* in, int* out, int tiles) {
  __shared__ int tile[128];
  int sum = 0;
  for (int i = 0; i < tiles; ++i) {
    tile[threadIdx.x] = in[threadIdx.x] + i;
    __syncthreads();
    for (int k = 0; k < 128; ++k) sum += tile[k];
  }
  out[threadIdx.x] = sum;
}
SCENARIO(tile_overwritten_while_read) {
  reuse_tile<<<1, 128>>>(zeros(128), zeros(128), 3);
  return true;
}

__global__ void clear_then_count(int* out) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  atomicAdd(&count, 1);
  __syncthreads();
  if (threadIdx.x == 0) *out = count;
}
SCENARIO(atomics_before_the_clearing) {
  clear_then_count<<<1, 128>>>(zeros(1));
  return true;
}

__global__ void pass_message(int* data, volatile int* flag, int* out) {
  if (blockIdx.x == 0) {
    *data = 1;
    __threadfence_block();
    *flag = 1;
  } else {
    while (*flag == 0) {
    }
    __threadfence();
    *out = *data;
  }
}
SCENARIO(fence_for_the_block_only) {
  pass_message<<<2, 1>>>(zeros(1), zeros(1), zeros(1));
  return true;
}

__global__ void store_in_bulk(int* out) {
  __shared__ alignas(16) int tile[64];
  tile[threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x != 0) return;
  const unsigned from = __cvta_generic_to_shared(tile);
  asm volatile(
      "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;"
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(out),
      "r"(from)
      : "memory");
}
SCENARIO(bulk_store_without_a_proxy_fence) {
  store_in_bulk<<<1, 64>>>(zeros(64));
  return true;
}

__global__ void copy_and_reverse(const int* in, int* out) {
  __shared__ int tile[64];
  const unsigned to = __cvta_generic_to_shared(tile + threadIdx.x);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(in + threadIdx.x)
               : "memory");
  asm volatile("cp.async.wait_all;" ::: "memory");
  out[threadIdx.x] = tile[63 - threadIdx.x];
}
SCENARIO(wait_with_no_barrier_after_it) {
  copy_and_reverse<<<1, 64>>>(zeros(64), zeros(64));
  return true;
}

__global__ void __cluster_dims__(2, 1, 1) read_from_peer(int* out) {
  __shared__ int value;
  value = 1;
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
  if (blockIdx.x == 0) *out = *static_cast<int*>(__cluster_map_shared_rank(&value, 1));
}
SCENARIO(peer_block_may_have_exited) {
  read_from_peer<<<2, 32>>>(zeros(1));
  return true;
}

__global__ void halve_with_barrier_inside(int* sums) {
  for (int half = blockDim.x / 2; half > 0; half /= 2) {  // a return in a comment is none
    if (threadIdx.x < half) {
      sums[threadIdx.x] += sums[threadIdx.x + half];
      __syncthreads();
    }
  }
}
SCENARIO(barrier_in_a_shrinking_branch) {
  halve_with_barrier_inside<<<1, 128>>>(zeros(128));
  return true;
}

__global__ void keep_largest(int* out) {
  __shared__ int largest;
  if (threadIdx.x == 0) largest = -1;
  __syncthreads();
  if (int(threadIdx.x) > largest) {
    largest = threadIdx.x;
  }
  __syncthreads();
  *out = largest;
}
SCENARIO(maximum_without_an_atomic) {
  keep_largest<<<1, 128>>>(zeros(1));
  return true;
}

__global__ void count_down(int* out) {
  __shared__ int rounds;
  if (threadIdx.x == 0) rounds = 3;
  __syncthreads();
  while (rounds > 0) {
    out[threadIdx.x] += 1;
    if (threadIdx.x == 0) --rounds;
    __syncthreads();
  }
}
SCENARIO(one_thread_changes_the_loop_condition) {
  count_down<<<1, 128>>>(zeros(128));
  return true;
}

__global__ void read_then_overwrite(int* values, int* out) {
  if (threadIdx.x == 0) *out = values[70];
  values[threadIdx.x] = 1;
}
SCENARIO(one_thread_reads_what_another_overwrites) {
  read_then_overwrite<<<1, 128>>>(zeros(128), zeros(1));
  return true;
}

__global__ void unlock_plainly(int* lock, int* count) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  ++*count;
  __threadfence();
  *lock = 0;
}
SCENARIO(lock_released_by_a_plain_store) {
  unlock_plainly<<<8, 1>>>(zeros(1), zeros(1));
  return true;
}

__global__ void lock_for_the_block(int* lock, int* counts) {
  if (threadIdx.x == 0) {
    while (atomicCAS(lock, 0, 1) != 0) {
    }
  }
  ++counts[threadIdx.x];
  if (threadIdx.x == 0) atomicExch(lock, 0);
}
SCENARIO(lock_without_barriers_or_fences) {
  lock_for_the_block<<<8, 64>>>(zeros(1), zeros(64));
  return true;
}

__global__ void lock_in_shared(int* out) {
  __shared__ int lock, count;
  if (threadIdx.x == 0) lock = count = 0;
  __syncthreads();
  if (threadIdx.x % 32 != 0) return;
  while (atomicCAS(&lock, 0, 1) != 0) {
  }
  out[threadIdx.x] = ++count;
  atomicExch(&lock, 0);
}
SCENARIO(lock_within_a_block_without_fences) {
  lock_in_shared<<<1, 128>>>(zeros(128));
  return true;
}

__global__ void fence_too_early(int* partial, int* ticket, int* out) {
  __threadfence();
  partial[blockIdx.x * blockDim.x + threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x != 0 || atomicAdd(ticket, 1) != gridDim.x - 1) return;
  __threadfence();
  *out = partial[40] + partial[blockDim.x + 40];
}
SCENARIO(every_thread_fences_before_its_write) {
  fence_too_early<<<2, 64>>>(zeros(128), zeros(1), zeros(1));
  return true;
}

struct Body {
  float mass, charge;
};
template <class T>
__global__ void __launch_bounds__(64) overrun_named(const T* __restrict__ weights,  // (a, b)
                                                    Body* bodies, int shift = 0) {
  bodies[threadIdx.x + shift].charge = weights[threadIdx.x].y;
}
SCENARIO(argument_of_a_template) {
  overrun_named<<<1, 9>>>(zeros<float2>(8), zeros<Body>(9));
  return true;
}
SCENARIO(argument_of_unknown_type) {
  overrun_named<<<1, 8>>>(zeros<float2>(8), zeros<Body>(8), 1);
  return true;
}

struct script {};
template <class>
__global__ void mirror(int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;  // </span></pre><img src="x"><script>&amp;
  out[threadIdx.x] = tile[63 - threadIdx.x];
}
SCENARIO(markup_in_names_and_source) {
  mirror<script><<<1, 64>>>(zeros(64));
  return true;
}

__global__ void trap_on_zero(const int* value) {
  if (*value == 0) __trap();
}
SCENARIO(trap) {
  trap_on_zero<<<1, 1>>>(zeros(1));
  return true;
}

// Block 1 writes only if block 0 has taken all its steps before block 1 took its first.
__global__ void race_if_far_ahead(int* steps, int* out) {
  if (blockIdx.x == 0) {
    for (int i = 0; i < 12; ++i) atomicAdd(steps, 1);
    *out = 1;
  } else if (atomicAdd(steps, 0) == 12) {
    *out = 2;
  }
}
SCENARIO(race_on_a_rare_schedule) {
  race_if_far_ahead<<<2, 1>>>(zeros(1), zeros(1));
  return true;
}

__global__ void check_positive(int value) {
  printf("value %+5d %s %.2f %llx %c\n", value, "is", 2.5, 1ULL << 40, '!');
  assert(value > 0);
}
SCENARIO(failed_assertion) {
  check_positive<<<1, 1>>>(-3);
  return true;
}

__device__ __noinline__ int descend(const int* link) {
  return *link < 0 ? 1 : descend(link + *link) % 7 + *link;
}
__global__ void recurse_for_ever(int* out) { *out = descend(out); }
SCENARIO(endless_recursion) {
  recurse_for_ever<<<1, 1>>>(zeros(1));
  return true;
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
