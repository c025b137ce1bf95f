// Launches of kernels and of host functions.
#include "api/cuda/launches.h"
#include "api/cuda/streams.h"
#include "api/driver/call.h"

namespace gridlock::driver {
namespace {

CUresult launch_call(std::string_view symbol, CUfunction& function, Body body) {
  return call(symbol, [&] {
    function = function_of(function);
    as_launch_of(core(), function, body);
  });
}

}  // namespace

extern "C" {

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  return launch_call(__func__, function, [&] {
    launch(stream_of(stream), {function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                               shared_bytes, arguments, extra, nullptr, nullptr});
  });
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void** arguments) {
  return launch_call(__func__, function, [&] {
    launch(stream_of(stream),
           {function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, arguments,
            nullptr, nullptr, nullptr},
           {.cooperative = true});
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* given, CUfunction function, void** arguments,
                          void** extra) {
  return launch_call(__func__, function, [&] {
    const CUlaunchConfig& config = pointee(given);
    launch(stream_of(config.hStream),
           {function, config.gridDimX, config.gridDimY, config.gridDimZ, config.blockDimX,
            config.blockDimY, config.blockDimZ, config.sharedMemBytes, arguments, extra, nullptr,
            nullptr},
           options_in(config));
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return call(__func__, [&] { enqueue(stream_of(stream), host_node(core(), {function, data})); });
}

}  // extern "C"
}  // namespace gridlock::driver
