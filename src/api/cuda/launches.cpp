#include "api/cuda/launches.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "api/common/call.h"
#include "api/cuda/attributes.h"
#include "api/cuda/occupancy.h"
#include "api/cuda/streams.h"
#include "base/unsupported.h"
#include "isa/program.h"

namespace gridlock::cuda {
namespace {

using Detail = Failure::Detail;

std::string text_of(const Dim3& extent) {
  return fmt::format("({}, {}, {})", extent[0], extent[1], extent[2]);
}

void check_extent(const char* what, const Dim3& extent, const Dim3& most) {
  for (std::size_t axis = 0; axis < extent.size(); ++axis) {
    if (extent[axis] != 0 && extent[axis] <= most[axis]) continue;
    fail(CUDA_ERROR_INVALID_VALUE,
         fmt::format("the {} is {}, but must be from (1, 1, 1) to {}", what, text_of(extent),
                     text_of(most)),
         Detail::kLaunchShape);
  }
}

void check_block(const Function& function, const machine::Launch& launch) {
  const isa::Target& target = function.module.context.target();
  check_extent("block", launch.block, max_block(target));
  if (volume(launch.block) > function.max_threads()) {
    fail(
        CUDA_ERROR_INVALID_VALUE,
        fmt::format("the block has {} threads, but {} allows at most {}", volume(launch.block),
                    launch.kernel->name, function.max_threads()),
        volume(launch.block) > target.max_threads_per_block ? Detail::kLaunchShape : Detail::kNone);
  }
  const std::optional<Dim3>& required = launch.kernel->declaration->required_threads;
  if (required && *required != launch.block) {
    fail(CUDA_ERROR_INVALID_VALUE,
         fmt::format("the block is {}, but {} requires {}", text_of(launch.block),
                     launch.kernel->name, text_of(*required)));
  }
  if (launch.dynamic_shared_bytes > function.dynamic_shared_limit()) {
    fail(CUDA_ERROR_INVALID_VALUE,
         fmt::format("the launch asks for {} bytes of dynamic shared memory, but {} may have {}; "
                     "cudaFuncSetAttribute can raise that",
                     launch.dynamic_shared_bytes, launch.kernel->name,
                     function.dynamic_shared_limit()));
  }
}

void choose_cluster(const Function& function, const LaunchOptions& options,
                    machine::Launch& launch) {
  std::optional<Dim3> required;
  if (volume(function.required_cluster()) != 0) required = function.required_cluster();
  if (required && options.cluster && *required != *options.cluster) {
    fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, "the kernel requires clusters of " + text_of(*required));
  }
  const std::optional<Dim3> cluster = required ? required : options.cluster;
  if (!cluster) {
    if (!launch.kernel->declaration->explicit_cluster) return;
    fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, "the kernel must be launched with a cluster size");
  }
  const std::uint32_t most = function.max_cluster_blocks();
  if (volume(*cluster) == 0 || volume(*cluster) > most) {
    fail(CUDA_ERROR_INVALID_CLUSTER_SIZE,
         fmt::format("a cluster must have from 1 to {} blocks", most));
  }
  for (std::size_t axis = 0; axis < cluster->size(); ++axis) {
    if (launch.grid[axis] % (*cluster)[axis] == 0) continue;
    fail(CUDA_ERROR_INVALID_CLUSTER_SIZE,
         fmt::format("the grid {} is no multiple of the cluster {}", text_of(launch.grid),
                     text_of(*cluster)));
  }
  launch.cluster = *cluster;
  launch.explicit_cluster = true;
}

void check_residency(const Function& function, const machine::Launch& launch) {
  const std::uint32_t fit =
      blocks_per_device(function, volume(launch.block), launch.dynamic_shared_bytes);
  if (volume(launch.grid) <= fit) return;
  fail(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
       fmt::format("the grid has {} blocks, but only {} fit on {} at once", volume(launch.grid),
                   fit, function.module.context.device.gpu.name));
}

// `extra` is a list of keys and values, which name one buffer that holds all the arguments.
const void* argument_buffer(void* const* extra, std::size_t bytes) {
  const void* buffer = nullptr;
  const std::size_t* size = nullptr;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else {
      require(extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE, "`extra` has an unknown key");
      size = static_cast<const std::size_t*>(extra[1]);
    }
  }
  require(buffer != nullptr && size != nullptr && *size >= bytes,
          "the buffer of arguments is missing, or too short for the kernel's parameters");
  return buffer;
}

std::vector<std::byte> pack_arguments(const isa::Kernel& kernel,
                                      const CUDA_KERNEL_NODE_PARAMS& parameters) {
  std::vector<std::byte> bytes(kernel.argument_bytes);
  if (parameters.extra != nullptr && !bytes.empty()) {
    require(parameters.kernelParams == nullptr, "the arguments are given in two ways");
    std::memcpy(bytes.data(), argument_buffer(parameters.extra, bytes.size()), bytes.size());
    return bytes;
  }
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    require(parameters.kernelParams != nullptr && parameters.kernelParams[i] != nullptr,
            "the kernel's arguments are missing");
    std::memcpy(bytes.data() + kernel.parameters[i].offset, parameters.kernelParams[i],
                kernel.parameters[i].size);
  }
  return bytes;
}

Node checked_node(Driver& driver, const CUDA_KERNEL_NODE_PARAMS& parameters,
                  const LaunchOptions& options) {
  const Function& function = driver.functions[parameters.func];
  machine::Launch launch{
      .kernel = &function.kernel(),
      .grid = {parameters.gridDimX, parameters.gridDimY, parameters.gridDimZ},
      .block = {parameters.blockDimX, parameters.blockDimY, parameters.blockDimZ},
      .device = function.module.context.device.ordinal,
      .cooperative = options.cooperative,
      .dynamic_shared_bytes = parameters.sharedMemBytes};
  launch.debug_info = function.debug_info;
  launch.stack_bytes = function.module.context.settings.limits[CU_LIMIT_STACK_SIZE];
  check_extent("grid", launch.grid, kMaxGrid);
  check_block(function, launch);
  choose_cluster(function, options, launch);
  if (launch.cooperative) check_residency(function, launch);
  launch.arguments = pack_arguments(*launch.kernel, parameters);
  const bool signals_next = launch.kernel->program->launches_dependents;
  return {CU_GRAPH_NODE_TYPE_KERNEL,
          api::command(device::KernelLaunch{std::move(launch), options.starts_early, signals_next,
                                            function.module.loaded.code}),
          parameters};
}

}  // namespace

// The other attributes are hints about speed.
void LaunchOptions::set(CUlaunchAttributeID id, const CUlaunchAttributeValue& value) {
  if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
    cooperative = value.cooperative != 0;
  } else if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
    cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  } else if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
    starts_early = value.programmaticStreamSerializationAllowed != 0;
  } else if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT) {
    events.push_back(value.programmaticEvent.event);
  } else if (id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT) {
    throw Unsupported("the launch attribute LaunchCompletionEvent is not supported");
  }
}

LaunchOptions options_in(const CUlaunchConfig& config) {
  LaunchOptions options;
  for (unsigned i = 0; i < config.numAttrs; ++i)
    options.set((&pointee(config.attrs))[i].id, config.attrs[i].value);
  return options;
}

LaunchOptions options_of(const device::KernelLaunch& action) {
  const machine::Launch& launch = action.launch;
  return {launch.explicit_cluster ? std::optional(launch.cluster) : std::nullopt,
          launch.cooperative, action.starts_early};
}

Node kernel_node(Driver& driver, const CUDA_KERNEL_NODE_PARAMS& parameters,
                 const LaunchOptions& options) {
  return as_launch_of(driver, parameters.func,
                      [&] { return checked_node(driver, parameters, options); });
}

void launch(Stream& stream, const CUDA_KERNEL_NODE_PARAMS& parameters,
            const LaunchOptions& options) {
  Driver& driver = stream.context.driver;
  const Module& module = driver.functions[parameters.func].module;
  if (&module.context.device != &stream.context.device) {
    fail(CUDA_ERROR_INVALID_HANDLE, "the stream is of another device than the kernel");
  }
  if (&module.context != &stream.context && !module.is_permanent) {
    fail(CUDA_ERROR_INVALID_HANDLE, "the kernel and the stream are of different contexts");
  }
  enqueue(stream, checked_node(driver, parameters, options));
  for (CUevent event : options.events) record_event(stream, event, false);
}

device::KernelLaunch& launch_of(Vertex& vertex) {
  auto* const launch = std::get_if<device::KernelLaunch>(&vertex.node.command.action);
  require(launch != nullptr, "the node is no launch of the program's own kernel");
  return *launch;
}

CUDA_KERNEL_NODE_PARAMS kernel_parameters(Vertex& vertex) {
  machine::Launch& launch = launch_of(vertex).launch;
  vertex.argument_pointers.clear();
  for (const isa::Kernel::Parameter& parameter : launch.kernel->parameters) {
    vertex.argument_pointers.push_back(launch.arguments.data() + parameter.offset);
  }
  auto parameters = std::get<CUDA_KERNEL_NODE_PARAMS>(vertex.node.parameters);
  parameters.kernelParams = vertex.argument_pointers.data();
  parameters.extra = nullptr;
  return parameters;
}

// The arguments stay where they are, since the program may change and pass them again.
void set_kernel(Vertex& vertex, const CUDA_KERNEL_NODE_PARAMS& parameters,
                const LaunchOptions& options) {
  Node node = kernel_node(vertex.graph->context.driver, parameters, options);
  auto& arguments = std::get<device::KernelLaunch>(node.command.action).launch.arguments;
  launch_of(vertex).launch.arguments = arguments;
  arguments = std::move(launch_of(vertex).launch.arguments);
  replace_node(vertex, std::move(node));
}

void set_kernel(Vertex& vertex, const CUDA_KERNEL_NODE_PARAMS& parameters) {
  set_kernel(vertex, parameters, options_of(launch_of(vertex)));
}

void set_kernel_option(Vertex& vertex, CUlaunchAttributeID id,
                       const CUlaunchAttributeValue& value) {
  LaunchOptions options = options_of(launch_of(vertex));
  options.set(id, value);
  set_kernel(vertex, kernel_parameters(vertex), options);
}

}  // namespace gridlock::cuda
