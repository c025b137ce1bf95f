#include "api/cudart/state/launches.h"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "api/cudart/state/properties.h"

namespace gridlock::cudart {
namespace {

std::string text_of(const Dim3& extent) {
  return fmt::format("({}, {}, {})", extent[0], extent[1], extent[2]);
}

void check_extent(const char* what, const Dim3& extent, const Dim3& most) {
  for (std::size_t axis = 0; axis < extent.size(); ++axis) {
    if (extent[axis] == 0 || extent[axis] > most[axis]) {
      fail(bad_shape_error(), fmt::format("the {} is {}, but must be from (1, 1, 1) to {}", what,
                                          text_of(extent), text_of(most)));
    }
  }
}

void check_block(const Function& function, const machine::Launch& launch) {
  check_extent("block", launch.block, kMaxBlock);
  if (volume(launch.block) > function.max_threads()) {
    fail(volume(launch.block) > isa::kSm90.max_threads_per_block ? bad_shape_error()
                                                                 : cudaErrorInvalidValue,
         fmt::format("the block has {} threads, but {} allows at most {}", volume(launch.block),
                     launch.kernel->name, function.max_threads()));
  }
  if (launch.dynamic_shared_bytes > function.dynamic_shared_limit()) {
    fail(cudaErrorInvalidValue,
         fmt::format("the launch asks for {} bytes of dynamic shared memory, but {} may have {}; "
                     "cudaFuncSetAttribute can raise that",
                     launch.dynamic_shared_bytes, launch.kernel->name,
                     function.dynamic_shared_limit()));
  }
}

void choose_cluster(const Function& function, const LaunchOptions& options,
                    machine::Launch& launch) {
  std::optional<Dim3> required = launch.kernel->declaration->required_cluster;
  if (!required && volume(function.required_cluster) != 0) required = function.required_cluster;
  if (required && options.cluster && *required != *options.cluster) {
    fail(cudaErrorInvalidClusterSize, "the kernel requires clusters of " + text_of(*required));
  }
  const std::optional<Dim3> cluster = required ? required : options.cluster;
  if (!cluster) {
    if (!launch.kernel->declaration->explicit_cluster) return;
    fail(cudaErrorInvalidClusterSize, "the kernel must be launched with a cluster size");
  }
  const std::uint32_t most = function.allows_large_clusters ? kMaxCluster : kMaxPortableCluster;
  if (volume(*cluster) == 0 || volume(*cluster) > most) {
    fail(cudaErrorInvalidClusterSize, fmt::format("a cluster must have from 1 to {} blocks", most));
  }
  for (std::size_t axis = 0; axis < cluster->size(); ++axis) {
    if (launch.grid[axis] % (*cluster)[axis] == 0) continue;
    fail(cudaErrorInvalidClusterSize, fmt::format("the grid {} is no multiple of the cluster {}",
                                                  text_of(launch.grid), text_of(*cluster)));
  }
  launch.cluster = *cluster;
  launch.explicit_cluster = true;
}

void check_residency(const Function& function, const machine::Launch& launch) {
  const std::uint64_t fit =
      std::uint64_t{device().gpu().sms} *
      blocks_per_sm(function, volume(launch.block), launch.dynamic_shared_bytes);
  if (volume(launch.grid) <= fit) return;
  fail(cudaErrorCooperativeLaunchTooLarge,
       fmt::format("the grid has {} blocks, but only {} fit on {} at once", volume(launch.grid),
                   fit, device().gpu().name));
}

std::vector<std::byte> pack_arguments(const isa::Kernel& kernel,
                                      const cudaKernelNodeParams& parameters) {
  if (parameters.extra != nullptr) {
    throw Unsupported("a kernel node's `extra` parameters are not supported");
  }
  std::vector<std::byte> bytes(kernel.argument_bytes);
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    require(parameters.kernelParams != nullptr && parameters.kernelParams[i] != nullptr,
            "the kernel's arguments are missing");
    std::memcpy(bytes.data() + kernel.parameters[i].offset, parameters.kernelParams[i],
                kernel.parameters[i].size);
  }
  return bytes;
}

}  // namespace

cudaError_t& bad_shape_error() {
  static cudaError_t error = cudaErrorInvalidValue;
  return error;
}

// The other attributes are hints about speed.
void LaunchOptions::set(cudaLaunchAttributeID id, const cudaLaunchAttributeValue& value) {
  if (id == cudaLaunchAttributeCooperative) {
    cooperative = value.cooperative != 0;
  } else if (id == cudaLaunchAttributeClusterDimension) {
    cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  } else if (id == cudaLaunchAttributeProgrammaticStreamSerialization) {
    starts_early = value.programmaticStreamSerializationAllowed != 0;
  } else if (id == cudaLaunchAttributeProgrammaticEvent) {
    events.push_back(value.programmaticEvent.event);
  } else if (id == cudaLaunchAttributeLaunchCompletionEvent) {
    throw Unsupported("cudaLaunchAttributeLaunchCompletionEvent is not supported");
  }
}

LaunchOptions options_of(const cudaLaunchConfig_t& config) {
  LaunchOptions options;
  for (unsigned i = 0; i < config.numAttrs; ++i) {
    options.set((&pointee(config.attrs))[i].id, config.attrs[i].val);
  }
  return options;
}

LaunchOptions options_of(const device::KernelLaunch& action) {
  const machine::Launch& launch = action.launch;
  return {launch.explicit_cluster ? std::optional(launch.cluster) : std::nullopt,
          launch.cooperative, action.starts_early};
}

Node kernel_node(const cudaKernelNodeParams& parameters, const LaunchOptions& options) {
  Function& function = function_at(parameters.func);
  const dim3 grid = parameters.gridDim, block = parameters.blockDim;
  machine::Launch launch{.kernel = &function.kernel(),
                         .grid = {grid.x, grid.y, grid.z},
                         .block = {block.x, block.y, block.z},
                         .cooperative = options.cooperative,
                         .dynamic_shared_bytes = parameters.sharedMemBytes};
  check_extent("grid", launch.grid, kMaxGrid);
  check_block(function, launch);
  choose_cluster(function, options, launch);
  if (launch.cooperative) check_residency(function, launch);
  launch.arguments = pack_arguments(*launch.kernel, parameters);
  return {cudaGraphNodeTypeKernel,
          command(device::KernelLaunch{std::move(launch), options.starts_early,
                                       function.signals_next()}),
          parameters};
}

std::uint32_t blocks_per_sm(const Function& function, std::uint64_t threads,
                            std::uint64_t dynamic_shared_bytes) {
  if (threads > isa::kSm90.max_threads_per_block ||
      dynamic_shared_bytes > function.dynamic_shared_limit()) {
    return 0;
  }
  return machine::resident_blocks_per_sm(
      device().gpu(), threads, function.kernel().static_shared_bytes + dynamic_shared_bytes);
}

}  // namespace gridlock::cudart
