// Each kind of memory, copy and memset, with symbols, printf and the device's properties.
#include "../common.cuh"

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int total = 100;
__managed__ int rounds = 5;

__global__ void weigh(int* values, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  values[i] = values[i] * weights[i % 4] + rounds;
  atomicAdd(&total, 1);
}

__global__ void greet(int number) { printf("kernel %d says %s %.2f\n", number, "hello", 1.5); }

void host_memory() {
  constexpr int kCount = 3000;
  int *managed, *pinned, *mapped;
  std::vector<int> own(kCount);
  CHECK(cudaMallocManaged(&managed, kCount * sizeof(int)));
  CHECK(cudaHostAlloc(&pinned, kCount * sizeof(int), cudaHostAllocMapped));
  CHECK(cudaHostRegister(own.data(), kCount * sizeof(int), cudaHostRegisterMapped));
  CHECK(cudaHostGetDevicePointer(&mapped, own.data(), 0));
  for (int i = 0; i < kCount; ++i) managed[i] = pinned[i] = own[i] = i;
  CHECK(cudaMemPrefetchAsync(managed, kCount * sizeof(int), {cudaMemLocationTypeDevice, 0}, 0));
  for (int* values : {managed, pinned, mapped}) {
    ++rounds;
    weigh<<<12, 256>>>(values, kCount);
    CHECK(cudaDeviceSynchronize());
  }
  std::printf("host memory: %d %d %d\n", managed[kCount - 1], pinned[kCount - 1], own.back());
  for (const int* pointer : {managed, pinned, own.data(), on_device(1), new int}) {
    cudaPointerAttributes attributes;
    CHECK(cudaPointerGetAttributes(&attributes, pointer));
    std::printf("type %d on device %d\n", attributes.type, attributes.device);
  }
  CHECK(cudaHostUnregister(own.data()));
  CHECK(cudaFreeHost(pinned));
  CHECK(cudaFree(managed));
}

void symbols() {
  const int changed[2] = {7, 9};
  int result, *address;
  size_t size;
  CHECK(cudaMemcpyToSymbol(weights, changed, sizeof changed, sizeof(int)));
  CHECK(cudaGetSymbolAddress((void**)&address, weights));
  CHECK(cudaGetSymbolSize(&size, weights));
  print("weights", address, size / sizeof(int));
  CHECK(cudaMemcpyFromSymbol(&result, total, sizeof result));
  std::printf("total: %d\n", result);
}

void boxes() {
  std::vector<unsigned char> host = random_values<unsigned char>(20 * 6 * 4, 256);
  cudaPitchedPtr box;
  CHECK(cudaMalloc3D(&box, {20, 6, 4}));
  CHECK(cudaMemset3D(box, 1, {box.pitch, 6, 4}));
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {host.data(), 20, 20, 6};
  copy.srcPos = {2, 1, 1};
  copy.dstPtr = box;
  copy.dstPos = {3, 0, 2};
  copy.extent = {10, 5, 2};
  copy.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&copy));
  CHECK(cudaMemset2D(box.ptr, box.pitch, 200, 5, 3));
  unsigned char* packed = on_device<unsigned char>(host.size());
  CHECK(cudaMemcpy2DAsync(packed, 20, box.ptr, box.pitch, 20, 6 * 4, cudaMemcpyDeviceToDevice));
  std::printf("pitch: %zu\n", box.pitch);
  print("box", packed, host.size());
}

void ordered_allocation() {
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  std::vector<int> values{1, 2, 3, 4};
  int* buffer;
  CHECK(cudaMallocAsync(&buffer, 16, stream));
  CHECK(cudaMemcpyAsync(buffer, values.data(), 16, cudaMemcpyHostToDevice, stream));
  values[3] = -1;  // a pageable source has been read by now
  weigh<<<1, 4, 0, stream>>>(buffer, 4);
  CHECK(cudaMemcpyAsync(values.data(), buffer, 16, cudaMemcpyDeviceToHost, stream));
  CHECK(cudaFreeAsync(buffer, stream));
  CHECK(cudaStreamSynchronize(stream));
  std::printf("ordered: %d %d\n", values[1], values[3]);
}

void properties() {
  cudaDeviceProp p;
  CHECK(cudaGetDeviceProperties(&p, 0));
  std::printf("%d.%d, %d %d %d, grid %d %d, shared %zu %zu %zu %zu, constant %zu, registers %d\n",
              p.major, p.minor, p.warpSize, p.maxThreadsPerMultiProcessor,
              p.maxBlocksPerMultiProcessor, p.maxGridSize[0], p.maxGridSize[2], p.sharedMemPerBlock,
              p.sharedMemPerBlockOptin, p.sharedMemPerMultiprocessor, p.reservedSharedMemPerBlock,
              p.totalConstMem, p.regsPerMultiprocessor);
  std::printf("features: %d %d %d %d %d %d\n", p.cooperativeLaunch, p.clusterLaunch,
              p.managedMemory, p.memoryPoolsSupported, p.unifiedAddressing, p.concurrentKernels);
  cudaFuncAttributes a;
  CHECK(cudaFuncGetAttributes(&a, weigh));
  std::printf("kernel: PTX %d, %d threads, %d dynamic bytes\n", a.ptxVersion, a.maxThreadsPerBlock,
              a.maxDynamicSharedSizeBytes);
}

int main() {
  host_memory();
  symbols();
  boxes();
  ordered_allocation();
  properties();
  greet<<<1, 1>>>(1);
  std::puts("the host goes first");
  CHECK(cudaDeviceSynchronize());
}
