// cuda::barrier in shared memory: it completes a bulk copy, then separates the steps of a stencil.
#include <cooperative_groups.h>

#include <cuda/barrier>

#include "../common.cuh"

#pragma nv_diag_suppress static_var_with_dynamic_init

constexpr int kThreads = 128, kSteps = 4;

__global__ void smooth(const int* in, int* out) {
  __shared__ alignas(16) int cells[kThreads];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const auto block = cooperative_groups::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, kThreads);
  block.sync();
  cuda::memcpy_async(block, cells, in, cuda::aligned_size_t<16>(sizeof cells), barrier);
  barrier.arrive_and_wait();
  for (int step = 0; step < kSteps; ++step) {
    const int neighbour = cells[(threadIdx.x + 37) % kThreads];
    auto token = barrier.arrive();
    const int sum = neighbour + step;
    barrier.wait(std::move(token));
    cells[threadIdx.x] += sum;
    barrier.arrive_and_wait();
  }
  out[threadIdx.x] = cells[threadIdx.x];
}

int main() {
  int* out = on_device(kThreads);
  smooth<<<1, kThreads>>>(on_device(random_values(kThreads, 100)), out);
  print("cells", out, kThreads);
}
