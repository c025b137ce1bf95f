// cuda::binary_semaphore guards a plain total, and cuda::latch publishes it to one block.
#include <cuda/latch>
#include <cuda/semaphore>
#include <new>

#include "../common.cuh"

constexpr int kBlocks = 6, kThreads = 64;

struct Shared {
  cuda::binary_semaphore<cuda::thread_scope_device> lock{1};
  cuda::latch<cuda::thread_scope_device> done{kBlocks * kThreads / 32};
  int total = 0;
};

__global__ void construct(Shared* shared) { new (shared) Shared; }

__global__ void add(Shared* shared, const int* in, int* out) {
  if (threadIdx.x % 32 != 0) return;
  shared->lock.acquire();
  shared->total += in[blockIdx.x * kThreads + threadIdx.x];
  shared->lock.release();
  shared->done.count_down();
  if (blockIdx.x != kBlocks - 1 || threadIdx.x != 0) return;
  shared->done.wait();
  *out = shared->total;
}

int main() {
  Shared* shared = on_device<Shared>(1);
  int* out = on_device(1);
  construct<<<1, 1>>>(shared);
  add<<<kBlocks, kThreads>>>(shared, on_device(random_values(kBlocks * kThreads, 100)), out);
  print("total", out, 1);
}
