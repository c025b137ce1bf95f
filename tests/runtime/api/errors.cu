// The error of each call that CUDA refuses.
#include "../common.cuh"

#define SHOW_LAUNCH(...) ((__VA_ARGS__), show(#__VA_ARGS__, cudaGetLastError()))

__device__ int table[4];
__global__ void idle() {}
__global__ void __launch_bounds__(64) bounded() {}
__global__ void __cluster_dims__(2) paired() {}
void no_kernel() {}

void launches() {
  SHOW_LAUNCH(idle<<<1, 1025>>>());
  SHOW_LAUNCH(idle<<<1, dim3(32, 33)>>>());
  SHOW_LAUNCH(idle<<<1, dim3(1, 1, 65)>>>());
  SHOW_LAUNCH(idle<<<0, 1>>>());
  SHOW_LAUNCH(idle<<<1, 0>>>());
  SHOW_LAUNCH(idle<<<dim3(1, 65536), 1>>>());
  SHOW_LAUNCH(idle<<<1, 1, 49152>>>());
  SHOW_LAUNCH(idle<<<1, 1, 49153>>>());
  SHOW_LAUNCH(bounded<<<1, 65>>>());
  SHOW_LAUNCH(paired<<<3, 1>>>());
  SHOW(cudaLaunchKernel((void*)idle, 1, 1025, nullptr));
  SHOW(cudaLaunchKernel((void*)no_kernel, 1, 1, nullptr));
  SHOW(cudaLaunchKernel((void*)nullptr, 1, 1, nullptr));
  SHOW(cudaLaunchCooperativeKernel((void*)idle, 100'000, 1024, nullptr));
  SHOW(cudaFuncSetAttribute(idle, cudaFuncAttributeMaxDynamicSharedMemorySize, 232'449));
  SHOW(cudaFuncSetAttribute(idle, cudaFuncAttributeMaxDynamicSharedMemorySize, 232'448));
  SHOW_LAUNCH(idle<<<1, 1, 232'448>>>());
  int blocks;
  for (const int threads : {1, 96, 1024, 2048}) {
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, idle, threads, 0));
    std::printf("%d blocks of %d\n", blocks, threads);
  }
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, idle, 0, 0));
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, idle, 32, 50'000));
  std::printf("%d blocks with 50000 bytes\n", blocks);
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 32, 50'000));
  std::printf("%d blocks with too many bytes\n", blocks);
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 128, 0));
  std::printf("%d blocks with too many threads\n", blocks);
}

void memory() {
  static char host[4096], other[4096];
  char *device = on_device<char>(1024), *second = on_device<char>(1024), *pinned;
  void* pointer;
  CHECK(cudaMallocHost(&pinned, 1024));
  SHOW(cudaMalloc(&pointer, size_t{1} << 50));
  SHOW(cudaMalloc(&pointer, 0));
  SHOW(cudaMalloc((void**)nullptr, 4));
  SHOW(cudaMallocManaged(&pointer, 0));
  SHOW(cudaMemcpy(device, host, 1025, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, device + 1000, 25, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(device, nullptr, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, host, 4, cudaMemcpyKind(7)));
  SHOW(cudaMemcpy(host, other, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, other, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(device, second, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, second, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(pinned, device, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(device, 8, host, 16, 16, 2, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(device, 512, host, 16, 16, 3, cudaMemcpyHostToDevice));
  SHOW(cudaMemset(device, 0, 1025));
  SHOW(cudaMemset(host, 0, 4));
  SHOW(cudaMemset(nullptr, 0, 0));
  SHOW(cudaMemset2D(device, 8, 0, 16, 2));
  SHOW(cudaMemcpyToSymbol(table, host, 17));
  SHOW(cudaMemcpyToSymbol(host, host, 4));
  SHOW(cudaMemcpyToSymbol(table, host, 4, 0, cudaMemcpyDeviceToHost));
  SHOW(cudaFree(device + 4));
  SHOW(cudaFree(host));
  SHOW(cudaFree(pinned));
  SHOW(cudaFreeHost(device));
  SHOW(cudaFree(second));
  SHOW(cudaFree(second));
  SHOW(cudaMemset(second, 0, 4));
  SHOW(cudaHostUnregister(host));
  SHOW(cudaHostGetDevicePointer(&pointer, host, 0));
  SHOW(cudaHostRegister(host, sizeof host, 0));
  SHOW(cudaHostRegister(host, sizeof host, 0));
  SHOW(cudaHostUnregister(host));
}

void streams() {
  cudaStream_t stream, side;
  cudaEvent_t fresh, untimed;
  cudaGraph_t graph;
  float milliseconds;
  void* pointer;
  int value;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamCreate(&side));
  CHECK(cudaEventCreate(&fresh));
  CHECK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  SHOW(cudaSetDevice(99));
  SHOW(cudaDeviceGetAttribute(&value, cudaDeviceAttr(9999), 0));
  SHOW(cudaStreamCreateWithFlags(&side, 7));
  SHOW(cudaStreamDestroy(nullptr));
  SHOW(cudaEventQuery(fresh));
  SHOW(cudaEventElapsedTime(&milliseconds, fresh, fresh));
  CHECK(cudaEventRecord(untimed));
  CHECK(cudaEventSynchronize(untimed));
  SHOW(cudaEventElapsedTime(&milliseconds, untimed, untimed));
  SHOW(cudaEventRecord(nullptr));
  SHOW(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamEndCapture(stream, &graph));

  const auto begin = [&] { CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)); };
  begin();
  SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamSynchronize(stream));
  SHOW_LAUNCH(idle<<<1, 1, 0, stream>>>());
  SHOW(cudaStreamEndCapture(stream, &graph));
  begin();
  SHOW(cudaMalloc(&pointer, 4));
  SHOW(cudaStreamEndCapture(stream, &graph));
  begin();
  SHOW_LAUNCH(idle<<<1, 1>>>());
  SHOW(cudaStreamEndCapture(stream, &graph));
  begin();
  CHECK(cudaEventRecord(fresh, stream));
  CHECK(cudaStreamWaitEvent(side, fresh));
  idle<<<1, 1, 0, side>>>();
  SHOW(cudaStreamEndCapture(stream, &graph));
}

int main() {
  launches();
  memory();
  streams();
  idle<<<1, 0>>>();
  idle<<<1, 1>>>();
  CHECK(cudaDeviceSynchronize());
  std::printf("last error: %d", cudaPeekAtLastError() != cudaSuccess);
  std::printf(" %d", cudaGetLastError() != cudaSuccess);
  std::printf(" %d\n", cudaGetLastError() != cudaSuccess);
}
