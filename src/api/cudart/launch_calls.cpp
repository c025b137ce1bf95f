// Registration, launches, and what can be asked about a kernel.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "api/cuda/occupancy.h"
#include "api/cudart/nodes.h"
#include "api/cudart/registry.h"
#include "host/stack.h"

namespace gridlock::cudart {
namespace {

// What stood between <<< and >>>. They nest, since an argument may launch a kernel too.
struct Chevrons {
  cudaLaunchConfig_t config{};
  memory::HostLine line{};
};

// Never destroyed, because the program's static destructors run after the thread's own.
struct ThreadLaunches {
  std::vector<Chevrons> pushed;
  memory::HostLine popped_line;
};
ThreadLaunches& thread_launches() {
  thread_local ThreadLaunches& launches = *new ThreadLaunches;
  return launches;
}

FatBinary& binary_of(void** handle) { return *reinterpret_cast<FatBinary*>(handle); }

LaunchOptions options_in(const cudaLaunchConfig_t& config) {
  LaunchOptions options;
  for (unsigned i = 0; i < config.numAttrs; ++i) {
    set_option(options, (&pointee(config.attrs))[i].id, config.attrs[i].val);
  }
  return options;
}

void launch(const void* function, const cudaLaunchConfig_t& config, void** arguments,
            bool cooperative = false) {
  const auto shared_bytes = static_cast<unsigned>(
      std::min<std::size_t>(config.dynamicSmemBytes, std::numeric_limits<unsigned>::max()));
  const CUDA_KERNEL_NODE_PARAMS parameters =
      to_driver({const_cast<void*>(function), config.gridDim, config.blockDim, shared_bytes,
                 arguments, nullptr});
  as_launch_of(core(), parameters.func, [&] {
    LaunchOptions options = options_in(config);
    options.cooperative |= cooperative;
    cuda::launch(stream_of(config.stream), parameters, options);
  });
}

// Before CUDA 12.8, <<<>>> too ends in cudaLaunchKernel.
cudaError_t launch_plainly(const void* function, const cudaLaunchConfig_t& config,
                           void** arguments) {
  const auto body = [&] { launch(function, config, arguments); };
  const memory::HostLine line = std::exchange(thread_launches().popped_line, nullptr);
  return line ? statement("the launch", line, body) : call("cudaLaunchKernel", body);
}

Dim3 block_in(const cudaLaunchConfig_t& config) {
  return {config.blockDim.x, config.blockDim.y, config.blockDim.z};
}

}  // namespace

extern "C" {

void** __cudaRegisterFatBinary(void* fat_binary) {
  FatBinary* binary = nullptr;
  query(__func__, [&] { binary = &register_fat_binary(fat_binary); });
  return reinterpret_cast<void**>(binary);
}

void __cudaRegisterFatBinaryEnd(void**) {}

void __cudaUnregisterFatBinary(void** handle) {
  query(__func__, [&] { unregister_fat_binary(binary_of(handle)); });
}

void __cudaRegisterFunction(void** handle, const char* host_function, char*, const char* name, int,
                            uint3*, uint3*, dim3*, dim3*, int*) {
  query(__func__, [&] { register_function(binary_of(handle), host_function, name); });
}

void __cudaRegisterVar(void** handle, char* host_variable, char*, const char* name, int,
                       std::size_t, int, int) {
  query(__func__, [&] { register_variable(binary_of(handle), host_variable, name); });
}

void __cudaRegisterManagedVar(void** handle, void** pointer, char*, const char* name, int,
                              std::size_t, int, int) {
  query(__func__, [&] { binary_of(handle).managed_pointers.emplace_back(pointer, name); });
}

// Called before the host first uses a __managed__ variable.
char __cudaInitModule(void** handle) {
  return static_cast<char>(query(__func__, [&] { module_of(any_context(), binary_of(handle)); }) ==
                           cudaSuccess);
}

// This is called from the user's own line, and the launch from a stub of nvcc's.
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes,
                                     cudaStream_t stream) {
  thread_launches().pushed.push_back(
      {{grid, block, shared_bytes, stream, nullptr, 0}, host::capture_line()});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes,
                                       void* stream) {
  ThreadLaunches& launches = thread_launches();
  if (launches.pushed.empty()) {
    return query("the launch", [] { fail(cudaErrorMissingConfiguration, "it has no <<<>>>"); });
  }
  Chevrons& chevrons = launches.pushed.back();
  *grid = chevrons.config.gridDim;
  *block = chevrons.config.blockDim;
  *shared_bytes = chevrons.config.dynamicSmemBytes;
  *static_cast<cudaStream_t*>(stream) = chevrons.config.stream;
  launches.popped_line = std::move(chevrons.line);
  launches.pushed.pop_back();
  return cudaSuccess;
}

// This handle goes only to __cudaLaunchKernel, which takes a host function too.
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(function));
  return cudaSuccess;
}

cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  return query(__func__, [&] { pointee(kernel) = kernel_handle(function); });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* result, const void* function) {
  return call(__func__, [&] { pointee(result) = function_handle(function); });
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               std::size_t shared_bytes, cudaStream_t stream) {
  return launch_plainly(kernel, {grid, block, shared_bytes, stream, nullptr, 0}, arguments);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream) {
  return launch_plainly(function, {grid, block, shared_bytes, stream, nullptr, 0}, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block,
                                        void** arguments, std::size_t shared_bytes,
                                        cudaStream_t stream) {
  return call(__func__, [&] {
    launch(function, {grid, block, shared_bytes, stream, nullptr, 0}, arguments, true);
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** arguments) {
  return call("cudaLaunchKernelEx", [&] { launch(function, pointee(config), arguments); });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* result, const void* host_function) {
  return call(__func__, [&] {
    const Function& function = function_at(host_function);
    const auto get = [&](CUfunction_attribute name) { return function_attribute(function, name); };
    cudaFuncAttributes& attributes = pointee(result) = {};
    attributes.sharedSizeBytes = get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    attributes.localSizeBytes = get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    attributes.maxThreadsPerBlock = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    attributes.numRegs = get(CU_FUNC_ATTRIBUTE_NUM_REGS);
    attributes.ptxVersion = get(CU_FUNC_ATTRIBUTE_PTX_VERSION);
    attributes.binaryVersion = get(CU_FUNC_ATTRIBUTE_BINARY_VERSION);
    attributes.maxDynamicSharedSizeBytes = get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    attributes.preferredShmemCarveout = get(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
    attributes.clusterDimMustBeSet = get(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET);
    attributes.requiredClusterWidth = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
    attributes.requiredClusterHeight = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
    attributes.requiredClusterDepth = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
    attributes.nonPortableClusterSizeAllowed =
        get(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
  });
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return call(__func__, [&] {
    set_function_attribute(function_at(function), static_cast<CUfunction_attribute>(attribute),
                           value);
  });
}

cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache) {
  return call(__func__, [&] { function_handle(function); });
}

cudaError_t cudaFuncSetSharedMemConfig(const void* function, cudaSharedMemConfig) {
  return call(__func__, [&] { function_handle(function); });
}

cudaError_t cudaFuncGetName(const char** name, const void* function) {
  return call(__func__, [&] { pointee(name) = function_at(function).name.c_str(); });
}

cudaError_t cudaFuncGetParamInfo(const void* function, std::size_t index, std::size_t* offset,
                                 std::size_t* size) {
  return call(__func__, [&] { write_parameter_info(function_at(function), index, offset, size); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int* blocks, const void* function, int threads, std::size_t shared_bytes, unsigned) {
  return call("cudaOccupancyMaxActiveBlocksPerMultiprocessor", [&] {
    require(threads > 0, "a block needs a thread");
    pointee(blocks) = static_cast<int>(blocks_per_sm(function_at(function), threads, shared_bytes));
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function,
                                                          int threads, std::size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads,
                                                                shared_bytes, 0);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(std::size_t* bytes, const void* host_function,
                                                      int blocks, int threads) {
  return call(__func__, [&] {
    pointee(bytes) = dynamic_shared_bytes_for(function_at(host_function), blocks, threads);
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* size, const void* function,
                                                 const cudaLaunchConfig_t* given) {
  return call(__func__, [&] {
    const cudaLaunchConfig_t& config = pointee(given);
    pointee(size) = static_cast<int>(
        largest_cluster(function_at(function), block_in(config), config.dynamicSmemBytes));
  });
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* function,
                                           const cudaLaunchConfig_t* given) {
  return call(__func__, [&] {
    const cudaLaunchConfig_t& config = pointee(given);
    pointee(clusters) =
        static_cast<int>(clusters_per_device(function_at(function), block_in(config),
                                             config.dynamicSmemBytes, options_in(config).cluster));
  });
}

}  // extern "C"

}  // namespace gridlock::cudart
