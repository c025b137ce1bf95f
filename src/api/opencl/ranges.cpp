// From a kernel and its range of work-items to a launch.
#include <fmt/core.h>

#include <array>
#include <limits>
#include <map>

#include "api/opencl/entry.h"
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
    require(local[d] > 0 && global[d] % local[d] == 0, CL_INVALID_WORK_GROUP_SIZE,
            "the global size is no multiple of the local size");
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
    require(global[d] / local[d] <= std::numeric_limits<std::int32_t>::max(),
            CL_INVALID_GLOBAL_WORK_SIZE, "the range has too many work-groups");
    require(offset[d] + global[d] >= offset[d], CL_INVALID_GLOBAL_OFFSET,
            "the range ends beyond what a size_t holds");
    launch.grid[d] = global[d] / local[d];
    launch.block[d] = local[d];
    launch.environment[kOffsetRegisters + 2 * d] = offset[d];
    launch.environment[kOffsetRegisters + 2 * d + 1] = offset[d] >> 32;
  }
}

// An unmap that is enqueued later can come before the kernel only with the help of a user event.
Restriction restriction_of(const Buffer& buffer) {
  Restriction restriction =
      buffer.has(CL_MEM_READ_ONLY) ? Restriction::kReadOnly : Restriction::kNone;
  if (buffer.context->open_user_events > 0) return restriction;
  for (const Mapping& mapping : buffer.storage->mappings) {
    if (!mapping.of_buffer.overlaps(buffer.region)) continue;
    if (mapping.writes) return Restriction::kMapped;
    restriction = Restriction::kMappedForReading;
  }
  return restriction;
}

// The machine restricts whole allocations. Sub-buffers of one get the most that any of them allows.
std::map<const Storage*, Restriction> restrictions(
    const std::vector<std::shared_ptr<Buffer>>& buffers) {
  std::map<const Storage*, Restriction> all;
  for (const std::shared_ptr<Buffer>& buffer : buffers) {
    if (buffer == nullptr) continue;
    const bool is_alone = buffer->storage->allocation != nullptr;
    const Restriction own = is_alone ? restriction_of(*buffer) : Restriction::kNone;
    Restriction& common = all.try_emplace(buffer->storage.get(), own).first->second;
    if (own == Restriction::kNone || common == Restriction::kMapped) common = own;
  }
  return all;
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
    buffers.push_back(argument->buffer.lock());
  }
  const std::map<const Storage*, Restriction> restricted = restrictions(buffers);
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (buffers[i] == nullptr) continue;
    launch.buffer_arguments.push_back({buffers[i]->address(), parameters[i].name,
                                       parameters[i].element_size,
                                       restricted.at(buffers[i]->storage.get())});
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
  require(global_size != nullptr, CL_INVALID_GLOBAL_WORK_SIZE, "the global size is null");

  machine::Launch launch{.kernel = &kernel->decoded(), .language = report::Language::kOpenCl};
  launch.sources = kernel->program->built().sources;
  const std::vector<std::shared_ptr<Buffer>> buffers = set_arguments(launch, *kernel);
  const Sizes global = sizes_from(global_size, dimensions, 1);
  if (std::ranges::count(global, 0) != 0) {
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
}

void enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                   const size_t* offset, const size_t* global, const size_t* local, cl_uint count,
                   const cl_event* list, cl_event* event) {
  launch_kernel({queue, count, list, event}, CL_COMMAND_NDRANGE_KERNEL, kernel, dimensions, offset,
                global, local);
}

void enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event* list,
                  cl_event* event) {
  const size_t one = 1;
  launch_kernel({queue, count, list, event}, CL_COMMAND_TASK, kernel, 1, nullptr, &one, &one);
}

}  // namespace

void bind_ranges(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clEnqueueNDRangeKernel, enqueue_range);
  GRIDLOCK_BIND(table, clEnqueueTask, enqueue_task);
}

}  // namespace gridlock::opencl
