// Checks a launch as CUDA does.
#pragma once

#include <driver_types.h>

#include "api/cudart/state/graph.h"
#include "api/cudart/state/modules.h"

namespace gridlock::cudart {

inline constexpr std::uint32_t kMaxPortableCluster = 8;
inline constexpr std::uint32_t kMaxCluster = 16;

struct LaunchOptions {
  std::optional<Dim3> cluster{};
  bool cooperative = false;
  bool starts_early = false;
  std::vector<cudaEvent_t> events{};  // to record after the launch

  void set(cudaLaunchAttributeID id, const cudaLaunchAttributeValue& value);
};

LaunchOptions options_of(const cudaLaunchConfig_t& config);
LaunchOptions options_of(const device::KernelLaunch& launch);

// For a grid or block that no kernel can have. CUDA 12 has an error of its own for that.
cudaError_t& bad_shape_error();

Node kernel_node(const cudaKernelNodeParams& parameters, const LaunchOptions& options = {});

// As in CUDA, a kernel's launch bounds don't count.
std::uint32_t blocks_per_sm(const Function& function, std::uint64_t threads,
                            std::uint64_t dynamic_shared_bytes);

}  // namespace gridlock::cudart
