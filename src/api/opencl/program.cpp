#include "api/opencl/program.h"

#include <cstring>

#include "api/opencl/entry.h"
#include "api/opencl/platform.h"

namespace gridlock::opencl {
namespace {

cl_program create_with_source(cl_context context, cl_uint count, const char** strings,
                              const size_t* lengths) {
  const auto program = std::make_shared<Program>();
  program->context = get<Context>(context);
  require(count > 0 && strings != nullptr, CL_INVALID_VALUE, "there is no source");
  std::string& source = program->source.emplace();
  for (cl_uint i = 0; i < count; ++i) {
    require(strings[i] != nullptr, CL_INVALID_VALUE, "a string is null");
    // Hosts often count the zero that ends a string.
    const bool counted = lengths != nullptr && lengths[i] != 0;
    source.append(strings[i], counted ? strnlen(strings[i], lengths[i]) : std::strlen(strings[i]));
  }
  return program->hand_out();
}

cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id* devices,
                              const size_t* lengths, const unsigned char** binaries,
                              cl_int* statuses) {
  const auto program = std::make_shared<Program>();
  program->context = get<Context>(context);
  require(count > 0 && lengths != nullptr && binaries != nullptr, CL_INVALID_VALUE,
          "there is no binary");
  require_devices(count, devices);
  const bool given = lengths[0] > 0 && binaries[0] != nullptr;
  std::optional<Binary> binary;
  if (given) binary = decode({reinterpret_cast<const char*>(binaries[0]), lengths[0]});
  const cl_int status = binary ? CL_SUCCESS : given ? CL_INVALID_BINARY : CL_INVALID_VALUE;
  if (statuses != nullptr) std::fill_n(statuses, count, status);
  if (!binary) throw Error{status, "the binary is not one that gridlock made"};
  program->binary = std::move(*binary);
  return program->hand_out();
}

cl_program create_with_built_in_kernels(cl_context context, cl_uint count,
                                        const cl_device_id* devices, const char*) {
  get<Context>(context);
  require_devices(count, devices);
  throw Error{CL_INVALID_VALUE, "the device has no built-in kernels"};
}

std::string bytes_of(const Binary& binary) { return binary.units.empty() ? "" : encode(binary); }

// The host passes a list of places, and the list itself stays as it is.
void answer_binaries(const Program& program, const Answer& answer) {
  char* place = nullptr;
  if (answer.place != nullptr && answer.room >= sizeof place) {
    std::memcpy(&place, answer.place, sizeof place);
  }
  answer.value<char*>(place);
  if (place != nullptr) std::ranges::copy(bytes_of(program.binary), place);
}

std::string kernel_names(const Executable& executable) {
  std::string names;
  for (const Signature& kernel : executable.kernels) {
    names.append(names.empty() ? "" : ";").append(kernel.name);
  }
  return names;
}

void get_program_info(cl_program handle, cl_program_info what, size_t room, void* place,
                      size_t* size) {
  const auto program = get<Program>(handle);
  const Answer answer{room, place, size};
  switch (what) {
    case CL_PROGRAM_REFERENCE_COUNT:
      return answer.value<cl_uint>(program->references());
    case CL_PROGRAM_CONTEXT:
      return answer.value<cl_context>(program->context->handle());
    case CL_PROGRAM_NUM_DEVICES:
      return answer.value<cl_uint>(1);
    case CL_PROGRAM_DEVICES:
      return answer.value<cl_device_id>(the_device());
    case CL_PROGRAM_SOURCE:
      return answer.text(program->source.value_or(""));
    case CL_PROGRAM_IL:
      return answer.list<char>({});
    case CL_PROGRAM_BINARY_SIZES:
      return answer.value<size_t>(bytes_of(program->binary).size());
    case CL_PROGRAM_BINARIES:
      return answer_binaries(*program, answer);
    case CL_PROGRAM_NUM_KERNELS:
      return answer.value<size_t>(program->built().kernels.size());
    case CL_PROGRAM_KERNEL_NAMES:
      return answer.text(kernel_names(program->built()));
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
      return answer.value<cl_bool>(CL_FALSE);
    default:
      Answer::unknown();
  }
}

size_t global_variable_bytes(const Program& program) {
  if (program.executable == nullptr) return 0;
  size_t bytes = 0;
  for (const ptx::Variable& variable : program.executable->ptx->variables()) {
    if (variable.space == ptx::Space::kGlobal) bytes += variable.size;
  }
  return bytes;
}

void get_build_info(cl_program handle, cl_device_id device, cl_program_build_info what, size_t room,
                    void* place, size_t* size) {
  const auto program = get<Program>(handle);
  require_device(device);
  const Answer answer{room, place, size};
  switch (what) {
    case CL_PROGRAM_BUILD_STATUS:
      return answer.value<cl_build_status>(program->status);
    case CL_PROGRAM_BUILD_OPTIONS:
      return answer.text(program->options);
    case CL_PROGRAM_BUILD_LOG:
      return answer.text(program->log);
    case CL_PROGRAM_BINARY_TYPE:
      return answer.value<cl_program_binary_type>(program->binary.type);
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
      return answer.value<size_t>(global_variable_bytes(*program));
    default:
      Answer::unknown();
  }
}

}  // namespace

const Executable& Program::built() const {
  require(executable != nullptr, CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built");
  return *executable;
}

void bind_programs(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clCreateProgramWithSource, create_with_source);
  GRIDLOCK_BIND(table, clCreateProgramWithBinary, create_with_binary);
  GRIDLOCK_BIND(table, clCreateProgramWithBuiltInKernels, create_with_built_in_kernels);
  GRIDLOCK_BIND(table, clRetainProgram, retain<Program>);
  GRIDLOCK_BIND(table, clReleaseProgram, release<Program>);
  GRIDLOCK_BIND(table, clGetProgramInfo, get_program_info);
  GRIDLOCK_BIND(table, clGetProgramBuildInfo, get_build_info);
}

}  // namespace gridlock::opencl
