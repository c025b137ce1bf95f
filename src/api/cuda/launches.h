// Checks a launch as CUDA does.
#pragma once

#include <optional>
#include <vector>

#include "api/cuda/graph.h"
#include "api/cuda/modules.h"

namespace gridlock::cuda {

struct LaunchOptions {
  std::optional<Dim3> cluster{};
  bool cooperative = false;
  bool starts_early = false;
  std::vector<CUevent> events{};  // to record after the launch

  void set(CUlaunchAttributeID id, const CUlaunchAttributeValue& value);
};

LaunchOptions options_in(const CUlaunchConfig& config);
LaunchOptions options_of(const device::KernelLaunch& launch);

// Runs the steps of a launch, or of making its node. If they fail, the kernel has not run.
template <class Steps>
auto as_launch_of(const Driver& driver, CUfunction function, Steps steps) {
  try {
    return steps();
  } catch (Failure& failure) {
    const bool is_known = driver.functions.contains(function);
    failure.harm.undone = {is_known ? undone_launch(driver.functions[function].kernel())
                                    : api::UndoneWork{}};
    throw;
  }
}

Node kernel_node(Driver& driver, const CUDA_KERNEL_NODE_PARAMS& parameters,
                 const LaunchOptions& options = {});
// Call it within as_launch_of().
void launch(Stream& stream, const CUDA_KERNEL_NODE_PARAMS& parameters,
            const LaunchOptions& options = {});

// These fail the call unless the node launches a kernel of the program's.
device::KernelLaunch& launch_of(Vertex& vertex);
// The program's own argument pointers are long gone, so these point into the node.
CUDA_KERNEL_NODE_PARAMS kernel_parameters(Vertex& vertex);
void set_kernel(Vertex& vertex, const CUDA_KERNEL_NODE_PARAMS& parameters,
                const LaunchOptions& options);
void set_kernel(Vertex& vertex,
                const CUDA_KERNEL_NODE_PARAMS& parameters);  // with the same options
void set_kernel_option(Vertex& vertex, CUlaunchAttributeID id, const CUlaunchAttributeValue& value);

}  // namespace gridlock::cuda
