// Host threads with their own default streams, host functions, queries and the driver's calls.
// flags: -default-stream per-thread -lcuda
#include <cuda.h>

#include <atomic>
#include <thread>

#include "../common.cuh"

constexpr int kThreads = 4, kCount = 256, kRounds = 20;

__global__ void step(int* values, int term) {
  values[threadIdx.x] = values[threadIdx.x] % 1000 * 3 + term;
}

void work(int number, int* result) {
  int* values = on_device(kCount);
  CHECK(cudaMemset(values, 0, kCount * sizeof(int)));
  for (int round = 0; round < kRounds; ++round) step<<<1, kCount>>>(values, number + round);
  *result = on_host(values, kCount).back();
  CHECK(cudaFree(values));
}

void host_functions() {
  static std::atomic<int> stage = 0;
  int* pinned;
  CHECK(cudaMallocHost(&pinned, kCount * sizeof(int)));
  CHECK(cudaMemsetAsync(pinned, 0, kCount * sizeof(int)));
  step<<<1, kCount>>>(pinned, 7);
  CHECK(cudaLaunchHostFunc(
      nullptr, [](void* values) { stage = *static_cast<int*>(values); }, pinned));
  while (stage == 0) std::this_thread::yield();  // with no call that runs the work
  std::printf("the host function saw %d, and the host %d\n", stage.load(), pinned[1]);

  CHECK(cudaLaunchHostFunc(
      nullptr,
      [](void*) {
        while (stage != 0) std::this_thread::yield();
      },
      nullptr));
  std::printf("while a host function blocks: %s\n", cudaGetErrorName(cudaStreamQuery(nullptr)));
  stage = 0;
  while (cudaStreamQuery(nullptr) == cudaErrorNotReady) std::this_thread::yield();
}

void timing() {
  cudaEvent_t start, end;
  float milliseconds;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&end));
  int* values = on_device(std::vector<int>(kCount));
  CHECK(cudaEventRecord(start));
  step<<<1, kCount>>>(values, 1);
  CHECK(cudaEventRecord(end));
  CHECK(cudaEventSynchronize(end));
  CHECK(cudaEventElapsedTime(&milliseconds, start, end));
  std::printf("time passes: %d\n", milliseconds > 0);
}

int main() {
  int results[kThreads], major = 0;
  std::vector<std::thread> threads;
  for (int i = 0; i < kThreads; ++i) threads.emplace_back(work, i, &results[i]);
  for (std::thread& thread : threads) thread.join();
  for (const int result : results) std::printf("thread: %d\n", result);
  host_functions();
  timing();
  CUdevice device;
  if (cuInit(0) != CUDA_SUCCESS || cuDeviceGet(&device, 0) != CUDA_SUCCESS) return 1;
  cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  std::printf("the driver's major version: %d\n", major);
}
