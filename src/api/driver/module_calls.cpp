// Modules and their functions.
#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "api/cuda/images.h"
#include "api/cuda/launches.h"
#include "api/driver/call.h"
#include "base/files.h"

namespace gridlock::driver {
namespace {

void load_image(CUmodule* result, const void* image) {
  CUmodule& handle = pointee(result);
  Context& owner = context();
  require(image != nullptr, "the image is null");
  handle = load_module(owner, ptx_in_image(image));
}

// A log is two options: a buffer, and its size, which becomes the size of the text.
void clear_logs(std::span<const CUjit_option> options, void** values) {
  const auto value_of = [&](CUjit_option option) {
    const auto found = std::ranges::find(options, option);
    return found == options.end() ? nullptr : &values[found - options.begin()];
  };
  for (const auto& [log, log_size] :
       {std::pair(CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES),
        std::pair(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)}) {
    void** const buffer = value_of(log);
    void** const size = value_of(log_size);
    if (buffer == nullptr || size == nullptr || *size == nullptr) continue;
    store_if_wanted(static_cast<char*>(*buffer), '\0');
    *size = nullptr;
  }
}

[[noreturn]] void not_found(const std::string& what) {
  fail(CUDA_ERROR_NOT_FOUND, "the module has no " + what);
}

}  // namespace

extern "C" {

CUresult cuModuleLoad(CUmodule* result, const char* path) {
  return call(__func__, [&] {
    CUmodule& handle = pointee(result);
    Context& owner = context();
    const std::optional<std::string> contents = try_read_file(&pointee(path));
    if (!contents)
      fail(CUDA_ERROR_FILE_NOT_FOUND, std::string("there is no file to read at ") + path);
    handle = load_module(owner, ptx_in_file(*contents));
  });
}

CUresult cuModuleLoadData(CUmodule* result, const void* image) {
  return call(__func__, [&] { load_image(result, image); });
}

CUresult cuModuleLoadFatBinary(CUmodule* result, const void* image) {
  return call(__func__, [&] { load_image(result, image); });
}

// The options steer an assembler that doesn't run here, so its logs are empty.
CUresult cuModuleLoadDataEx(CUmodule* result, const void* image, unsigned count,
                            CUjit_option* options, void** values) {
  return call(__func__, [&] {
    require(count == 0 || (options != nullptr && values != nullptr), "the options are null");
    load_image(result, image);
    clear_logs({options, count}, values);
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return call(__func__, [&] { unload_module(core(), module); });
}

CUresult cuModuleGetFunction(CUfunction* result, CUmodule module, const char* name) {
  return call(__func__, [&] {
    pointee(result) = find_function(core(), module, &pointee(name));
    if (*result == nullptr) not_found(std::string("kernel ") + name);
  });
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr* address, std::size_t* bytes, CUmodule module,
                              const char* name) {
  return call(__func__, [&] {
    const memory::Allocation* const variable =
        core().modules[module].loaded.code->variable(&pointee(name));
    if (variable == nullptr) not_found(std::string("variable ") + name);
    store_if_wanted<CUdeviceptr>(address, variable->address);
    store_if_wanted(bytes, variable->size);
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return call(__func__,
              [&] { pointee(value) = function_attribute(core().functions[function], attribute); });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return call(__func__,
              [&] { set_function_attribute(core().functions[function], attribute, value); });
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache) {
  return call(__func__, [&] { core().functions.share(function); });
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return call(__func__, [&] { pointee(module) = core().functions[function].module_handle; });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return call(__func__, [&] { pointee(name) = core().functions[function].name.c_str(); });
}

CUresult cuFuncGetParamInfo(CUfunction function, std::size_t index, std::size_t* offset,
                            std::size_t* size) {
  return call(__func__,
              [&] { write_parameter_info(core().functions[function], index, offset, size); });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     std::size_t shared_bytes) {
  return call(__func__, [&] {
    require(threads > 0, "a block needs a thread");
    pointee(blocks) =
        static_cast<int>(blocks_per_sm(core().functions[function], threads, shared_bytes));
  });
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(std::size_t* bytes, CUfunction function,
                                                 int blocks, int threads) {
  return call(__func__, [&] {
    pointee(bytes) = dynamic_shared_bytes_for(core().functions[function], blocks, threads);
  });
}

}  // extern "C"
}  // namespace gridlock::driver
