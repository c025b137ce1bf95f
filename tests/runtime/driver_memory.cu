// The driver's virtual memory, pools, graphs and textures, on the runtime's context. See
// scenarios.cuh.
#include <cuda.h>

#include "scenarios.cuh"

constexpr size_t kGranule = 2 << 20;
constexpr int kPerGranule = kGranule / sizeof(int);

__global__ void number(int* values, int from) {
  values[threadIdx.x] = from + threadIdx.x;  // <- past_the_mapping read_only_mapping early_unmap
}

CUmemGenericAllocationHandle new_memory() {
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  CUmemGenericAllocationHandle memory;
  CHECK(cuMemCreate(&memory, kGranule, &properties, 0));
  return memory;
}

CUdeviceptr reserve() {
  CUdeviceptr range;
  CHECK(cuMemAddressReserve(&range, 4 * kGranule, 0, 0, 0));
  return range;
}

int* map(CUdeviceptr at, CUmemGenericAllocationHandle memory = new_memory(),
         CUmemAccess_flags flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE) {
  const CUmemAccessDesc right{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, flags};
  CHECK(cuMemMap(at, kGranule, 0, memory, 0));
  CHECK(cuMemSetAccess(at, kGranule, &right, 1));
  return reinterpret_cast<int*>(at);
}

void remapping() {
  const CUdeviceptr range = reserve(), other = reserve();
  const CUmemGenericAllocationHandle upper = new_memory();
  map(range);
  int* const seam = map(range + kGranule, upper);
  number<<<1, 4>>>(seam - 2, 5);
  EXPECT(on_host(seam - 2, 4) == std::vector<int>{5, 6, 7, 8});
  EXPECT(cuMemMap(range, kGranule, 0, new_memory(), 0) == CUDA_ERROR_INVALID_VALUE);
  CHECK(cuMemUnmap(range, 2 * kGranule));
  CHECK(cuMemAddressFree(range, 4 * kGranule));
  EXPECT(on_host(map(other, upper), 2) == std::vector<int>{7, 8});
  CHECK(cuMemRelease(upper));
  size_t bytes;
  CHECK(cuMemGetAddressRange(nullptr, &bytes, other + 8));
  EXPECT(bytes == kGranule);
  CHECK(cuMemUnmap(other, kGranule));
  EXPECT(cuMemRelease(upper) == CUDA_ERROR_INVALID_VALUE);
}

void past_the_mapping() { number<<<1, fixed ? 2 : 3>>>(map(reserve()) + kPerGranule - 2, 0); }

void read_only_mapping() {
  number<<<1, 1>>>(map(reserve(), new_memory(), fixed ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ), 0);
}

void early_unmap() {
  const CUdeviceptr range = reserve();
  number<<<1, 1>>>(map(range), 0);
  if (fixed) CHECK(cuCtxSynchronize());
  CHECK(cuMemUnmap(range, kGranule));  // <- early_unmap
}

__global__ void increment(int* values) {
  values[threadIdx.x] += 1;  // <- new_mapping missing_edge
}

void new_mapping() {
  int* const values = map(reserve());
  if (fixed) CHECK(cudaMemset(values, 0, kBytes));
  increment<<<1, kCount>>>(values);
}

CUDA_KERNEL_NODE_PARAMS increment_node(void** arguments) {
  CUDA_KERNEL_NODE_PARAMS node{nullptr, 1, 1, 1, kCount, 1, 1, 0, arguments};
  CHECK(cudaGetKernel(&node.kern, increment));
  return node;
}

void missing_edge() {
  CUgraph graph;
  CUgraphNode cleared, counted;
  CUgraphExec executable;
  CUcontext context;
  CHECK(cuCtxGetCurrent(&context));
  CHECK(cuGraphCreate(&graph, 0));
  const CUDA_MEMSET_NODE_PARAMS fill{reinterpret_cast<CUdeviceptr>(x), 0, 4, 4, kCount, 1};
  CHECK(cuGraphAddMemsetNode(&cleared, graph, nullptr, 0, &fill, context));  // <- missing_edge
  void* arguments[] = {&x};
  const CUDA_KERNEL_NODE_PARAMS kernel = increment_node(arguments);
  CHECK(cuGraphAddKernelNode(&counted, graph, &cleared, fixed ? 1 : 0, &kernel));
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  CHECK(cuGraphLaunch(executable, first));
  CHECK(cuStreamSynchronize(first));
  if (fixed) EXPECT(on_host(x, 1)[0] == 5);
}

void captured_pool() {
  CUgraph graph;
  CUgraphExec executable;
  CUdeviceptr scratch;
  CUmemoryPool pool;
  size_t nodes = 0;
  CHECK(cuDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(cuMemAllocFromPoolAsync(&scratch, kBytes, pool, first));
  CHECK(cuMemsetD32Async(scratch, 9, kCount, first));
  CHECK(cuMemcpyDtoDAsync(reinterpret_cast<CUdeviceptr>(x), scratch, kBytes, first));
  CHECK(cuMemFreeAsync(scratch, first));
  CHECK(cuStreamEndCapture(first, &graph));
  CHECK(cuGraphGetNodes(graph, nullptr, &nodes));
  EXPECT(nodes == 4);
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  CHECK(cuGraphLaunch(executable, first));
  CHECK(cuStreamSynchronize(first));
  EXPECT(on_host(x, 1)[0] == 9);
}

__global__ void sample(CUtexObject texture, int* result) { *result = 510 * tex2D<float>(texture, 1, 0.5F); }

void texture() {
  CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_ARRAY};
  const CUDA_ARRAY_DESCRIPTOR shape{2, 1, CU_AD_FORMAT_UNSIGNED_INT8, 1};
  const unsigned char texels[] = {0, 255};
  CHECK(cuArrayCreate(&resource.res.array.hArray, &shape));
  CUDA_MEMCPY2D copy{0, 0, CU_MEMORYTYPE_HOST, texels};
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.dstArray = resource.res.array.hArray;
  copy.WidthInBytes = 2;
  copy.Height = 1;
  CHECK(cuMemcpy2D(&copy));
  const CUDA_TEXTURE_DESC sampling{{}, CU_TR_FILTER_MODE_LINEAR};
  CUtexObject object;
  CHECK(cuTexObjectCreate(&object, &resource, &sampling, nullptr));
  sample<<<1, 1>>>(object, x);
  EXPECT(on_host(x, 1)[0] == 255);
  CHECK(cuTexObjectDestroy(object));
  EXPECT(cuTexObjectDestroy(object) == CUDA_ERROR_INVALID_VALUE);
  CHECK(cuArrayDestroy(resource.res.array.hArray));
  EXPECT(cuArrayDestroy(resource.res.array.hArray) == CUDA_ERROR_INVALID_HANDLE);
}

void queries() {
  CUfunction function;
  int blocks, threads, per_sm;
  CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(increment)));
  CHECK(cuOccupancyMaxPotentialBlockSize(&blocks, &threads, function, nullptr, 0, 600));
  CHECK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, function, threads, 0));
  EXPECT(threads == 512 && per_sm == 4 && blocks % 4 == 0);
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
  unsigned type = 9, is_managed = 9;
  void* results[] = {&type, &is_managed};
  CHECK(cuPointerGetAttributes(2, attributes, results, reinterpret_cast<CUdeviceptr>(managed())));
  EXPECT(type == CU_MEMORYTYPE_DEVICE && is_managed == 1);
  CHECK(cuPointerGetAttributes(2, attributes, results, reinterpret_cast<CUdeviceptr>(&type)));
  EXPECT(type == 0 && is_managed == 0);
}

int main(int count, char** arguments) {
  run_scenario(count, arguments,
               {SCENARIO(remapping), SCENARIO(past_the_mapping), SCENARIO(read_only_mapping),
                SCENARIO(early_unmap), SCENARIO(new_mapping), SCENARIO(missing_edge),
                SCENARIO(captured_pool), SCENARIO(texture), SCENARIO(queries)});
}
