// Building, compiling and linking programs. All three end before they return.
#include <fmt/core.h>

#include "api/common/process.h"
#include "api/opencl/entry.h"
#include "api/opencl/platform.h"
#include "api/opencl/program.h"
#include "base/files.h"
#include "toolchain/opencl/compiler.h"

namespace gridlock::opencl {
namespace {

namespace compiler = toolchain::opencl;
using BuildCallback = void (*)(cl_program, void*);

[[noreturn]] void fail_build(cl_int code, std::string reason, void* result = nullptr) {
  throw Error{code, std::move(reason), result, {.undone = {{api::UndoneWork::Kind::kBuild}}}};
}

compiler::Options parse(compiler::Options (*parser)(std::string_view), const char* text,
                        cl_int invalid, Program& program) {
  program.options = text != nullptr ? text : "";
  try {
    return parser(program.options);
  } catch (const compiler::BadOption& bad) {
    program.status = CL_BUILD_ERROR;
    program.log = fmt::format("error: {}\n", bad.what());
    fail_build(invalid, bad.what());
  }
}

void compile(Program& program, std::span<const compiler::Source> headers,
             const compiler::Options& options) {
  program.binary = {};
  const std::string source = program.source.value_or("");
  compiler::Compiled compiled = compiler::Compiler().compile({source}, headers, options);
  program.log = std::move(compiled.log);
  program.binary = {CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, {std::move(compiled.ir)}, {source}};
  for (const compiler::Source& header : headers) program.binary.sources.push_back(header.text);
}

void link(Program& program) {
  compiler::Linked linked = compiler::Compiler().link(program.binary.units);
  const auto sources = std::make_shared<report::Sources>();
  program.executable = std::make_shared<Executable>(Executable{
      std::move(linked.kernels), std::make_shared<ptx::Module>(std::move(linked.ptx)), sources});
  program.binary.type = CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  for (const std::string& source : program.binary.sources) {
    const std::string name = compiler::name_of({source});
    sources->add(name, source);
    api::record_source(name, source);
  }
}

std::string first_error(std::string_view log) {
  for (const std::string_view line : split_lines(log)) {
    if (line.find("error: ") != std::string_view::npos) return std::string(line);
  }
  return "see its log";
}

// Runs the steps, keeps their outcome in the program, and tells the host. True if they succeeded.
template <class Steps>
bool attempt(Program& program, BuildCallback notify, void* user_data, Steps steps) {
  program.executable = nullptr;
  program.log.clear();
  try {
    steps();
    program.status = CL_BUILD_SUCCESS;
    api::work_succeeded(api::UndoneWork::Kind::kBuild);
  } catch (const compiler::BuildFailure& failure) {
    program.log += failure.what();
    program.status = CL_BUILD_ERROR;
    // Few hosts print the log, and those that don't would leave the user with no clue.
    api::note("an OpenCL program did not build: " + first_error(program.log));
  }
  const bool succeeded = program.status == CL_BUILD_SUCCESS;
  if (notify != nullptr) {
    const api::Unlocked unlocked;
    notify(program.handle(), user_data);
  }
  return succeeded;
}

std::shared_ptr<Program> get_for_building(cl_program handle, cl_uint count,
                                          const cl_device_id* devices, BuildCallback notify,
                                          void* user_data) {
  std::shared_ptr<Program> program = get<Program>(handle);
  require_devices(count, devices);
  require_callback(notify != nullptr, user_data);
  require(program->executable.use_count() <= 1, CL_INVALID_OPERATION,
          "kernels of the program still exist");
  return program;
}

void build_program(cl_program handle, cl_uint count, const cl_device_id* devices, const char* text,
                   BuildCallback notify, void* user_data) {
  const auto program = get_for_building(handle, count, devices, notify, user_data);
  const compiler::Options options =
      parse(compiler::parse_compile_options, text, CL_INVALID_BUILD_OPTIONS, *program);
  const bool built = attempt(*program, notify, user_data, [&] {
    if (program->source) compile(*program, {}, options);
    link(*program);
  });
  if (!built) fail_build(CL_BUILD_PROGRAM_FAILURE, first_error(program->log));
}

const std::string& source_of(const Program& program) {
  if (!program.source) throw Error{CL_INVALID_OPERATION, "the program has no source"};
  return *program.source;
}

void compile_program(cl_program handle, cl_uint count, const cl_device_id* devices,
                     const char* text, cl_uint header_count, const cl_program* header_programs,
                     const char** header_names, BuildCallback notify, void* user_data) {
  const auto program = get_for_building(handle, count, devices, notify, user_data);
  require_list(header_count, header_programs, CL_INVALID_VALUE);
  require_list(header_count, header_names, CL_INVALID_VALUE);
  source_of(*program);
  std::vector<compiler::Source> headers;
  for (cl_uint i = 0; i < header_count; ++i) {
    require(header_names[i] != nullptr, CL_INVALID_VALUE, "a header has no name");
    headers.push_back({source_of(*get<Program>(header_programs[i])), header_names[i]});
  }
  const compiler::Options options =
      parse(compiler::parse_compile_options, text, CL_INVALID_COMPILER_OPTIONS, *program);
  if (!attempt(*program, notify, user_data, [&] { compile(*program, headers, options); })) {
    fail_build(CL_COMPILE_PROGRAM_FAILURE, first_error(program->log));
  }
}

cl_program link_program(cl_context context, cl_uint count, const cl_device_id* devices,
                        const char* text, cl_uint input_count, const cl_program* inputs,
                        BuildCallback notify, void* user_data) {
  const auto program = std::make_shared<Program>();
  program->context = get<Context>(context);
  require_devices(count, devices);
  require_callback(notify != nullptr, user_data);
  require(input_count > 0 && inputs != nullptr, CL_INVALID_VALUE, "there is nothing to link");
  Binary& whole = program->binary;
  for (cl_program handle : std::span(inputs, input_count)) {
    const Binary part = get<Program>(handle)->binary;
    require(part.type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT ||
                part.type == CL_PROGRAM_BINARY_TYPE_LIBRARY,
            CL_INVALID_OPERATION, "an input is neither a compiled object nor a library");
    whole.units.insert(whole.units.end(), part.units.begin(), part.units.end());
    whole.sources.insert(whole.sources.end(), part.sources.begin(), part.sources.end());
  }
  const compiler::Options options =
      parse(compiler::parse_link_options, text, CL_INVALID_LINKER_OPTIONS, *program);

  cl_program handle = program->hand_out();
  const bool linked = attempt(*program, notify, user_data, [&] {
    if (options.create_library) {
      whole.type = CL_PROGRAM_BINARY_TYPE_LIBRARY;
    } else {
      link(*program);
    }
  });
  // The host gets the program even so, to ask for its log.
  if (!linked) fail_build(CL_LINK_PROGRAM_FAILURE, first_error(program->log), handle);
  return handle;
}

}  // namespace

void bind_builds(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clBuildProgram, build_program);
  GRIDLOCK_BIND(table, clCompileProgram, compile_program);
  GRIDLOCK_BIND(table, clLinkProgram, link_program);
}

}  // namespace gridlock::opencl
