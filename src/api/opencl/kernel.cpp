#include "api/opencl/kernel.h"

#include <fmt/core.h>

#include <array>

#include "api/common/process.h"
#include "api/opencl/entry.h"
#include "api/opencl/image.h"
#include "api/opencl/platform.h"
#include "api/opencl/sampler.h"

namespace gridlock::opencl {
namespace {

using toolchain::opencl::Parameter;

std::shared_ptr<Kernel> make_kernel(const std::shared_ptr<Program>& program,
                                    const Signature& signature) {
  auto kernel = std::make_shared<Kernel>();
  kernel->program = program;
  kernel->executable = program->executable;
  kernel->signature = &signature;
  kernel->arguments.resize(signature.parameters.size());
  return kernel;
}

cl_kernel create_kernel(cl_program handle, const char* name) {
  const auto program = get<Program>(handle);
  const std::vector<Signature>& kernels = program->built().kernels;
  require(name != nullptr, CL_INVALID_VALUE, "the name is null");
  const auto found = std::ranges::find(kernels, name, &Signature::name);
  require(found != kernels.end(), CL_INVALID_KERNEL_NAME, "the program has no such kernel");
  return make_kernel(program, *found)->hand_out();
}

void create_kernels(cl_program handle, cl_uint room, cl_kernel* created, cl_uint* count) {
  const auto program = get<Program>(handle);
  const std::vector<Signature>& kernels = program->built().kernels;
  if (created != nullptr) {
    require(room >= kernels.size(), CL_INVALID_VALUE, "the program has more kernels");
    for (const Signature& kernel : kernels) *created++ = make_kernel(program, kernel)->hand_out();
  }
  if (count != nullptr) *count = kernels.size();
}

cl_kernel clone_kernel(cl_kernel handle) {
  const auto original = get<Kernel>(handle);
  const std::shared_ptr<Kernel> clone = make_kernel(original->program, *original->signature);
  clone->arguments = original->arguments;
  return clone->hand_out();
}

const Parameter& parameter_of(const Kernel& kernel, cl_uint index) {
  require(index < kernel.arguments.size(), CL_INVALID_ARG_INDEX, "the kernel has fewer arguments");
  return kernel.signature->parameters[index];
}

Argument argument_from(const void* value, size_t size) {
  const auto* bytes = static_cast<const std::byte*>(value);
  return {{bytes, bytes + size}};
}

void require_size(const Parameter& parameter, size_t size, size_t wanted) {
  if (size == wanted) return;
  throw Error{CL_INVALID_ARG_SIZE,
              fmt::format("the argument {} takes {} bytes, not {}", parameter.name, wanted, size)};
}

Argument buffer_argument(const Kernel& kernel, const void* value) {
  cl_mem handle = nullptr;
  if (value != nullptr) std::memcpy(&handle, value, sizeof(cl_mem));
  const std::shared_ptr<Buffer> buffer = handle != nullptr ? get<Buffer>(handle) : nullptr;
  require(buffer == nullptr || buffer->context == kernel.program->context, CL_INVALID_MEM_OBJECT,
          "the buffer belongs to another context");
  require(buffer == nullptr || buffer->type == CL_MEM_OBJECT_BUFFER, CL_INVALID_MEM_OBJECT,
          "the argument takes a buffer, not an image");
  const memory::Address address = buffer != nullptr ? buffer->address_in_kernels() : 0;
  Argument argument = argument_from(&address, sizeof address);
  argument.buffer = buffer;
  return argument;
}

template <class T>
std::shared_ptr<T> object_at(const Kernel& kernel, const void* value) {
  require(value != nullptr, CL_INVALID_ARG_VALUE, "the value is null");
  typename T::Handle handle = nullptr;
  std::memcpy(static_cast<void*>(&handle), value, sizeof(void*));
  std::shared_ptr<T> object = get<T>(handle);
  require(object->context == kernel.program->context, T::kInvalid,
          "the object belongs to another context");
  return object;
}

Argument image_argument(const Parameter& parameter, const std::shared_ptr<Image>& image) {
  require(parameter.plain_type == image->type_in_kernels(), CL_INVALID_ARG_VALUE,
          "the argument takes another type of image");
  require((parameter.access == "read_only" || !image->has(CL_MEM_READ_ONLY)) &&
              (parameter.access == "write_only" || !image->has(CL_MEM_WRITE_ONLY)),
          CL_INVALID_ARG_VALUE, "the image's flags forbid what the argument's qualifier allows");
  Argument argument = argument_from(&image->descriptor->address, sizeof(memory::Address));
  argument.buffer = image;
  return argument;
}

bool is_image(const Parameter& parameter) { return parameter.access != "none"; }

void set_argument(cl_kernel handle, cl_uint index, size_t size, const void* value) {
  const auto kernel = get<Kernel>(handle);
  const Parameter& parameter = parameter_of(*kernel, index);
  if (is_image(parameter)) {
    require_size(parameter, size, sizeof(cl_mem));
    kernel->arguments[index] = image_argument(parameter, object_at<Image>(*kernel, value));
  } else if (parameter.plain_type == "sampler_t") {
    require_size(parameter, size, sizeof(cl_sampler));
    const std::uint64_t bits = object_at<Sampler>(*kernel, value)->bits();
    kernel->arguments[index] = argument_from(&bits, sizeof bits);
  } else if (parameter.space == Parameter::Space::kLocal) {
    require(value == nullptr, CL_INVALID_ARG_VALUE, "a __local argument takes only a size");
    require(size > 0, CL_INVALID_ARG_SIZE, "a __local argument can't be empty");
    kernel->arguments[index] = Argument{.local_bytes = size};
  } else if (parameter.space == Parameter::Space::kPrivate) {
    const ptx::Function* entry = kernel->executable->ptx->find_function(kernel->signature->name);
    require(value != nullptr, CL_INVALID_ARG_VALUE, "the value is null");
    require_size(parameter, size, entry->parameters.at(index).size);
    kernel->arguments[index] = argument_from(value, size);
  } else {
    require_size(parameter, size, sizeof(cl_mem));
    kernel->arguments[index] = buffer_argument(*kernel, value);
  }
}

void set_pointer_argument(cl_kernel handle, cl_uint index, const void* pointer) {
  const auto kernel = get<Kernel>(handle);
  const Parameter::Space space = parameter_of(*kernel, index).space;
  require(space == Parameter::Space::kGlobal || space == Parameter::Space::kConstant,
          CL_INVALID_ARG_VALUE, "the argument is no pointer to global or constant memory");
  kernel->arguments[index] = argument_from(&pointer, sizeof pointer);
}

// Kernels can reach all shared memory, whether it is listed or not.
void set_execution_info(cl_kernel handle, cl_kernel_exec_info what, size_t size,
                        const void* value) {
  get<Kernel>(handle);
  if (what == CL_KERNEL_EXEC_INFO_SVM_PTRS) {
    return require(size % sizeof(void*) == 0 && (value != nullptr || size == 0), CL_INVALID_VALUE,
                   "that is no list of pointers");
  }
  require(what == CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM && size == sizeof(cl_bool) &&
              value != nullptr,
          CL_INVALID_VALUE, "the setting is unknown, or has no value");
  require(*static_cast<const cl_bool*>(value) == CL_FALSE, CL_INVALID_OPERATION,
          "kernels can't reach the host's own memory");
}

void get_kernel_info(cl_kernel handle, cl_kernel_info what, size_t room, void* place,
                     size_t* size) {
  const auto kernel = get<Kernel>(handle);
  const Answer answer{room, place, size};
  switch (what) {
    case CL_KERNEL_FUNCTION_NAME:
      return answer.text(kernel->signature->name);
    case CL_KERNEL_NUM_ARGS:
      return answer.value<cl_uint>(kernel->arguments.size());
    case CL_KERNEL_REFERENCE_COUNT:
      return answer.value<cl_uint>(kernel->references());
    case CL_KERNEL_CONTEXT:
      return answer.value<cl_context>(kernel->program->context->handle());
    case CL_KERNEL_PROGRAM:
      return answer.value<cl_program>(kernel->program->handle());
    case CL_KERNEL_ATTRIBUTES:
      return answer.text(kernel->signature->attributes);
    default:
      Answer::unknown();
  }
}

void get_argument_info(cl_kernel handle, cl_uint index, cl_kernel_arg_info what, size_t room,
                       void* place, size_t* size) {
  constexpr cl_kernel_arg_address_qualifier kSpaces[] = {
      CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_CONSTANT,
      CL_KERNEL_ARG_ADDRESS_LOCAL};
  const auto kernel = get<Kernel>(handle);
  const Parameter& parameter = parameter_of(*kernel, index);
  const Answer answer{room, place, size};
  switch (what) {
    case CL_KERNEL_ARG_NAME:
      return answer.text(parameter.name);
    case CL_KERNEL_ARG_TYPE_NAME:
      return answer.text(parameter.type);
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
      return answer.value<cl_kernel_arg_address_qualifier>(
          kSpaces[static_cast<size_t>(parameter.space)]);
    case CL_KERNEL_ARG_ACCESS_QUALIFIER:
      return answer.value<cl_kernel_arg_access_qualifier>(
          !is_image(parameter)               ? CL_KERNEL_ARG_ACCESS_NONE
          : parameter.access == "read_only"  ? CL_KERNEL_ARG_ACCESS_READ_ONLY
          : parameter.access == "write_only" ? CL_KERNEL_ARG_ACCESS_WRITE_ONLY
                                             : CL_KERNEL_ARG_ACCESS_READ_WRITE);
    case CL_KERNEL_ARG_TYPE_QUALIFIER:
      return answer.value<cl_kernel_arg_type_qualifier>(
          (parameter.is_const ? CL_KERNEL_ARG_TYPE_CONST : 0) |
          (parameter.is_restrict ? CL_KERNEL_ARG_TYPE_RESTRICT : 0) |
          (parameter.is_volatile ? CL_KERNEL_ARG_TYPE_VOLATILE : 0));
    default:
      Answer::unknown();
  }
}

void get_work_group_info(cl_kernel handle, cl_device_id device, cl_kernel_work_group_info what,
                         size_t room, void* place, size_t* size) {
  const auto kernel = get<Kernel>(handle);
  if (device != nullptr) require_device(device);
  const Answer answer{room, place, size};
  switch (what) {
    case CL_KERNEL_WORK_GROUP_SIZE:
      return answer.value<size_t>(max_work_group_size());
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
      return answer.value<size_t>(kWarpSize);
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE: {
      const auto [x, y, z] = kernel->signature->required_size.value_or(Dim3{});
      return answer.list<size_t>(std::array<size_t, 3>{x, y, z});
    }
    case CL_KERNEL_LOCAL_MEM_SIZE:
      return answer.value<cl_ulong>(kernel->local_memory_bytes());
    case CL_KERNEL_PRIVATE_MEM_SIZE:
      return answer.value<cl_ulong>(kernel->decoded().local_bytes);
    default:
      Answer::unknown();
  }
}

}  // namespace

const isa::Kernel& Kernel::decoded() const {
  device::Platform& platform = api::platform();
  if (!executable->loaded.code) executable->loaded = platform.load({executable->ptx});
  return *platform.kernel(executable->loaded, signature->name);
}

size_t Kernel::local_memory_bytes() const {
  size_t bytes = decoded().static_shared_bytes;
  for (const std::optional<Argument>& argument : arguments) {
    // Capped, so that no sum wraps round.
    if (argument) bytes += std::min<size_t>(argument->local_bytes, kMaxBufferBytes);
  }
  return bytes;
}

void bind_kernels(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clCreateKernel, create_kernel);
  GRIDLOCK_BIND(table, clCreateKernelsInProgram, create_kernels);
  GRIDLOCK_BIND(table, clCloneKernel, clone_kernel);
  GRIDLOCK_BIND(table, clRetainKernel, retain<Kernel>);
  GRIDLOCK_BIND(table, clReleaseKernel, release<Kernel>);
  GRIDLOCK_BIND(table, clSetKernelArg, set_argument);
  GRIDLOCK_BIND(table, clSetKernelArgSVMPointer, set_pointer_argument);
  GRIDLOCK_BIND(table, clSetKernelExecInfo, set_execution_info);
  GRIDLOCK_BIND(table, clGetKernelInfo, get_kernel_info);
  GRIDLOCK_BIND(table, clGetKernelArgInfo, get_argument_info);
  GRIDLOCK_BIND(table, clGetKernelWorkGroupInfo, get_work_group_info);
}

}  // namespace gridlock::opencl
