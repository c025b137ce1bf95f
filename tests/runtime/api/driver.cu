// The driver's results and errors.
// flags: -lcuda
#include <cuda.h>

#include "../common.cuh"

const char* const kPtx = R"(
.version 8.0
.target sm_90
.address_size 64
.visible .global .u32 term = 5;
.visible .entry add(.param .u64 values) .maxntid 64 {
  .reg .b32 r, t;
  .reg .b64 at, offset;
  ld.param.u64 at, [values];
  mov.u32 r, %tid.x;
  mul.wide.u32 offset, r, 4;
  add.u64 at, at, offset;
  ld.global.u32 r, [at];
  ld.global.u32 t, [term];
  add.u32 r, r, t;
  st.global.u32 [at], r;
  ret;
})";

constexpr size_t kGranule = 2 << 20;
CUcontext context;
CUdeviceptr values;
int number;

void print_values() {
  int host[4];
  CHECK(cuMemcpyDtoH(host, values, sizeof host));
  std::printf("%d %d %d %d\n", host[0], host[1], host[2], host[3]);
}

void contexts() {
  CUdevice device;
  CUstream stream;
  unsigned flags;
  SHOW(cuInit(1));
  CHECK(cuInit(0));
  SHOW(cuDeviceGet(&device, 99));
  SHOW(cuDeviceGet(nullptr, 0));
  SHOW(cuDeviceGetAttribute(&number, CUdevice_attribute(9999), 0));
  SHOW(cuDeviceGetAttribute(&number, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 99));
  SHOW(cuMemAlloc(&values, 16));
  SHOW(cuStreamCreate(&stream, 0));
  SHOW(cuCtxSynchronize());
  SHOW(cuCtxGetDevice(&device));
  SHOW(cuCtxPopCurrent(&context));
  SHOW(cuCtxPushCurrent(nullptr));
  SHOW(cuCtxDestroy(nullptr));
  SHOW(cuDevicePrimaryCtxRelease(0));
  SHOW(cuDevicePrimaryCtxRetain(&context, 99));
  CHECK(cuDevicePrimaryCtxGetState(0, &flags, &number));
  std::printf("active: %d\n", number);
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuDevicePrimaryCtxGetState(0, &flags, &number));
  std::printf("active: %d\n", number);
  SHOW(cuCtxEnablePeerAccess(context, 0));
  SHOW(cuCtxDisablePeerAccess(context));
  SHOW(cuCtxSetLimit(CUlimit(99), 1));
}

void memory() {
  static char host[64];
  CUdeviceptr other, base;
  size_t size;
  void* pinned;
  SHOW(cuMemAlloc(&other, 0));
  SHOW(cuMemAlloc(&other, size_t{1} << 50));
  SHOW(cuMemAllocManaged(&other, 16, 0));
  SHOW(cuMemAllocPitch(&other, &size, 100, 2, 3));
  CHECK(cuMemAllocPitch(&other, &size, 100, 2, 4));
  std::printf("pitch %zu\n", size);
  CHECK(cuMemAlloc(&values, 16));
  CHECK(cuMemGetAddressRange(&base, &size, values + 8));
  std::printf("%d bytes into %zu\n", int(values + 8 - base), size);
  SHOW(cuMemGetAddressRange(&base, &size, CUdeviceptr(host)));
  SHOW(cuMemsetD32(values, 1, 5));
  SHOW(cuMemsetD32(values + 2, 1, 1));
  SHOW(cuMemcpyHtoD(values, host, 17));
  SHOW(cuMemcpyHtoD(0, host, 4));
  SHOW(cuMemcpyDtoH(host, values + 12, 8));
  SHOW(cuMemcpyDtoD(values, other, 0));
  SHOW(cuPointerGetAttribute(&number, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CUdeviceptr(host)));
  SHOW(cuMemHostGetDevicePointer(&base, host, 0));
  SHOW(cuMemHostUnregister(host));
  SHOW(cuMemHostAlloc(&pinned, 16, 99));
  SHOW(cuMemFreeHost(host));
  SHOW(cuMemFree(0));
  SHOW(cuMemFree(other + 4));
  SHOW(cuMemFree(other));
  SHOW(cuMemFree(other));
  CHECK(cuMemsetD32(values, 1, 4));
  CHECK(cuMemsetD16(values + 4, 2, 2));
  CHECK(cuMemsetD2D8(values + 8, 4, 3, 1, 2));
  print_values();
}

void virtual_memory() {
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemAccessDesc right{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle handle;
  CUdeviceptr range;
  size_t size;
  CHECK(cuMemGetAllocationGranularity(&size, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  std::printf("granularity %zu\n", size);
  SHOW(cuMemCreate(&handle, 4096, &properties, 0));
  SHOW(cuMemAddressReserve(&range, 100, 0, 0, 0));
  CHECK(cuMemCreate(&handle, kGranule, &properties, 0));
  CHECK(cuMemAddressReserve(&range, 2 * kGranule, 0, 0, 0));
  SHOW(cuMemSetAccess(range, kGranule, &right, 1));
  SHOW(cuMemMap(range + 4096, kGranule, 0, handle, 0));
  SHOW(cuMemMap(range, 2 * kGranule, 0, handle, 0));
  SHOW(cuMemMap(range, kGranule, 0, handle, 0));
  SHOW(cuMemMap(range, kGranule, 0, handle, 0));
  SHOW(cuMemSetAccess(range, kGranule, &right, 1));
  SHOW(cuMemAddressFree(range, 2 * kGranule));
  SHOW(cuMemUnmap(range, 4096));
  SHOW(cuMemUnmap(range, kGranule));
  SHOW(cuMemAddressFree(range, kGranule));
  SHOW(cuMemAddressFree(range, 2 * kGranule));
  SHOW(cuMemRelease(handle));
}

CUfunction modules() {
  CUmodule module, absent;
  CUfunction add, none;
  CUdeviceptr term;
  size_t offset, size;
  CHECK(cuModuleLoadData(&module, kPtx));
  SHOW(cuModuleLoad(&absent, "absent.ptx"));
  SHOW(cuModuleLoadData(&absent, nullptr));
  SHOW(cuModuleGetFunction(&none, module, "term"));
  SHOW(cuModuleGetFunction(&none, nullptr, "add"));
  SHOW(cuModuleGetGlobal(&term, &size, module, "add"));
  CHECK(cuModuleGetGlobal(&term, &size, module, "term"));
  std::printf("term has %zu bytes\n", size);
  CHECK(cuModuleGetFunction(&add, module, "add"));
  CHECK(cuFuncGetAttribute(&number, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, add));
  std::printf("at most %d threads\n", number);
  SHOW(cuFuncGetParamInfo(add, 1, &offset, &size));
  SHOW(cuFuncSetAttribute(add, CU_FUNC_ATTRIBUTE_NUM_REGS, 1));
  SHOW(cuFuncSetAttribute(add, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 20));

  void* arguments[] = {&values};
  SHOW(cuLaunchKernel(nullptr, 1, 1, 1, 4, 1, 1, 0, nullptr, arguments, nullptr));
  SHOW(cuLaunchKernel(add, 0, 1, 1, 4, 1, 1, 0, nullptr, arguments, nullptr));
  SHOW(cuLaunchKernel(add, 1, 1, 1, 65, 1, 1, 0, nullptr, arguments, nullptr));
  SHOW(cuLaunchKernel(add, 1, 1, 1, 4, 1, 1, 49153, nullptr, arguments, nullptr));
  SHOW(cuLaunchKernel(add, 1, 1, 1, 4, 1, 1, 0, nullptr, nullptr, nullptr));
  SHOW(cuLaunchCooperativeKernel(add, 100000, 1, 1, 4, 1, 1, 0, nullptr, arguments));
  SHOW(cuLaunchKernel(add, 1, 1, 1, 3, 1, 1, 0, nullptr, arguments, nullptr));
  print_values();

  CUlibrary library;
  CUkernel kernel;
  CHECK(cuLibraryLoadData(&library, kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cuLibraryGetKernel(&kernel, library, "absent"));
  SHOW(cuLibraryGetManaged(&term, &size, library, "term"));
  CHECK(cuLibraryGetKernel(&kernel, library, "add"));
  CHECK(cuLibraryGetGlobal(&term, nullptr, library, "term"));
  CHECK(cuMemsetD32(term, 100, 1));
  SHOW(cuLaunchKernel(CUfunction(kernel), 1, 1, 1, 2, 1, 1, 0, nullptr, arguments, nullptr));
  print_values();
  return add;
}

void streams_and_graphs(CUfunction add) {
  CUstream stream;
  CUevent fresh, untimed;
  CUgraph graph;
  CUgraphExec executable;
  float milliseconds;
  size_t nodes;
  void* arguments[] = {&values};
  SHOW(cuStreamCreate(&stream, 7));
  SHOW(cuStreamDestroy(nullptr));
  SHOW(cuEventCreate(&fresh, 99));
  SHOW(cuEventRecord(nullptr, nullptr));
  CHECK(cuStreamCreate(&stream, 0));
  CHECK(cuEventCreate(&fresh, 0));
  CHECK(cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING));
  SHOW(cuEventQuery(fresh));
  SHOW(cuEventElapsedTime(&milliseconds, fresh, fresh));
  CHECK(cuEventRecord(untimed, stream));
  CHECK(cuEventSynchronize(untimed));
  SHOW(cuEventElapsedTime(&milliseconds, untimed, untimed));
  SHOW(cuStreamEndCapture(stream, &graph));
  SHOW(cuStreamBeginCapture(CU_STREAM_LEGACY, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  SHOW(cuStreamSynchronize(stream));
  SHOW(cuStreamEndCapture(stream, &graph));
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(cuMemsetD32Async(values, 1, 2, stream));
  CHECK(cuLaunchKernel(add, 1, 1, 1, 4, 1, 1, 0, stream, arguments, nullptr));
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphGetNodes(graph, nullptr, &nodes));
  std::printf("%zu nodes\n", nodes);
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  SHOW(cuGraphCreate(&graph, 1));
  SHOW(cuGraphLaunch(nullptr, stream));
  for (int launch = 0; launch < 2; ++launch) CHECK(cuGraphLaunch(executable, stream));
  print_values();
}

void entry_points() {
  for (const char* name : {"cuMemAlloc", "cuMemAlloc_v2", "cuLaunchKernelEx", "absent"}) {
    void* function = nullptr;
    CUdriverProcAddressQueryResult status;
    SHOW(cuGetProcAddress(name, &function, 11000, 0, &status));
    std::printf("%s: %s, status %d\n", name, function != nullptr ? "found" : "null", status);
  }
}

int main() {
  contexts();
  memory();
  virtual_memory();
  streams_and_graphs(modules());
  entry_points();
}
