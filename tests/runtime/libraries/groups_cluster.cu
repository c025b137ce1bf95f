// A histogram that is spread over the shared memory of a cluster.
#include <cooperative_groups.h>

#include "../common.cuh"

namespace cg = cooperative_groups;
constexpr int kThreads = 64, kCluster = 4, kBlocks = 8, kBins = kCluster * kThreads, kCount = 5000;

__global__ void __cluster_dims__(kCluster) histogram(const int* in, int* bins) {
  __shared__ int own[kThreads];
  const auto cluster = cg::this_cluster();
  own[threadIdx.x] = 0;
  cluster.sync();
  for (int i = cg::this_grid().thread_rank(); i < kCount; i += kBlocks * kThreads) {
    atomicAdd(cluster.map_shared_rank(own, in[i] / kThreads) + in[i] % kThreads, 1);
  }
  cluster.sync();
  atomicAdd(&bins[cluster.block_rank() * kThreads + threadIdx.x], own[threadIdx.x]);
}

int main() {
  int* bins = on_device(std::vector<int>(kBins));
  histogram<<<kBlocks, kThreads>>>(on_device(random_values(kCount, kBins)), bins);
  print("bins", bins, kBins);
}
