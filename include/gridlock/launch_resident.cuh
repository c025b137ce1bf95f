// Launches a kernel only if all its blocks can run at once, which grid_barrier and neighbour_sync
// need. A grid that would hang does not start.
//
//   cudaError_t error = gridlock::launch_resident(step, {gridlock::whole_gpu, 256}, cells, count);
//
// Called by: the host, for the current device.
// Orders:    as any launch on its stream.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>

namespace gridlock {

// The largest grid that the primitives keep state for; more than any GPU holds.
inline constexpr unsigned max_resident_blocks = 8192;

// As a grid: the most blocks that can be resident.
inline constexpr unsigned whole_gpu = ~0u;

// What goes between <<< and >>>.
struct launch_config {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

// Sets `blocks` to the most blocks of this shape that the current device runs at once. Where not
// even one fits, returns cudaErrorLaunchOutOfResources.
template <class... Params>
[[nodiscard]] cudaError_t resident_blocks(unsigned& blocks, void (*kernel)(Params...), dim3 block,
                                          std::size_t shared_bytes = 0) {
  int device = 0, sms = 0, per_sm = 0;
  if (const cudaError_t error = cudaGetDevice(&device)) return error;
  if (const cudaError_t error =
          cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, device)) {
    return error;
  }
  if (const cudaError_t error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
          &per_sm, kernel, static_cast<int>(block.x * block.y * block.z), shared_bytes)) {
    return error;
  }
  blocks = std::min(static_cast<unsigned>(sms * per_sm), max_resident_blocks);
  return blocks == 0 ? cudaErrorLaunchOutOfResources : cudaSuccess;
}

// Launches kernel(args...), or returns cudaErrorCooperativeLaunchTooLarge if the grid can't be
// resident. The launch is a cooperative one, so it also waits for room while other kernels run.
template <class... Params, class... Args>
[[nodiscard]] cudaError_t launch_resident(void (*kernel)(Params...), launch_config config,
                                          const Args&... args) {
  static_assert(sizeof...(Args) == sizeof...(Params), "one argument for each kernel parameter");
  unsigned limit = 0;
  if (const cudaError_t error = resident_blocks(limit, kernel, config.block, config.shared_bytes)) {
    return error;
  }
  dim3& grid = config.grid;
  if (grid.x == whole_gpu) grid.x = limit;
  if (1.0 * grid.x * grid.y * grid.z > limit) return cudaErrorCooperativeLaunchTooLarge;

  const auto launch = [&](Params... converted) {
    const void* addresses[] = {&converted..., nullptr};
    return cudaLaunchCooperativeKernel(kernel, grid, config.block, const_cast<void**>(addresses),
                                       config.shared_bytes, config.stream);
  };
  return launch(args...);
}

}  // namespace gridlock
