// The driver's calls, by scenario. It is also built as the fat binary that it loads.
// A finding must name the line marked with its scenario.
#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>

#include <string>

#include "common.cuh"

__device__ int term = 5;
__device__ char ballast[1 << 20];

extern "C" __global__ void add_term(int* values) {
  values[threadIdx.x] += term + ballast[0];  // <- two_contexts
}

const char* const kPtx = R"(
.version 8.0
.target sm_90
.address_size 64
.visible .entry twice(.param .u64 values) .reqntid 4 {
  .reg .b32 r;
  .reg .b64 at, offset;
  ld.param.u64 at, [values];
  mov.u32 r, %tid.x;
  mul.wide.u32 offset, r, 4;
  add.u64 at, at, offset;
  ld.global.u32 r, [at];
  add.u32 r, r, r;
  st.global.u32 [at], r;
  ret;
})";

CUcontext new_context() {
  CUcontext context;
#if CUDA_VERSION >= 13000
  CHECK(cuCtxCreate(&context, nullptr, 0, 0));
#else
  CHECK(cuCtxCreate(&context, 0, 0));
#endif
  return context;
}

void print(CUdeviceptr values) {
  int host[4];
  CHECK(cuMemcpyDtoH(host, values, sizeof host));
  std::printf("%d %d %d %d\n", host[0], host[1], host[2], host[3]);
}

void modules_and_launches(const char* fat_binary) {
  CUdeviceptr values, variable;
  EXPECT(cuMemAlloc(&values, 16) == CUDA_ERROR_INVALID_CONTEXT);
  CUcontext context = new_context();
  CUmodule from_text, from_file;
  CUfunction twice, add, absent;
  CHECK(cuModuleLoadData(&from_text, kPtx));
  CHECK(cuModuleLoad(&from_file, fat_binary));
  CHECK(cuModuleGetFunction(&twice, from_text, "twice"));
  CHECK(cuModuleGetFunction(&add, from_file, "add_term"));
  EXPECT(cuModuleGetFunction(&absent, from_text, "add_term") == CUDA_ERROR_NOT_FOUND);
  EXPECT(cuModuleLoad(&from_text, "absent.ptx") == CUDA_ERROR_FILE_NOT_FOUND);
  int threads;
  CHECK(cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, twice));
  EXPECT(threads == 4);

  const int start[4] = {1, 2, 3, 4};
  CUstream first, second;
  CUevent done;
  CHECK(cuMemAlloc(&values, sizeof start));
  CHECK(cuStreamCreate(&first, CU_STREAM_NON_BLOCKING));
  CHECK(cuStreamCreate(&second, CU_STREAM_NON_BLOCKING));
  CHECK(cuEventCreate(&done, 0));
  CHECK(cuModuleGetGlobal(&variable, nullptr, from_file, "term"));
  CHECK(cuMemsetD32Async(variable, 10, 1, first));
  CHECK(cuMemcpyHtoDAsync(values, start, sizeof start, first));
  void* arguments[] = {&values};
  EXPECT(cuLaunchKernel(twice, 1, 1, 1, 2, 2, 1, 0, first, arguments, nullptr) ==
         CUDA_ERROR_INVALID_VALUE);
  CHECK(cuLaunchKernel(twice, 1, 1, 1, 4, 1, 1, 0, first, arguments, nullptr));
  CHECK(cuEventRecord(done, first));
  CHECK(cuStreamWaitEvent(second, done, 0));
  const CUlaunchConfig config{1, 1, 1, 3, 1, 1, 0, second, nullptr, 0};
  CHECK(cuLaunchKernelEx(&config, add, arguments, nullptr));
  CHECK(cuModuleUnload(from_text));
  CHECK(cuStreamSynchronize(second));
  print(values);

  // The runtime works in whatever context is current.
  add_term<<<1, 1>>>(reinterpret_cast<int*>(values));
  print(values);

  int corner[2] = {};
  CUDA_MEMCPY2D column{};
  column.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  column.srcDevice = values;
  column.srcXInBytes = column.dstPitch = column.WidthInBytes = 4;
  column.srcPitch = 8;
  column.dstMemoryType = CU_MEMORYTYPE_HOST;
  column.dstHost = corner;
  column.Height = 2;
  CHECK(cuMemcpy2D(&column));
  std::printf("%d %d\n", corner[0], corner[1]);

  CHECK(cuCtxDestroy(context));
  EXPECT(cuStreamQuery(first) == CUDA_ERROR_INVALID_HANDLE);
  EXPECT(cuMemFree(values) == CUDA_ERROR_INVALID_VALUE);
}

void* exported(const char* symbol) {
  void* const function = dlsym(RTLD_DEFAULT, symbol);
  EXPECT(function != nullptr);
  return function;
}

void entry_points() {
  constexpr int kPerThread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  CUdriverProcAddressQueryResult status;
  const auto find = [&](const char* name, int version, int flags = 0) {
    void* function;
    CHECK(cuGetProcAddress(name, &function, version, flags, &status));
    return function;
  };
  EXPECT(find("cuMemAlloc", 3010) == exported("cuMemAlloc"));
  EXPECT(find("cuMemAlloc", 12000) == exported("cuMemAlloc_v2"));
  EXPECT(find("cuMemAlloc", 12000, kPerThread) == exported("cuMemAlloc_v2"));
  EXPECT(find("cuCtxCreate", 11030) == exported("cuCtxCreate_v2"));
  EXPECT(find("cuCtxCreate", 12000) == exported("cuCtxCreate_v3"));
  EXPECT(find("cuMemcpyHtoD", 12000, kPerThread) == exported("cuMemcpyHtoD_v2_ptds"));
  EXPECT(find("cuStreamGetCaptureInfo", 12000, kPerThread) ==
         exported("cuStreamGetCaptureInfo_v2_ptsz"));
  EXPECT(find("cuGetProcAddress", 11030) == exported("cuGetProcAddress"));
  EXPECT(!find("cuLaunchKernelEx", 11000) && status == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
  EXPECT(!find("cuMemAlloc_v2", 12000) && status == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
#if CUDART_VERSION >= 12050
  void* function;
  CHECK(cudaGetDriverEntryPointByVersion("cuLaunchKernel", &function, 12000, kPerThread));
  EXPECT(function == exported("cuLaunchKernel_ptsz"));
#endif

  // In a per-thread form, stream 0 is the thread's own, and all eleven arguments arrive.
  new_context();
  unsigned long long id, own;
  const auto get_id = reinterpret_cast<decltype(&cuStreamGetId)>(find("cuStreamGetId", 12000, kPerThread));
  CHECK(get_id(nullptr, &id));
  CHECK(cuStreamGetId(CU_STREAM_PER_THREAD, &own));
  EXPECT(id == own);
  CHECK(cuStreamGetId(nullptr, &id));
  EXPECT(id != own);
  CUmodule module;
  CUfunction twice;
  CUdeviceptr values;
  CHECK(cuModuleLoadData(&module, kPtx));
  CHECK(cuModuleGetFunction(&twice, module, "twice"));
  CHECK(cuMemAlloc(&values, 16));
  CHECK(cuMemsetD32(values, 21, 4));
  size_t size = sizeof values;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &values, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  const auto launch = reinterpret_cast<decltype(&cuLaunchKernel)>(find("cuLaunchKernel", 12000, kPerThread));
  CHECK(launch(twice, 1, 1, 1, 4, 1, 1, 0, nullptr, nullptr, extra));
  print(values);
}

// Nothing orders the default streams of two contexts.
void two_contexts(bool fixed) {
  new_context();
  int* const values = on_device(std::vector<int>(4));
  add_term<<<1, 4>>>(values);
  if (fixed) CHECK(cuCtxSynchronize());
  new_context();
  CHECK(cuMemsetD32(reinterpret_cast<CUdeviceptr>(values), 1, 4));  // <- two_contexts
}

void early_return() {
  new_context();
  CUstream stream;
  CUdeviceptr values;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CHECK(cuMemAlloc(&values, 16));
  CHECK(cuMemsetD32(values, 1, 4));               // <- early_return
  CHECK(cuMemsetD32Async(values, 2, 4, stream));  // <- early_return
}

void resets() {
  for (int round = 0; round < 3; ++round) {
    int value = 0;
    size_t free, total;
    CHECK(cudaMemcpyFromSymbol(&value, term, sizeof value));
    CHECK(cudaMemGetInfo(&free, &total));
    std::printf("%d in %zu MiB\n", value++, (total - free) >> 20);
    CHECK(cudaMemcpyToSymbol(term, &value, sizeof value));
    CHECK(cudaDeviceReset());
  }
}

int main(int count, char** arguments) {
  const std::string scenario = arguments[1];
  CHECK(cuInit(0));
  if (scenario == "modules_and_launches") modules_and_launches(arguments[2]);
  if (scenario == "entry_points") entry_points();
  if (scenario == "two_contexts") two_contexts(count > 2);
  if (scenario == "early_return") early_return();
  if (scenario == "resets") resets();
  if (scenario == "dropped") cuCtxPushCurrent(nullptr);  // <- dropped
  std::puts("done");
}
