// Modules and their functions.
#include <string>

#include "api/cuda/images.h"
#include "api/cuda/modules.h"
#include "api/driver/call.h"

namespace gridlock::driver {
namespace {

void load_image(CUmodule* result, const void* image) {
  CUmodule& handle = pointee(result);
  Context& owner = context();
  require(image != nullptr, "the image is null");
  handle = load_module(owner, ptx_in_image(image));
}

}  // namespace

extern "C" {

CUresult cuModuleLoad(CUmodule* result, const char* path) {
  return call(__func__, [&] {
    CUmodule& handle = pointee(result);
    Context& owner = context();
    handle = load_module(owner, ptx_in_file(read_image(path)));
  });
}

CUresult cuModuleLoadData(CUmodule* result, const void* image) {
  return call(__func__, [&] { load_image(result, image); });
}

CUresult cuModuleLoadFatBinary(CUmodule* result, const void* image) {
  return call(__func__, [&] { load_image(result, image); });
}

CUresult cuModuleLoadDataEx(CUmodule* result, const void* image, unsigned count,
                            CUjit_option* options, void** values) {
  return call(__func__, [&] {
    clear_logs(count, options, values);
    load_image(result, image);
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return call(__func__, [&] { unload_module(core(), module); });
}

CUresult cuModuleGetFunction(CUfunction* result, CUmodule module, const char* name) {
  return call(__func__, [&] {
    pointee(result) = find_function(core(), module, &pointee(name));
    if (*result == nullptr)
      fail(CUDA_ERROR_NOT_FOUND, std::string("the module has no kernel ") + name);
  });
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr* address, std::size_t* bytes, CUmodule module,
                              const char* name) {
  return call(__func__,
              [&] { write_variable(core().modules[module], &pointee(name), address, bytes); });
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

// A kernel is decoded when it is first used.
CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return query(__func__, [&] { pointee(mode) = CU_MODULE_LAZY_LOADING; });
}

CUresult cuFuncLoad(CUfunction function) {
  return call(__func__, [&] { core().functions[function].kernel(); });
}

// Banks have been four bytes wide since Maxwell, whatever is asked for.
CUresult cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig) {
  return call(__func__, [&] { core().functions.share(function); });
}

}  // extern "C"
}  // namespace gridlock::driver
