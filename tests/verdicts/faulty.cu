// Faults that are easy to let pass, one in each scenario. faults_test.cpp has the verdicts.
#include <cublas_v2.h>
#include <mma.h>

#include <cassert>

#include "../checks/scenario.h"

// Work that did not run.

__global__ void fill(int* out) { out[threadIdx.x] = threadIdx.x; }
SCENARIO(launch_rejected_and_reported) {
  fill<<<1, 2048>>>(zeros(2048));
  std::puts(cudaGetErrorName(cudaGetLastError()));
  return true;
}

__global__ void other_fill(int* out) { out[threadIdx.x] = 1; }
SCENARIO(launch_rejected_while_another_kernel_runs) {
  fill<<<0, 32>>>(zeros(32));
  cudaGetLastError();
  other_fill<<<1, 32>>>(zeros(32));
  return true;
}

SCENARIO(memset_past_the_end) {
  return cudaMemset(zeros(8), 0, 9 * sizeof(int)) == cudaErrorInvalidValue;
}
SCENARIO(copy_of_freed_memory) {
  int *const freed = zeros(1), value = 0;
  cudaFree(freed);
  return cudaMemcpy(&value, freed, sizeof value, cudaMemcpyDeviceToHost) != cudaSuccess;
}
SCENARIO(freed_twice) {
  int* const memory = zeros(1);
  fill<<<1, 1>>>(memory);
  cudaFree(memory);
  return cudaFree(memory) != cudaSuccess;
}

__global__ void expect_positive(int value) { assert(value > 0); }
SCENARIO(assertion_whose_error_is_ignored) {
  expect_positive<<<1, 1>>>(-1);
  cudaDeviceSynchronize();
  cudaDeviceReset();
  return true;
}

// Volatile data.

__global__ void take_slot(volatile int* next, int* slots) {
  const int slot = *next;
  *next = slot + 1;
  slots[blockIdx.x] = slot;
}
SCENARIO(volatile_counter) {
  take_slot<<<4, 1>>>(zeros(1), zeros(4));
  return true;
}

__global__ void publish_volatile(volatile int* data, volatile int* ready, int* out) {
  if (blockIdx.x == 0) {
    *data = 7;
    *ready = 1;
  } else {
    while (*ready == 0) {
    }
    *out = *data;
  }
}
SCENARIO(volatile_message_without_a_fence) {
  publish_volatile<<<2, 1>>>(zeros(1), zeros(1), zeros(1));
  return true;
}

// Undefined values.

__global__ void largest_positive(const int* in, int count, int* out) {
  int found;
  for (int i = 0; i < count; ++i) {
    if (in[i] > 0) found = in[i] * i;
  }
  *out = found + 1;
}
SCENARIO(variable_set_on_some_paths) {
  largest_positive<<<1, 1>>>(zeros(8), 8, zeros(1));
  return true;
}

__device__ __noinline__ int last_positive(const int* in, int count) {
  int found;
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    if (in[i] > 0) found = in[i];
  }
  return found;
}
__global__ void search_twice(int* in, int count, int* out) {
  in[0] = 1;
  const int first = last_positive(in, count);
  *out = first + 3 * last_positive(in + count, count);
}
SCENARIO(variable_set_only_in_an_earlier_call) {
  search_twice<<<1, 1>>>(zeros(8), 4, zeros(1));
  return true;
}

__global__ void count_privately(const int* keys, int* out) {
  int bins[16];
  for (int i = 0; i < 64; ++i) ++bins[keys[i] % 16];
  out[threadIdx.x] = bins[keys[threadIdx.x] % 16];
}
SCENARIO(local_bins_never_cleared) {
  count_privately<<<1, 32>>>(zeros(64), zeros(32));
  return true;
}

__global__ void keep_common_bits(unsigned* common) { atomicAnd(common, ~threadIdx.x); }
SCENARIO(mask_never_set) {
  unsigned* const common = unwritten<unsigned>(1);
  keep_common_bits<<<1, 32>>>(common);
  fetch(common);
  return true;
}

__global__ void copy_out_whole_tile(int* out, int count) {
  __shared__ int tile[32];
  if (threadIdx.x < count) tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x];
}
SCENARIO(unwritten_slot_is_fetched) {
  int* const out = zeros(32);
  copy_out_whole_tile<<<1, 32>>>(out, 20);
  fetch(out);
  return true;
}

SCENARIO(unwritten_slot_in_managed_memory) {
  int* out = nullptr;
  cudaMallocManaged(&out, 32 * sizeof(int));
  copy_out_whole_tile<<<1, 32>>>(out, 20);
  cudaDeviceSynchronize();
  return out[31] + out[0] == 2;
}

SCENARIO(product_added_to_nothing) {
  cublasHandle_t blas;
  cublasCreate(&blas);
  const float one = 1;
  cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &one, zeros<float>(64), 8, zeros<float>(64),
              8, &one, unwritten<float>(64), 8);
  return true;
}

// Bounds.

__global__ void load_padded_tile(float* out) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half tile[16][18];
  for (int i = threadIdx.x; i < 16 * 18; i += 32) tile[i / 18][i % 18] = 1;
  __syncthreads();
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  load_matrix_sync(a, tile[0], 18);
  out[threadIdx.x] = a.x[0];
}
SCENARIO(wmma_tile_padded_against_bank_conflicts) {
  load_padded_tile<<<1, 32>>>(zeros<float>(32));
  return true;
}

// Barriers.

__device__ __noinline__ void reverse_part(int* out, int count) {
  __shared__ int tile[64];
  if (threadIdx.x < count) {
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
  }
  out[threadIdx.x] = threadIdx.x < count ? tile[count - 1 - threadIdx.x] : 0;
}
__global__ void call_reverse(int* out, int count) { reverse_part(out, count); }
SCENARIO(barrier_skipped_within_a_call) {
  call_reverse<<<1, 64>>>(zeros(64), 40);
  return true;
}

// Races that only some schedules, or only some of a word's history, show.

__global__ void reuse_after_too_few(int* slot, int* done, int* out) {
  if (blockIdx.x + 1 < gridDim.x) {
    out[blockIdx.x] = *slot;
    __threadfence();
    atomicAdd(done, 1);
    return;
  }
  while (atomicAdd(done, 0) < gridDim.x - 2) {
  }
  __threadfence();
  *slot = 1;
}
SCENARIO(writer_waits_for_all_readers_but_one) {
  reuse_after_too_few<<<8, 1>>>(zeros(1), zeros(1), zeros(8));
  return true;
}

__global__ void total_in_last_block(int* sum, int* out) {
  const int before = atomicAdd(sum, 1);
  out[blockIdx.x] = before;
  if (blockIdx.x == gridDim.x - 1) out[gridDim.x] = *sum;
}
SCENARIO(last_block_in_number_reads_the_total) {
  total_in_last_block<<<8, 1>>>(zeros(1), zeros(9));
  return true;
}

__global__ void print_total(int* sum) {
  atomicAdd(sum, 1);
  if (blockIdx.x == gridDim.x - 1) printf("%d\n", *static_cast<volatile int*>(sum));
}
SCENARIO(volatile_total_is_printed_too_soon) {
  print_total<<<8, 1>>>(zeros(1));
  return true;
}

__global__ void signal_twice(int* data, int* flag, int* turn, int* out) {
  if (blockIdx.x == 0) {
    data[0] = 1;
    __threadfence();
    atomicExch(flag, 1);
    while (atomicAdd(turn, 0) == 0) {
    }
    data[1] = 2;
    atomicExch(flag, 1);
    return;
  }
  for (int round = 0; round < 2; ++round) {
    while (atomicAdd(flag, 0) == 0) {
    }
    __threadfence();
    out[round] = data[round];
    *flag = 0;
    __threadfence();
    atomicExch(turn, 1);
  }
}
SCENARIO(flag_reset_and_then_set_without_a_fence) {
  signal_twice<<<2, 1>>>(zeros(2), zeros(1), zeros(1), zeros(2));
  return true;
}

__global__ void hand_over_by_block_fences(int* data, int* flag, int* out) {
  if (blockIdx.x == 0) {
    data[threadIdx.x] = 1;
    __threadfence_block();
    __syncwarp();
    if (threadIdx.x == 0) atomicExch(flag, 1);
  } else {
    while (atomicAdd(flag, 0) == 0) {
    }
    __threadfence();
    out[threadIdx.x] = data[31 - threadIdx.x];
  }
}
SCENARIO(block_fence_before_a_warp_sync_and_a_far_flag) {
  hand_over_by_block_fences<<<2, 32>>>(zeros(32), zeros(1), zeros(32));
  return true;
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
