// Working code that looks like the faults of faulty.cu.
#include <cublas_v2.h>
#include <mma.h>

#include "../checks/scenario.h"

__global__ void fill(int* out) { out[threadIdx.x] = threadIdx.x; }
SCENARIO(probe_for_the_largest_block) {
  int* const out = zeros(4096);
  int threads = 4096;
  do {
    fill<<<1, threads /= 2>>>(out);
  } while (cudaGetLastError() != cudaSuccess);
  return threads == 1024;
}

struct Padded {
  char tag;
  double value;
};
__global__ void copy_structures(Padded* out, int shift) {
  __shared__ Padded staged[32];
  staged[threadIdx.x].tag = 1;
  staged[threadIdx.x].value = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = staged[(threadIdx.x + shift) % 32];
}
SCENARIO(padding_reaches_the_host) {
  Padded* const out = unwritten<Padded>(32);
  copy_structures<<<1, 32>>>(out, 3);
  return fetch(out).value == 3;
}

__global__ void copy_out_whole_tile(int* out, int count) {
  __shared__ int tile[32];
  if (threadIdx.x < count) tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x];
}
SCENARIO(spare_slots_stay_on_the_device) {
  int* const out = zeros(32);
  copy_out_whole_tile<<<1, 32>>>(out, 20);
  return fetch(out + 31) == 1;
}

__global__ void copy_then_clear(int* out, int count) {
  __shared__ int tile[32];
  if (threadIdx.x < count) tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x];
  __syncthreads();
  if (threadIdx.x >= count) out[31 - threadIdx.x] = 0;
}
SCENARIO(spare_slots_in_managed_memory_are_skipped_or_overwritten) {
  int* out = nullptr;
  cudaMallocManaged(&out, 32 * sizeof(int));
  copy_out_whole_tile<<<1, 32>>>(out, 20);
  fill<<<1, 1>>>(out);
  cudaMemset(out + 1, 0, sizeof(int));
  cudaDeviceSynchronize();
  static_cast<volatile int*>(out)[2] = 0;
  const int sum = out[0] + out[1] + out[2] + out[31];
  copy_then_clear<<<1, 32>>>(out, 20);
  cudaDeviceSynchronize();
  return sum == 1 && out[0] + out[5] == 0;
}

__global__ void keep_if_found(const int* in, int count, int* out) {
  int place;
  bool found = false;
  for (int i = 0; i < count; ++i) {
    if (in[i] > 0) found = true, place = i;
  }
  *out = found ? place : -1;
}
SCENARIO(variable_used_only_where_it_is_set) {
  int* const out = zeros(1);
  keep_if_found<<<1, 1>>>(zeros(8), 8, out);
  return fetch(out) == -1;
}

__global__ void assign_bits(unsigned* bitmap) {
  const unsigned bit = 1U << threadIdx.x;
  threadIdx.x % 2 == 0 ? atomicOr(bitmap, bit) : atomicAnd(bitmap, ~bit);
}
SCENARIO(every_bit_is_set_or_cleared) {
  unsigned* const bitmap = unwritten<unsigned>(1);
  assign_bits<<<1, 32>>>(bitmap);
  return fetch(bitmap) == 0x55555555;
}

SCENARIO(product_overwrites_its_result) {
  cublasHandle_t blas;
  cublasCreate(&blas);
  const float one = 1, zero = 0;
  float* const result = unwritten<float>(64);
  cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &one, zeros<float>(64), 8, zeros<float>(64),
              8, &zero, result, 8);
  return fetch(result) == 0;
}

__global__ void load_padded_tile(float* out) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half tile[17][24];
  for (int i = threadIdx.x; i < 17 * 24; i += 32) tile[i / 24][i % 24] = 1;
  __syncthreads();
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  load_matrix_sync(a, tile[1], 24);
  out[threadIdx.x] = a.x[0];
}
SCENARIO(wmma_rows_at_multiples_of_sixteen_bytes) {
  float* const out = zeros<float>(32);
  load_padded_tile<<<1, 32>>>(out);
  return fetch(out) == 1;
}

__device__ __noinline__ void reverse_or_leave(int* out, int count) {
  __shared__ int tile[64];
  if (threadIdx.x >= count) {
    out[threadIdx.x] = 0;
    return;
  }
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = tile[count - 1 - threadIdx.x];
}
__global__ void call_reverse(int* out, int count) { reverse_or_leave(out, count); }
SCENARIO(early_return_within_a_call) {
  int* const out = zeros(64);
  call_reverse<<<1, 64>>>(out, 40);
  return fetch(out) == 39;
}

__global__ void arrive_and_leave(int* out) {
  __shared__ int row[32];
  if (threadIdx.x < 32) {
    row[threadIdx.x] = 5;
    asm volatile("bar.arrive 1, 96;" ::: "memory");
    out[threadIdx.x] = 1;
  } else {
    asm volatile("bar.sync 1, 96;" ::: "memory");
    out[threadIdx.x] = row[threadIdx.x % 32];
  }
}
SCENARIO(producer_arrives_works_on_and_exits) {
  int* const out = zeros(96);
  arrive_and_leave<<<1, 96>>>(out);
  return fetch(out + 95) == 5;
}

__global__ void hand_over_in_a_block(int* data, int* flag, int* out) {
  const int lane = threadIdx.x % 32;
  if (threadIdx.x < 32) {
    data[lane] = 1;
    __threadfence_block();
    __syncwarp();
    if (lane == 0) atomicExch_block(flag, 1);
  } else {
    while (lane == 0 && atomicAdd_block(flag, 0) == 0) {
    }
    __syncwarp();
    __threadfence_block();
    out[lane] = data[31 - lane];
  }
}
SCENARIO(block_fences_beside_warp_syncs_in_global_memory) {
  int* const out = zeros(32);
  hand_over_in_a_block<<<1, 64>>>(zeros(32), zeros(1), out);
  return fetch(out) == 1;
}

// Its registers repeat, and only memory counts the rounds.
__global__ void count_down_in_memory(int* left) {
  __shared__ int parity[64];
  for (bool goes_on = true; goes_on;) {
    parity[threadIdx.x] = 0;
    __syncthreads();
    if (threadIdx.x == 0) --*left;
    parity[threadIdx.x ^ 1] = 1;
    __syncthreads();
    goes_on = *left > 0 && parity[threadIdx.x] == 1;
    __syncthreads();
  }
}
SCENARIO(long_loop_that_memory_ends) {
  int *const left = zeros(1), rounds = 40000;
  cudaMemcpy(left, &rounds, sizeof rounds, cudaMemcpyHostToDevice);
  count_down_in_memory<<<1, 64>>>(left);
  return fetch(left) == 0;
}

__global__ void push_unless_full(int* size, int* slots, int capacity) {
  const int seen = *static_cast<volatile int*>(size);
  if (seen > capacity) printf("the size %d is out of range\n", seen);
  if (seen < capacity) slots[atomicAdd(size, 1)] = 1;
}
SCENARIO(look_at_a_counter_that_a_warning_prints) {
  push_unless_full<<<4, 32>>>(zeros(1), zeros(128), 128);
  return true;
}

__global__ void set_and_read_own_bit(unsigned* bits, int* results) {
  const unsigned own = 1U << blockIdx.x;
  atomicOr(bits, own);
  __threadfence();
  const unsigned word = *static_cast<volatile unsigned*>(bits);
  __threadfence();
  results[blockIdx.x] = (word & own) != 0;
}
SCENARIO(atomic_load_made_of_fences) {
  set_and_read_own_bit<<<8, 1>>>(reinterpret_cast<unsigned*>(zeros(1)), zeros(8));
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
__global__ void search_in_vain_and_then_find(int* in, int count, int wanted, int* out) {
  in[count] = 7;
  int found[2];
#pragma unroll 1
  for (int half = 0; half < 2; ++half) found[half] = last_positive(in + half * count, count);
  *out = found[wanted] + 1;
}
SCENARIO(unwritten_result_of_an_earlier_call_is_dropped) {
  int* const out = zeros(1);
  search_in_vain_and_then_find<<<1, 1>>>(zeros(8), 4, 1, out);
  return fetch(out) == 8;
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
