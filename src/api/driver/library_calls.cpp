// Libraries and their kernels, which serve every context.
#include "api/cuda/images.h"
#include "api/cuda/libraries.h"
#include "api/driver/call.h"

namespace gridlock::driver {
namespace {

// A kernel's attributes are those of its function in the context that is used on the device.
Function& function_on(CUkernel kernel, CUdevice ordinal) {
  return core().functions[function_in(context_used_on(ordinal), kernel)];
}

}  // namespace

extern "C" {

// The options steer an assembler that doesn't run here, or promise that the image stays.
CUresult cuLibraryLoadData(CUlibrary* result, const void* image, CUjit_option* options,
                           void** values, unsigned count, CUlibraryOption*, void**, unsigned) {
  return call(__func__, [&] {
    require(image != nullptr, "the image is null");
    clear_logs(count, options, values);
    CUlibrary& handle = pointee(result);
    handle = load_library(core(), ptx_in_image(image));
  });
}

CUresult cuLibraryLoadFromFile(CUlibrary* result, const char* path, CUjit_option* options,
                               void** values, unsigned count, CUlibraryOption*, void**, unsigned) {
  return call(__func__, [&] {
    clear_logs(count, options, values);
    CUlibrary& handle = pointee(result);
    handle = load_library(core(), ptx_in_file(read_image(path)));
  });
}

CUresult cuLibraryUnload(CUlibrary library) {
  return call(__func__, [&] { unload_library(core(), library); });
}

CUresult cuLibraryGetKernel(CUkernel* result, CUlibrary library, const char* name) {
  return call(__func__, [&] { pointee(result) = find_kernel(core(), library, &pointee(name)); });
}

CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary library) {
  return call(__func__, [&] { pointee(count) = core().libraries[library].kernel_names.size(); });
}

CUresult cuLibraryEnumerateKernels(CUkernel* kernels, unsigned room, CUlibrary library) {
  return call(__func__, [&] { write_kernels(core(), library, kernels, room); });
}

CUresult cuLibraryGetModule(CUmodule* result, CUlibrary library) {
  return call(__func__, [&] { pointee(result) = module_in(context(), library); });
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, std::size_t* bytes, CUlibrary library,
                            const char* name) {
  return call(__func__, [&] {
    write_variable(core().modules[module_in(context(), library)], &pointee(name), address, bytes);
  });
}

CUresult cuLibraryGetManaged(CUdeviceptr* address, std::size_t* bytes, CUlibrary library,
                             const char* name) {
  return call(__func__, [&] {
    write_variable(core().modules[module_in(context(), library)], &pointee(name), address, bytes,
                   true);
  });
}

CUresult cuKernelGetFunction(CUfunction* result, CUkernel kernel) {
  return call(__func__, [&] { pointee(result) = function_in(context(), kernel); });
}

CUresult cuKernelGetLibrary(CUlibrary* result, CUkernel kernel) {
  return call(__func__, [&] { pointee(result) = core().kernels[kernel].library; });
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return call(__func__, [&] { pointee(name) = core().kernels[kernel].name.c_str(); });
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device) {
  return call(__func__,
              [&] { pointee(value) = function_attribute(function_on(kernel, device), attribute); });
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice device) {
  return call(__func__,
              [&] { set_function_attribute(function_on(kernel, device), attribute, value); });
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache, CUdevice device) {
  return call(__func__, [&] { function_on(kernel, device); });
}

CUresult cuKernelGetParamInfo(CUkernel kernel, std::size_t index, std::size_t* offset,
                              std::size_t* size) {
  return call(__func__, [&] { write_parameter_info(function_on(kernel, 0), index, offset, size); });
}

}  // extern "C"
}  // namespace gridlock::driver
