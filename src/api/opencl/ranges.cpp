// From a kernel and its range of work-items to a launch.
#include <fmt/core.h>

#include <array>
#include <limits>

#include "api/common/process.h"
#include "api/opencl/entry.h"
#include "api/opencl/image.h"
#include "api/opencl/kernel.h"
#include "api/opencl/platform.h"

namespace gridlock::opencl {
namespace {

using Sizes = std::array<size_t, 3>;
using Restriction = memory::Allocation::Restriction;
using toolchain::opencl::Parameter;

// Where builtins/work_items.cl looks. Each offset takes two registers, the low half first.
constexpr size_t kDimensionsRegister = 0;
constexpr size_t kOffsetRegisters = 3;
constexpr size_t kLastGroupRegisters = 9;

constexpr size_t kChosenWorkGroupSize = 256;

Sizes sizes_from(const size_t* given, cl_uint dimensions, size_t otherwise) {
  Sizes sizes{otherwise, otherwise, otherwise};
  if (given != nullptr) std::copy_n(given, dimensions, sizes.begin());
  return sizes;
}

Sizes choose_local_size(const Sizes& global) {
  Sizes local{};
  size_t room = kChosenWorkGroupSize;
  for (size_t d = 0; d < local.size(); ++d) {
    local[d] = std::clamp<size_t>(global[d], 1, room);
    while (global[d] % local[d] != 0) --local[d];
    room /= local[d];
  }
  return local;
}

Sizes local_size(const Kernel& kernel, const Sizes& global, const size_t* given,
                 cl_uint dimensions) {
  Sizes local = given != nullptr ? sizes_from(given, dimensions, 1) : choose_local_size(global);
  if (const std::optional<Dim3>& required = kernel.signature->required_size) {
    require(given == nullptr || std::ranges::equal(local, *required), CL_INVALID_WORK_GROUP_SIZE,
            "the local size is not the kernel's reqd_work_group_size");
    std::ranges::copy(*required, local.begin());
  }
  size_t work_items = 1;
  for (size_t d = 0; d < local.size(); ++d) {
    require(local[d] <= max_work_group_size(), CL_INVALID_WORK_ITEM_SIZE,
            "the local size is above CL_DEVICE_MAX_WORK_ITEM_SIZES");
    require(local[d] > 0, CL_INVALID_WORK_GROUP_SIZE, "the local size is zero");
    require(global[d] % local[d] == 0 || kernel.signature->allows_uneven_groups,
            CL_INVALID_WORK_GROUP_SIZE,
            "the global size is no multiple of the local size, and the kernel needs even groups");
    work_items *= local[d];
  }
  require(work_items <= max_work_group_size(), CL_INVALID_WORK_GROUP_SIZE,
          "the work-group is larger than CL_DEVICE_MAX_WORK_GROUP_SIZE");
  return local;
}

void set_range(machine::Launch& launch, cl_uint dimensions, const Sizes& offset,
               const Sizes& global, const Sizes& local) {
  launch.environment[kDimensionsRegister] = dimensions;
  for (size_t d = 0; d < global.size(); ++d) {
    require(global[d] / local[d] < std::numeric_limits<std::int32_t>::max(),
            CL_INVALID_GLOBAL_WORK_SIZE, "the range has too many work-groups");
    require(offset[d] + global[d] >= offset[d], CL_INVALID_GLOBAL_OFFSET,
            "the range ends beyond what a size_t holds");
    launch.grid[d] = (global[d] + local[d] - 1) / local[d];
    launch.block[d] = local[d];
    launch.last_block[d] = global[d] % local[d];
    launch.environment[kLastGroupRegisters + d] = (global[d] - 1) % local[d] + 1;
    launch.environment[kOffsetRegisters + 2 * d] = offset[d];
    launch.environment[kOffsetRegisters + 2 * d + 1] = offset[d] >> 32;
  }
}

// An unmap that is enqueued later can come before the kernel only with the help of a user event.
Restriction restriction_of(const Buffer& buffer) {
  // The machine restricts whole allocations, and several buffers may lie in one of clSVMAlloc.
  if (buffer.storage->allocation == nullptr) return Restriction::kNone;
  Restriction restriction = buffer.has(CL_MEM_READ_ONLY)    ? Restriction::kReadOnly
                            : buffer.has(CL_MEM_WRITE_ONLY) ? Restriction::kWriteOnly
                                                            : Restriction::kNone;
  if (buffer.context->open_user_events > 0) return restriction;
  for (const Mapping& mapping : buffer.storage->mappings) {
    if (!mapping.of_buffer.overlaps(buffer.region)) continue;
    if (mapping.writes) return Restriction::kMapped;
    restriction = Restriction::kMappedForReading;
  }
  return restriction;
}

// Returns the buffer of each argument, or null.
std::vector<std::shared_ptr<Buffer>> set_arguments(machine::Launch& launch, const Kernel& kernel) {
  const std::vector<Parameter>& parameters = kernel.signature->parameters;
  std::vector<std::shared_ptr<Buffer>> buffers;
  launch.arguments.resize(launch.kernel->argument_bytes);
  for (std::uint32_t i = 0; i < parameters.size(); ++i) {
    const std::optional<Argument>& argument = kernel.arguments[i];
    if (!argument) {
      throw Error{CL_INVALID_KERNEL_ARGS,
                  fmt::format("the argument {} has not been set", parameters[i].name)};
    }
    std::ranges::copy(argument->bytes,
                      launch.arguments.begin() + launch.kernel->parameters[i].offset);
    if (parameters[i].space == Parameter::Space::kLocal) {
      launch.shared_arguments.push_back({i, static_cast<std::uint32_t>(argument->local_bytes),
                                         parameters[i].name, parameters[i].element_size});
    }
    const std::shared_ptr<Buffer>& buffer = buffers.emplace_back(argument->buffer.lock());
    if (buffer == nullptr) continue;
    if (const auto image = std::dynamic_pointer_cast<Image>(buffer)) {
      // One that lies in a buffer has that buffer's addresses, which it can't restrict.
      launch.buffer_arguments.push_back(
          {image->address(), parameters[i].name, image->layout.format.bytes(),
           image->parent ? Restriction::kNone : restriction_of(*image)});
      continue;
    }
    launch.buffer_arguments.push_back({buffer->address_in_kernels(), parameters[i].name,
                                       parameters[i].element_size, restriction_of(*buffer),
                                       buffer->parent ? buffer->address() : 0});
  }
  return buffers;
}

void launch_kernel(Submission submission, cl_command_type type, cl_kernel handle,
                   cl_uint dimensions, const size_t* offset, const size_t* global_size,
                   const size_t* given_local_size) {
  const auto kernel = get<Kernel>(handle);
  require_same(kernel->program->context, submission.context());
  require(dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION,
          "a range has 1, 2 or 3 dimensions");

  machine::Launch launch{.kernel = &kernel->decoded(), .language = report::Language::kOpenCl};
  launch.sources = kernel->program->built().sources;
  const std::vector<std::shared_ptr<Buffer>> buffers = set_arguments(launch, *kernel);
  const Sizes global = sizes_from(global_size, dimensions, 1);
  // From OpenCL 2.1 on, an empty range is as a marker.
  if (global_size == nullptr || std::ranges::count(global, 0) != 0) {
    submission.submit(type, device::Marker{});
    return;
  }
  set_range(launch, dimensions, sizes_from(offset, dimensions, 0), global,
            local_size(*kernel, global, given_local_size, dimensions));
  require(kernel->local_memory_bytes() <= kLocalMemoryBytes, CL_OUT_OF_RESOURCES,
          "the kernel needs more than CL_DEVICE_LOCAL_MEM_SIZE");

  const device::Event work = submission.submit(
      type,
      device::KernelLaunch{.launch = std::move(launch), .code = kernel->executable->loaded.code});
  for (const std::shared_ptr<Buffer>& buffer : buffers) {
    if (buffer != nullptr) buffer->used_by(work);
  }
  api::work_succeeded(api::UndoneWork::Kind::kLaunch, kernel->signature->name);
}

// In a handler. A kernel is known by its name, for a host may build it again with other options.
[[noreturn]] void reject_launch(Error& error, cl_kernel handle) {
  const auto kernel = std::dynamic_pointer_cast<Kernel>(Object::find(handle));
  const std::string name = kernel != nullptr ? kernel->signature->name : "";
  error.harm.undone = {{api::UndoneWork::Kind::kLaunch, name, name}};
  throw;
}

void enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                   const size_t* offset, const size_t* global, const size_t* local, cl_uint count,
                   const cl_event* list, cl_event* event) try {
  launch_kernel({queue, count, list, event}, CL_COMMAND_NDRANGE_KERNEL, kernel, dimensions, offset,
                global, local);
} catch (Error& error) {
  reject_launch(error, kernel);
}

void enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event* list,
                  cl_event* event) try {
  const size_t one = 1;
  launch_kernel({queue, count, list, event}, CL_COMMAND_TASK, kernel, 1, nullptr, &one, &one);
} catch (Error& error) {
  reject_launch(error, kernel);
}

}  // namespace

void bind_ranges(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clEnqueueNDRangeKernel, enqueue_range);
  GRIDLOCK_BIND(table, clEnqueueTask, enqueue_task);
}

}  // namespace gridlock::opencl
