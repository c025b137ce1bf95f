// Registration, launches, and what can be asked about a kernel.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "api/cudart/per_thread.h"
#include "api/cudart/state/launches.h"
#include "api/cudart/state/properties.h"
#include "api/cudart/state/streams.h"
#include "host/stack.h"

namespace gridlock::cudart {
namespace {

// PTX doesn't say how many registers a kernel needs. This many never limits occupancy.
constexpr int kNominalRegisters = 32;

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

Module& module_of(void** handle) { return *reinterpret_cast<Module*>(handle); }

void launch(const void* function, const cudaLaunchConfig_t& config, void** arguments,
            const LaunchOptions& options) {
  const auto shared_bytes = static_cast<unsigned>(
      std::min<std::size_t>(config.dynamicSmemBytes, std::numeric_limits<unsigned>::max()));
  enqueue(config.stream, kernel_node({const_cast<void*>(function), config.gridDim, config.blockDim,
                                      shared_bytes, arguments, nullptr},
                                     options));
  for (cudaEvent_t event : options.events) record_event(event, config.stream, false);
}

// Before CUDA 12.8, <<<>>> too ends in cudaLaunchKernel.
cudaError_t launch_plainly(const void* function, const cudaLaunchConfig_t& config,
                           void** arguments) {
  const auto body = [&] { launch(function, config, arguments, {}); };
  const memory::HostLine line = std::exchange(thread_launches().popped_line, nullptr);
  return line ? statement("the launch", line, body) : call("cudaLaunchKernel", body);
}

std::uint32_t blocks_per_sm_for(const void* function, const cudaLaunchConfig_t& config) {
  const dim3 block = config.blockDim;
  return blocks_per_sm(function_at(function), std::uint64_t{block.x} * block.y * block.z,
                       config.dynamicSmemBytes);
}

void set_attribute(Function& function, cudaFuncAttribute attribute, int value) {
  require(value >= 0 || attribute == cudaFuncAttributePreferredSharedMemoryCarveout,
          "the value is negative");
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      require(value + function.kernel().static_shared_bytes <= kMostSharedBytesPerBlock,
              "a block can have at most 227 KiB of shared memory");
      function.max_dynamic_shared_bytes = value;
      return;
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      require(value >= -1 && value <= 100, "the value is no percentage");
      function.shared_carveout = value;
      return;
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth:
      function.required_cluster[attribute - cudaFuncAttributeRequiredClusterWidth] = value;
      return;
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
      function.allows_large_clusters = value != 0;
      return;
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      return;
    default:
      fail(cudaErrorInvalidValue, "that attribute can't be set");
  }
}

}  // namespace

extern "C" {

void** __cudaRegisterFatBinary(void* fat_binary) {
  Module* module = nullptr;
  query(__func__, [&] { module = &register_module(fat_binary); });
  return reinterpret_cast<void**>(module);
}

void __cudaRegisterFatBinaryEnd(void**) {}

void __cudaUnregisterFatBinary(void** handle) {
  query(__func__, [&] { unregister_module(module_of(handle)); });
}

void __cudaRegisterFunction(void** handle, const char* host_function, char*, const char* name, int,
                            uint3*, uint3*, dim3*, dim3*, int*) {
  query(__func__, [&] { register_function(module_of(handle), host_function, name); });
}

void __cudaRegisterVar(void** handle, char* host_variable, char*, const char* name, int,
                       std::size_t, int, int) {
  query(__func__, [&] { register_variable(module_of(handle), host_variable, name); });
}

void __cudaRegisterManagedVar(void** handle, void** pointer, char*, const char* name, int,
                              std::size_t, int, int) {
  query(__func__, [&] { module_of(handle).managed_pointers.emplace_back(pointer, name); });
}

// Called before the host first uses a __managed__ variable.
char __cudaInitModule(void** handle) {
  return static_cast<char>(query(__func__, [&] { module_of(handle).load(); }) == cudaSuccess);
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

// A kernel's handle is the address of its host function.
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(function));
  return cudaSuccess;
}

cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  return query(__func__, [&] {
    function_at(function);
    __cudaGetKernel(&pointee(kernel), function);
  });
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
    launch(function, {grid, block, shared_bytes, stream, nullptr, 0}, arguments,
           {.cooperative = true});
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** arguments) {
  return call("cudaLaunchKernelEx", [&] {
    const cudaLaunchConfig_t& checked = pointee(config);
    launch(function, checked, arguments, options_of(checked));
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* result, const void* host_function) {
  return call(__func__, [&] {
    const Function& function = function_at(host_function);
    const isa::Kernel& kernel = function.kernel();
    const auto cluster = kernel.declaration->required_cluster.value_or(function.required_cluster);
    cudaFuncAttributes& attributes = pointee(result) = {};
    attributes.sharedSizeBytes = kernel.static_shared_bytes;
    attributes.localSizeBytes = kernel.local_bytes;
    attributes.maxThreadsPerBlock = static_cast<int>(function.max_threads());
    attributes.numRegs = kNominalRegisters;
    attributes.ptxVersion = static_cast<int>(function.module->target);
    attributes.binaryVersion = 90;
    attributes.maxDynamicSharedSizeBytes = static_cast<int>(function.dynamic_shared_limit());
    attributes.preferredShmemCarveout = function.shared_carveout;
    attributes.clusterDimMustBeSet = kernel.declaration->explicit_cluster ? 1 : 0;
    attributes.requiredClusterWidth = static_cast<int>(cluster[0]);
    attributes.requiredClusterHeight = static_cast<int>(cluster[1]);
    attributes.requiredClusterDepth = static_cast<int>(cluster[2]);
    attributes.nonPortableClusterSizeAllowed = function.allows_large_clusters ? 1 : 0;
  });
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return call(__func__, [&] { set_attribute(function_at(function), attribute, value); });
}

cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache) {
  return call(__func__, [&] { function_at(function); });
}

cudaError_t cudaFuncSetSharedMemConfig(const void* function, cudaSharedMemConfig) {
  return call(__func__, [&] { function_at(function); });
}

cudaError_t cudaFuncGetName(const char** name, const void* function) {
  return call(__func__, [&] { pointee(name) = function_at(function).name.c_str(); });
}

cudaError_t cudaFuncGetParamInfo(const void* function, std::size_t index, std::size_t* offset,
                                 std::size_t* size) {
  return call(__func__, [&] {
    const auto& parameters = function_at(function).kernel().parameters;
    require(index < parameters.size(), "the kernel has no such parameter");
    store_if_wanted<std::size_t>(offset, parameters[index].offset);
    store_if_wanted<std::size_t>(size, parameters[index].size);
  });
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
    const Function& function = function_at(host_function);
    require(blocks > 0 && threads > 0 &&
                blocks <= static_cast<int>(blocks_per_sm(function, threads, 0)),
            "that many blocks don't fit on an SM");
    const std::uint32_t share = isa::kSm90.shared_bytes_per_sm / blocks -
                                isa::kSm90.shared_bytes_reserved_per_block -
                                function.kernel().static_shared_bytes;
    pointee(bytes) = std::min(share, function.dynamic_shared_limit());
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* size, const void* function,
                                                 const cudaLaunchConfig_t* config) {
  return call(__func__, [&] {
    const std::uint32_t fit = device().gpu().sms * blocks_per_sm_for(function, pointee(config));
    pointee(size) = static_cast<int>(std::min(
        fit, function_at(function).allows_large_clusters ? kMaxCluster : kMaxPortableCluster));
  });
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* function,
                                           const cudaLaunchConfig_t* config) {
  return call(__func__, [&] {
    const auto required = function_at(function).kernel().declaration->required_cluster;
    const auto cluster = required.value_or(options_of(pointee(config)).cluster.value_or(Dim3{}));
    const std::uint32_t blocks = cluster[0] * cluster[1] * cluster[2];
    if (blocks == 0) fail(cudaErrorInvalidClusterSize, "the launch has no cluster size");
    pointee(clusters) = static_cast<int>(device().gpu().sms *
                                         blocks_per_sm_for(function, pointee(config)) / blocks);
  });
}

}  // extern "C"

GRIDLOCK_PER_THREAD(__cudaLaunchKernel, _ptsz);
GRIDLOCK_PER_THREAD(cudaLaunchKernel, _ptsz);
GRIDLOCK_PER_THREAD(cudaLaunchCooperativeKernel, _ptsz);
GRIDLOCK_PER_THREAD(cudaLaunchKernelExC, _ptsz);

}  // namespace gridlock::cudart
