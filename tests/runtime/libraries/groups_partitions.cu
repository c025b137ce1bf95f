// Coalesced and labelled groups, each of which makes one atomic for all its threads.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "../common.cuh"

namespace cg = cooperative_groups;
constexpr int kThreads = 128, kBlocks = 4, kLabels = 5;

__global__ void tally(const int* in, int* sums, int* large) {
  const int value = in[cg::this_grid().thread_rank()];
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const auto alike = cg::labeled_partition(warp, value % kLabels);
  const int sum = cg::reduce(alike, value, cg::plus<int>());
  if (alike.thread_rank() == 0) atomicAdd(&sums[value % kLabels], sum);
  if (value > 60) {
    const auto active = cg::coalesced_threads();
    if (active.thread_rank() == 0) atomicAdd(large, static_cast<int>(active.size()));
  }
}

int main() {
  int *sums = on_device(std::vector<int>(kLabels)), *large = on_device(std::vector<int>(1));
  tally<<<kBlocks, kThreads>>>(on_device(random_values(kBlocks * kThreads, 100)), sums, large);
  print("sums", sums, kLabels);
  print("large", large, 1);
}
