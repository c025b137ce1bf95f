// Copies and reductions between the blocks of a cluster, and bulk reductions to global memory.
// flags: -gencode=arch=compute_90a,code=compute_90a -lcuda
#include "../hopper.cuh"

constexpr int kThreads = 128, kBlocks = 4;

// Runs `send` when all are ready for it, and gives each block's inbox once `bytes` have come.
template <class Send>
__device__ void exchange(unsigned* results, unsigned bytes, Send send) {
  __shared__ alignas(128) unsigned inbox[4 * kThreads], outbox[4 * kThreads];
  __shared__ Barrier full;
  for (int i = threadIdx.x; i < 4 * kThreads; i += kThreads) {
    inbox[i] = i * 2654435761U;
    outbox[i] = (i + blockIdx.x) * 40503U << 9;
  }
  if (threadIdx.x == 0) init(full, 1);
  fence_proxy();
  sync_cluster();
  if (threadIdx.x == 0) arrive_expecting(full, bytes);
  send(inbox, outbox, full, (blockIdx.x + 1) % kBlocks);
  const bool has_come = wait(full);
  for (int i = threadIdx.x; i < 4 * kThreads; i += kThreads) results[4 * kThreads * blockIdx.x + i] = has_come ? inbox[i] : 0;
  sync_cluster();
}

#define KERNEL(name, bytes, ...)                                                                  \
  __global__ void __cluster_dims__(kBlocks) name(unsigned* results, const unsigned* input,        \
                                                 const __grid_constant__ CUtensorMap map) {       \
    exchange(results, bytes, [&](unsigned* inbox, unsigned* outbox, Barrier& full, unsigned peer) { __VA_ARGS__; }); \
  }
#define EACH_THREAD(name, bytes, opcode, value)                                                  \
  KERNEL(name, bytes * kThreads,                                                                 \
         PTX(opcode " [%0], " value ", [%1];" ::"r"(in_block(inbox + 4 * threadIdx.x, peer)),    \
             "r"(in_block(&full, peer)), "r"(outbox[threadIdx.x]), "r"(threadIdx.x), "l"(0x100000003ULL * threadIdx.x)))
#define ONE_THREAD(name, opcode)                                                                  \
  KERNEL(name, 1024, if (threadIdx.x == 0)                                                        \
             PTX(opcode " [%0], [%1], 1024, [%2];" ::"r"(in_block(inbox + 8, peer)), "r"(at(outbox)), "r"(in_block(&full, peer))))
#define ON_BARRIER ".mbarrier::complete_tx::bytes"

EACH_THREAD(store_word, 4, "st.async.shared::cluster" ON_BARRIER ".b32", "%2")
EACH_THREAD(store_pair, 16, "st.async.weak.shared::cluster" ON_BARRIER ".v2.b64", "{%4, %4}")
EACH_THREAD(store_four, 16, "st.async.shared::cluster" ON_BARRIER ".v4.b32", "{%2, %3, %3, %2}")
EACH_THREAD(add_word, 4, "red.async.relaxed.cluster.shared::cluster" ON_BARRIER ".add.u32", "%2")
EACH_THREAD(add_long, 8, "red.async.relaxed.cluster.shared::cluster" ON_BARRIER ".add.u64", "%4")
EACH_THREAD(least_word, 4, "red.async.relaxed.cluster.shared::cluster" ON_BARRIER ".min.s32", "%2")
ONE_THREAD(copy_to_peer, "cp.async.bulk.shared::cluster.shared::cta" ON_BARRIER)
ONE_THREAD(add_to_peer, "cp.reduce.async.bulk.shared::cluster.shared::cta" ON_BARRIER ".add.u64")
ONE_THREAD(greatest_to_peer, "cp.reduce.async.bulk.shared::cluster.shared::cta" ON_BARRIER ".max.s32")
KERNEL(multicast, blockIdx.x == 2 ? 0 : 256, if (blockIdx.x == 2 && threadIdx.x == 0)
  PTX("cp.async.bulk.shared::cluster.global" ON_BARRIER ".multicast::cluster [%0], [%1], 256, [%2], %3;"
      ::"r"(at(inbox + 4)), "l"(input), "r"(at(&full)), "h"((unsigned short)0b1011)))
KERNEL(multicast_tiles, kBlocks * 128, if (threadIdx.x == 0)
  PTX("cp.async.bulk.tensor.2d.shared::cluster.global" ON_BARRIER ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3}], [%4], %5, %6;"
      ::"r"(at(inbox + 32 * blockIdx.x)), "l"(&map), "r"(4 * blockIdx.x), "r"(blockIdx.x), "r"(at(&full)), "h"((unsigned short)0b1111), "l"(0x1000000000000000ULL)))

#define TO_GLOBAL(operation)                                                                        \
  PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group." operation " [%0], [%1], 64;" ::"l"(to), "r"(at(terms))); \
  to += 16

// As floats of any width, the terms are ordinary numbers and subnormal ones.
__global__ void __launch_bounds__(kThreads, 1) reduce_to_global(unsigned* to) {
  __shared__ alignas(16) unsigned terms[16];
  PTX("setmaxnreg.dec.sync.aligned.u32 24;" ::);
  if (threadIdx.x != 0) return;
  for (unsigned i = 0; i < 16; ++i) terms[i] = i % 4 == 0 ? i + 1 : (i * 0x1234567 & 0x83ff83ff) | 0x3c003c00;
  fence_proxy();
  TO_GLOBAL("add.u32");
  TO_GLOBAL("add.f32");
  TO_GLOBAL("add.f64");
  TO_GLOBAL("add.noftz.f16");
  TO_GLOBAL("add.noftz.bf16");
  TO_GLOBAL("max.f16");
  TO_GLOBAL("min.s64");
  TO_GLOBAL("xor.b64");
  TO_GLOBAL("inc.u32");
  finish_bulk_stores();
}

#define RUN(kernel)                                    \
  kernel<<<kBlocks, kThreads>>>(results, input, map); \
  print(#kernel, results, 4 * kThreads * kBlocks)

int main() {
  unsigned* const input = on_device(random_values<unsigned>(256, 1 << 20));
  unsigned* const results = on_device<unsigned>(4 * kThreads * kBlocks);
  CUtensorMap map;
  CHECK(Tensor().encode(&map, input));
  RUN(store_word);
  RUN(store_pair);
  RUN(store_four);
  RUN(add_word);
  RUN(add_long);
  RUN(least_word);
  RUN(copy_to_peer);
  RUN(add_to_peer);
  RUN(greatest_to_peer);
  RUN(multicast);
  RUN(multicast_tiles);
  std::vector<unsigned> sums(9 * 16);
  for (unsigned i = 0; i < sums.size(); ++i) sums[i] = i % 4 == 0 ? i : 0x3e003e00 + 0x10001 * i;
  unsigned* const to = on_device(sums);
  reduce_to_global<<<1, kThreads>>>(to);
  for (int i = 0; i < 9; ++i) print("reduction", to + 16 * i, 16);
}
