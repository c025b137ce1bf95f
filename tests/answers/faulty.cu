// Faults whose reports must say the right thing, beyond their kind and line.
#include <cuda_pipeline.h>

#include <cstdint>

#include "../checks/scenario.h"

// Names

struct Node {
  int left, right;
  float data;
  double box[2][3];
};
struct Tree {
  int size;
  Node* nodes;
};
struct Cursor {
  int position, base;
};
__device__ Node pool[8];

__device__ void set_data(Node* nodes, int index) { nodes[index].data = blockIdx.x; }
__device__ void set_root(Node* nodes) {
  set_data(nodes, 20);
}
__global__ void through_helpers(Node* nodes) {
  set_root(nodes);
}
SCENARIO(member_of_parameter) { return through_helpers<<<2, 1>>>(zeros<Node>(32)), true; }

__global__ void through_structure(Tree tree) { tree.nodes[3].box[1][2] = blockIdx.x; }
SCENARIO(pointer_in_structure) { return through_structure<<<2, 1>>>({8, zeros<Node>(8)}), true; }

__global__ void set_right(Node* node) { node->right = blockIdx.x; }
SCENARIO(single_structure) { return set_right<<<2, 1>>>(zeros<Node>(1)), true; }

__global__ void set_pool() { pool[5].right = blockIdx.x; }
SCENARIO(member_of_variable) { return set_pool<<<2, 1>>>(), true; }

#define PADDING 1
template <class T, int kSide>
__global__ void read_tile(T* out) {
  __shared__ T tile[kSide][kSide + PADDING];
  if (threadIdx.x == 0) tile[2][out[0] == 0] = 1;
  if (threadIdx.x == 32) out[1] = tile[2][out[0] == 0];
}
SCENARIO(tile_of_template) { return read_tile<double, 4><<<1, 64>>>(zeros<double>(2)), true; }

__global__ void read_cursor(int* größe) {
  __shared__ Cursor zähler[2];
  if (threadIdx.x == 0) zähler[1].base = größe[0];
  if (threadIdx.x == 32) größe[1] = zähler[1].base;
}
SCENARIO(split_and_not_ascii) { return read_cursor<<<1, 64>>>(zeros(2)), true; }
SCENARIO(parameter_not_ascii) { return read_cursor<<<1, 33>>>(zeros(1)), true; }

// Advice

__global__ void count_all(int* total) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *total = 0;
  atomicAdd(total, 1);
}
SCENARIO(counter_cleared_by_one_block) { return count_all<<<4, 32>>>(zeros(1)), true; }

__global__ void take_slots(int* slots) {
  __shared__ int next;
  if (threadIdx.x == 0) next = 0;
  slots[threadIdx.x] = atomicAdd(&next, 1);
}
SCENARIO(ticket_cleared_without_barrier) { return take_slots<<<1, 64>>>(zeros(64)), true; }

// Three copies are in flight, in two stages.
__global__ void sum_tiles(const int* in, int* out, int tiles) {
  __shared__ int stages[2][32];
  const auto fetch = [&](int tile) {
    if (tile < tiles) __pipeline_memcpy_async(&stages[tile % 2][threadIdx.x], in + 32 * tile + threadIdx.x, 4);
    __pipeline_commit();
  };
  fetch(0), fetch(1);
  for (int tile = 0; tile < tiles; ++tile) {
    fetch(tile + 2);
    __pipeline_wait_prior(2);
    out[threadIdx.x] += stages[tile % 2][threadIdx.x];
  }
}
SCENARIO(too_few_stages) {
  std::vector<int> host(32 * 6);
  for (size_t i = 0; i < host.size(); ++i) host[i] = i;
  int* const in = zeros(host.size());
  cudaMemcpy(in, host.data(), host.size() * sizeof(int), cudaMemcpyHostToDevice);
  return sum_tiles<<<1, 32>>>(in, zeros(32), 6), true;
}

__global__ void differences(const float* in, float* out) {
  out[threadIdx.x] = in[threadIdx.x] - in[threadIdx.x - 1];
}
SCENARIO(unsigned_index_below_zero) { return differences<<<1, 32>>>(zeros<float>(32), zeros<float>(32)), true; }

__global__ void mark_row(char* image, const int* row, int pitch) {
  image[static_cast<int>(static_cast<unsigned>(*row) * pitch)] = 1;
}
SCENARIO(signed_index_overflows) {
  const int row = 3, pitch = 1 << 30;
  int* const rows = zeros(1);
  cudaMemcpy(rows, &row, sizeof row, cudaMemcpyHostToDevice);
  return mark_row<<<1, 1>>>(unwritten<char>(size_t{4} << 30), rows, pitch), true;
}

__global__ void locked_add(int* lock, int* total) {
  while (atomicCAS(lock, 0, 1) != 0) {}
  *total += 1;
  *lock = 0;
}
SCENARIO(lock_with_several_faults) { return locked_add<<<4, 1>>>(zeros(1), zeros(1)), true; }

// One lane of each node's two threads goes on, though it waits for no other lane's part.
__global__ void sum_upwards(int* sums, int* arrivals, int leaves) {
  int node = leaves + blockIdx.x;
  sums[node * 64 + threadIdx.x] = 1;
  if (threadIdx.x != 0) return;
  while ((node /= 2) != 0) {
    if (atomicAdd(&arrivals[node], 1) == 0) return;
    sums[node * 64 + 63] = sums[2 * node * 64 + 63] + sums[(2 * node + 1) * 64 + 63];
  }
}
SCENARIO(tree_pass_with_several_faults) { return sum_upwards<<<8, 64>>>(zeros(16 * 64), zeros(8), 8), true; }

__global__ void scan_in_branch(int* out) {
  __shared__ int sums[128];
  const int i = threadIdx.x;
  sums[i] = 1;
  for (int reach = 1; reach < blockDim.x; reach *= 2) {
    __syncthreads();
    if (i >= reach) sums[i] += sums[i - reach];
  }
  out[i] = sums[i];
}
SCENARIO(statement_in_branch_races_with_itself) {
  int* const out = zeros(128);
  return scan_in_branch<<<1, 128>>>(out), fetch(out + 127) == 128;
}

// It would take minutes to check every one of its races.
__global__ void race_all_along(int* out, int rounds) {
  __shared__ int ring[256], late[2];
  int sum = 0;
  for (int round = 0; round < rounds; ++round) {
    ring[threadIdx.x] = round;
    sum += ring[(threadIdx.x + 32) % 256];
    __syncthreads();
  }
  if (blockIdx.x == 300) late[out[0]] = threadIdx.x, sum += late[out[0] / 2];
  out[1 + blockIdx.x * 256 + threadIdx.x] = sum;
}
SCENARIO(long_launch_that_races) { return race_all_along<<<4096, 256>>>(zeros(1 + 4096 * 256), 200), true; }

// Hangs

__global__ void keep_lock(int* lock) {
  while (atomicCAS(lock, 0, 1) != 0) {}
  if (blockIdx.x % 2 == 0) atomicExch(lock, 0);
}
SCENARIO(lock_never_released) { return keep_lock<<<4, 1>>>(zeros(1)), true; }

__global__ void pulse(int* flag) {
  if (blockIdx.x == 0) {
    atomicExch(flag, 7);
    atomicExch(flag, 0);
  } else {
    while (atomicAdd(flag, 0) != 7) {}
  }
}
SCENARIO(flag_lowered_too_soon) { return pulse<<<8, 1>>>(zeros(1)), true; }

__global__ void expect_too_much(const int* in) {
  __shared__ alignas(16) int tile[16];
  __shared__ uint64_t loaded;
  const unsigned barrier = __cvta_generic_to_shared(&loaded), to = __cvta_generic_to_shared(tile);
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier) : "memory");
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 80;" ::"r"(barrier) : "memory");
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 64, [%2];" ::"r"(to), "l"(in), "r"(barrier) : "memory");
  for (int done = 0; !done;)
    asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p;}" : "=r"(done) : "r"(barrier) : "memory");
}
SCENARIO(mbarrier_lacks_bytes) { return expect_too_much<<<1, 1>>>(zeros(16)), true; }

// No GPU holds so many blocks, and the race comes only after they have all met.
__global__ void meet_then_race(unsigned* arrivals, int* out) {
  atomicAdd(arrivals, 1);
  while (atomicAdd(arrivals, 0) < gridDim.x) {}
  *out = blockIdx.x;
}
SCENARIO(race_behind_a_hang) { return meet_then_race<<<5000, 1>>>(zeros<unsigned>(1), zeros(1)), true; }

// Causes

__global__ void first_warp_only(int* out) {
  __shared__ int tile[32];
  if (threadIdx.x < 32) {
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = tile[31 - threadIdx.x];
  }
}
SCENARIO(barrier_with_nothing_after_it) { return first_warp_only<<<1, 64>>>(zeros(32)), true; }

__global__ void others_return(int* out) {
  __shared__ int tile[32];
  if (threadIdx.x >= 32) return;
  tile[threadIdx.x] = threadIdx.x;
  if (out != nullptr) __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x];
}
SCENARIO(barrier_after_a_return) { return others_return<<<1, 64>>>(zeros(32)), true; }

__global__ void skip_and_collide(int* out, int* last) {
  if (threadIdx.x < 32) __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = 1;
  if (threadIdx.x == 0) *last = blockIdx.x;
}
SCENARIO(barrier_beside_another_race) { return skip_and_collide<<<2, 64>>>(zeros(128), zeros(1)), true; }

// Choosing kernels

template <class T, unsigned kWidth, class Tag = void>
__global__ void fill(T* out) { *out = blockIdx.x; }
struct ATagWhoseNameIsSoLongThatAReportLeavesOutTheTemplateArgumentsOfAnyKernelThatHasItAmongThemForShort;
SCENARIO(three_instances) {
  using Tag = ATagWhoseNameIsSoLongThatAReportLeavesOutTheTemplateArgumentsOfAnyKernelThatHasItAmongThemForShort;
  fill<float, 128><<<2, 1>>>(zeros<float>(1));
  fill<int, 256><<<2, 1>>>(zeros(1));
  fill<short, 64, Tag><<<2, 1>>>(zeros<short>(1));
  return true;
}
SCENARIO(fine_then_hung) {
  set_pool<<<1, 1>>>();
  return keep_lock<<<4, 1>>>(zeros(1)), true;
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
