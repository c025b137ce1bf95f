// How many blocks of a kernel fit on the device at once.
#include "api/cuda/launches.h"
#include "api/cuda/occupancy.h"
#include "api/driver/call.h"

namespace gridlock::driver {
namespace {

const Function& function_at(CUfunction handle) { return core().functions[function_of(handle)]; }

Dim3 block_in(const CUlaunchConfig& config) {
  return {config.blockDimX, config.blockDimY, config.blockDimZ};
}

}  // namespace

extern "C" {

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     std::size_t shared_bytes) {
  return call(__func__, [&] {
    require(threads > 0, "a block needs a thread");
    pointee(blocks) = static_cast<int>(blocks_per_sm(function_at(function), threads, shared_bytes));
  });
}

// The one flag is about caching.
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction function,
                                                              int threads, std::size_t shared_bytes,
                                                              unsigned) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(std::size_t* bytes, CUfunction function,
                                                 int blocks, int threads) {
  return call(__func__, [&] {
    pointee(bytes) = dynamic_shared_bytes_for(function_at(function), blocks, threads);
  });
}

CUresult cuOccupancyMaxPotentialBlockSize(int* blocks, int* threads, CUfunction handle,
                                          CUoccupancyB2DSize bytes_for, std::size_t shared_bytes,
                                          int most) {
  return call(__func__, [&] {
    const Function& function = function_at(handle);
    const auto bytes = [&](int size) {
      return bytes_for != nullptr ? bytes_for(size) : shared_bytes;
    };
    const int best = pointee(threads) = best_block_size(function, most, bytes);
    pointee(blocks) =
        best == 0 ? 0 : static_cast<int>(blocks_per_device(function, best, bytes(best)));
  });
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int* blocks, int* threads, CUfunction function,
                                                   CUoccupancyB2DSize bytes_for,
                                                   std::size_t shared_bytes, int most, unsigned) {
  return cuOccupancyMaxPotentialBlockSize(blocks, threads, function, bytes_for, shared_bytes, most);
}

CUresult cuOccupancyMaxPotentialClusterSize(int* size, CUfunction function,
                                            const CUlaunchConfig* given) {
  return call(__func__, [&] {
    const CUlaunchConfig& config = pointee(given);
    pointee(size) = static_cast<int>(
        largest_cluster(function_at(function), block_in(config), config.sharedMemBytes));
  });
}

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction function,
                                      const CUlaunchConfig* given) {
  return call(__func__, [&] {
    const CUlaunchConfig& config = pointee(given);
    pointee(clusters) =
        static_cast<int>(clusters_per_device(function_at(function), block_in(config),
                                             config.sharedMemBytes, options_in(config).cluster));
  });
}

}  // extern "C"
}  // namespace gridlock::driver
