// wgmma, bulk copies and tensor maps. See scenarios.cuh.
#include "hopper.cuh"
#include "scenarios.cuh"

constexpr int kThreads = 128, kTileWords = 512;
constexpr unsigned kOnes = 0x3c003c00;  // two halves

// A tile is 64 rows of A, whose first eight are also B.
__device__ unsigned long long matrix(const void* tile) {
  return (at(tile) & 0x3ffff) >> 4 | 8ULL << 16 | 16ULL << 32;
}

__device__ void fill(unsigned* tile, int words = kTileWords) {
  for (int i = threadIdx.x; i < words; i += blockDim.x) tile[i] = kOnes;  // <- no_proxy_fence fence_for_aliases
}

__device__ void fill_and_meet(unsigned* tile, int words = kTileWords) {
  fill(tile, words);
  fence_proxy();
  __syncthreads();
}

#define SUMS(d) "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w)
#define FENCE(d) PTX("wgmma.fence.sync.aligned;" : SUMS(d) :)
#define COMMIT() PTX("wgmma.commit_group.sync.aligned;" ::)
#define WAIT(d, left) PTX("wgmma.wait_group.sync.aligned " #left ";" : SUMS(d) :)
#define OPCODE "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, "
#define MULTIPLY(d, a, b) PTX(OPCODE "%4, %5, 1, 1, 1, 0, 0;" : SUMS(d) : "l"(matrix(a)), "l"(matrix(b)))
#define PRODUCT(d, a, b) FENCE(d); MULTIPLY(d, a, b); COMMIT(); WAIT(d, 0)

template <class Kernel, class... Arguments>
void launch(Kernel kernel, int threads, Arguments... arguments) {
  kernel<<<1, threads>>>(on_device<float>(2 * kThreads), fixed, arguments...);
}

#define KERNEL(name, ...)                                                \
  __global__ void name##_kernel(float* out, bool fixed, ##__VA_ARGS__)
#define TILE() __shared__ alignas(128) unsigned tile[kTileWords]; float4 d = {}

KERNEL(sums_read_early) {
  TILE();
  fill_and_meet(tile);
  FENCE(d);
  MULTIPLY(d, tile, tile);  // <- sums_read_early
  COMMIT();
  if (fixed) WAIT(d, 0);
  out[threadIdx.x] = d.x;  // <- sums_read_early
  WAIT(d, 0);
}
void sums_read_early() { launch(sums_read_early_kernel, kThreads); }

KERNEL(older_group_waited_for) {
  TILE();
  float4 newer = {};
  fill_and_meet(tile);
  FENCE(d);
  MULTIPLY(d, tile, tile);
  COMMIT();
  MULTIPLY(newer, tile, tile);  // <- older_group_waited_for
  COMMIT();
  WAIT(d, 1);
  out[threadIdx.x] = d.x;
  if (!fixed) out[kThreads + threadIdx.x] = newer.x;  // <- older_group_waited_for
  WAIT(newer, 0);
}
void older_group_waited_for() { launch(older_group_waited_for_kernel, kThreads); }

KERNEL(factor_overwritten, const volatile int* factors, int rounds) {
  TILE();
  fill_and_meet(tile);
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    const int a = factors[round];  // <- factor_overwritten
    FENCE(d);
    PTX(OPCODE "{%4, %4, %4, %4}, %5, 1, 1, 1, 0;" : SUMS(d) : "r"(a), "l"(matrix(tile)));  // <- factor_overwritten
    COMMIT();
    if (fixed) WAIT(d, 0);
  }
  WAIT(d, 0);
  out[threadIdx.x] = d.x;
}
void factor_overwritten() { launch(factor_overwritten_kernel, kThreads, x, 3); }

KERNEL(no_first_fence) {
  TILE();
  fill_and_meet(tile);
  if (fixed) FENCE(d);
  MULTIPLY(d, tile, tile);  // <- no_first_fence
  COMMIT();
  WAIT(d, 0);
  out[threadIdx.x] = d.x;
}
void no_first_fence() { launch(no_first_fence_kernel, kThreads); }

KERNEL(no_fence_after_scaling) {
  TILE();
  fill_and_meet(tile);
  PRODUCT(d, tile, tile);
  d.x *= 3;  // <- no_fence_after_scaling
  if (fixed) FENCE(d);
  MULTIPLY(d, tile, tile);  // <- no_fence_after_scaling
  COMMIT();
  WAIT(d, 0);
  out[threadIdx.x] = d.x;
}
void no_fence_after_scaling() { launch(no_fence_after_scaling_kernel, kThreads); }

KERNEL(no_proxy_fence, bool fences_aliases) {
  TILE();
  fill(tile);
  if (fences_aliases) PTX("fence.proxy.alias;" ::);
  __syncthreads();
  if (fixed) fence_proxy();
  PRODUCT(d, tile, tile);  // <- no_proxy_fence fence_for_aliases
  out[threadIdx.x] = d.x;
}
void no_proxy_fence() { launch(no_proxy_fence_kernel, kThreads, false); }
void fence_for_aliases() { launch(no_proxy_fence_kernel, kThreads, true); }

KERNEL(unwritten_factor) {
  TILE();
  fill_and_meet(tile, kTileWords / 2);
  PRODUCT(d, tile, tile);  // <- unwritten_factor
  if (threadIdx.x < (fixed ? 64 : 65)) out[threadIdx.x] = d.x;
}
void unwritten_factor() { launch(unwritten_factor_kernel, kThreads); }

KERNEL(factor_outside) {
  TILE();
  fill_and_meet(tile);
  PRODUCT(d, tile + (fixed ? 0 : 32), tile);  // <- factor_outside
  out[threadIdx.x] = d.x;
}
void factor_outside() { launch(factor_outside_kernel, kThreads); }

KERNEL(one_product, int step) {
  TILE();
  fill_and_meet(tile);
  PRODUCT(d, tile + threadIdx.x / 32 * step, tile);  // <- descriptor_for_each_warp three_warps
  out[threadIdx.x] = d.x;
}
void descriptor_for_each_warp() { launch(one_product_kernel, kThreads, fixed ? 0 : 128); }
void three_warps() { launch(one_product_kernel, fixed ? kThreads : 96, 0); }

// As in FlashAttention, a warpgroup may count twice at one barrier, to give itself the first turn.
KERNEL(arrives_then_waits) {
  PTX("bar.arrive 1, 64;" ::);
  PTX("bar.sync 1, 64;" ::);
  out[threadIdx.x] = 1;
}
void arrives_then_waits() { launch(arrives_then_waits_kernel, 32); }

#define LOAD(tile, from, full)                                                                          \
  arrive_expecting(full, sizeof tile);                                                                  \
  PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"( \
          at(tile)), "l"(from), "n"(sizeof tile), "r"(at(&full)))
#define ARRIVE(barrier) PTX("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(at(&barrier)))

KERNEL(only_one_try, const unsigned* input) {
  TILE();
  __shared__ Barrier full;
  init(full, 1);
  LOAD(tile, input, full);  // <- only_one_try
  unsigned has_come;
  PTX("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
      : "=r"(has_come) : "r"(at(&full)));
  if (has_come == 0 && fixed) wait(full, 0);
  out[0] = tile[0];  // <- only_one_try
}
void only_one_try() { launch(only_one_try_kernel, 1, on_device(std::vector<unsigned>(kTileWords))); }

enum class Use { kNoWait, kEarlyArrival, kOneThread };

// Thread 128 loads the tile again and again, and the others use it.
template <Use kUse>
KERNEL(stage, const unsigned* input) {
  TILE();
  __shared__ Barrier full, empty;
  if (threadIdx.x == 0) {
    init(full, 1);
    init(empty, kUse == Use::kOneThread ? 1 : kThreads);
  }
  __syncthreads();
  for (int round = 0; round < (kUse == Use::kNoWait ? 1 : 3); ++round) {
    if (threadIdx.x == kThreads) {
      wait(empty, ~round & 1);
      LOAD(tile, input + round * kTileWords, full);  // <- no_wait_for_load early_arrival
    }
    if (kUse == Use::kNoWait) __syncthreads();
    if (threadIdx.x >= kThreads) continue;
    if (kUse != Use::kNoWait || fixed) wait(full, round & 1);
    if (kUse == Use::kEarlyArrival && !fixed) ARRIVE(empty);
    out[threadIdx.x] = tile[threadIdx.x];  // <- no_wait_for_load early_arrival
    if (kUse == Use::kEarlyArrival && fixed) ARRIVE(empty);
    if (kUse != Use::kOneThread) continue;
    // As in CUTLASS, its own warp's wait is enough for the whole warpgroup.
    PRODUCT(d, tile, tile);
    if (threadIdx.x == 77) ARRIVE(empty);
  }
}
template <Use kUse>
void use_stage() {
  launch(stage_kernel<kUse>, kThreads + 32, on_device(std::vector<unsigned>(3 * kTileWords, kOnes)));
}
void no_wait_for_load() { use_stage<Use::kNoWait>(); }
void early_arrival() { use_stage<Use::kEarlyArrival>(); }
void one_thread_hands_back() { use_stage<Use::kOneThread>(); }

KERNEL(source_reused) {
  TILE();
  fill_and_meet(tile);
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 64;" ::"l"(out), "r"(at(tile)));  // <- source_reused
  PTX("cp.async.bulk.commit_group;" ::);
  if (fixed) PTX("cp.async.bulk.wait_group.read 0;" ::);
  tile[0] = d.x;  // <- source_reused
  finish_bulk_stores();
}
void source_reused() { launch(source_reused_kernel, 1); }

KERNEL(unsynced_matrix) {
  TILE();
  tile[31 - threadIdx.x] = threadIdx.x;  // <- unsynced_matrix
  if (fixed) __syncwarp();
  PTX("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(reinterpret_cast<int&>(d.x)) : "r"(at(tile + threadIdx.x % 8 * 4)));  // <- unsynced_matrix
  out[threadIdx.x] = d.x;
}
void unsynced_matrix() { launch(unsynced_matrix_kernel, 32); }

__device__ void load_box(const CUtensorMap* map, int column, int row) {
  __shared__ alignas(128) unsigned box[32];
  __shared__ Barrier full;
  init(full, 1);
  arrive_expecting(full, sizeof box);
  asm volatile(  // <- tensor_too_large misaligned_box map_on_stack unacquired_map
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
      :: "r"(at(box)), "l"(map), "r"(column), "r"(row), "r"(at(&full)) : "memory");
  wait(full);
}

CUtensorMap map_of(int words) {
  CUtensorMap map;
  CHECK(Tensor().encode(&map, on_device(std::vector<int>(words))));
  return map;
}

KERNEL(box, const __grid_constant__ CUtensorMap map, int column) { load_box(&map, column, 6); }
void tensor_too_large() { launch(box_kernel, 1, map_of(fixed ? 256 : 224), 0); }
void misaligned_box() { launch(box_kernel, 1, map_of(256), fixed ? 4 : 1); }

KERNEL(map_on_stack, const __grid_constant__ CUtensorMap map) {
  const CUtensorMap own = map;
  load_box(fixed ? &map : &own, 0, 0);
}
void map_on_stack() { launch(map_on_stack_kernel, 1, map_of(256)); }

KERNEL(unacquired_map, CUtensorMap* map) {
  PTX("tensormap.replace.tile.global_dim.global.b1024.b32 [%0], 1, 2;" ::"l"(map));  // <- unacquired_map
  PTX("fence.proxy.tensormap::generic.release.gpu;" ::);
  if (fixed) PTX("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map));
  load_box(map, 0, 0);
}
void unacquired_map() { launch(unacquired_map_kernel, 1, on_device(std::vector{map_of(256)})); }

int main(int count, char** arguments) {
  run_scenario(count, arguments,
               {SCENARIO(sums_read_early), SCENARIO(older_group_waited_for),
                SCENARIO(factor_overwritten), SCENARIO(no_first_fence),
                SCENARIO(no_fence_after_scaling), SCENARIO(no_proxy_fence),
                SCENARIO(fence_for_aliases), SCENARIO(unwritten_factor), SCENARIO(factor_outside),
                SCENARIO(descriptor_for_each_warp), SCENARIO(three_warps),
                SCENARIO(no_wait_for_load), SCENARIO(early_arrival),
                SCENARIO(one_thread_hands_back), SCENARIO(source_reused), SCENARIO(unsynced_matrix),
                SCENARIO(tensor_too_large), SCENARIO(misaligned_box), SCENARIO(map_on_stack),
                SCENARIO(unacquired_map), SCENARIO(arrives_then_waits), SCENARIO(only_one_try)});
}
