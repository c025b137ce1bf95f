// Libraries and their kernels. The calls came with CUDA 12.8, and take the driver's handles and
// numbers, so this file includes no header that declares them.
#include "api/cuda/images.h"
#include "api/cuda/libraries.h"
#include "api/cudart/call.h"

namespace gridlock::cudart {

extern "C" {

cudaError_t cudaLibraryLoadData(CUlibrary* result, const void* image, CUjit_option* options,
                                void** values, unsigned count, CUlibraryOption*, void**, unsigned) {
  return call(__func__, [&] {
    pointee(result) = nullptr;
    require(image != nullptr, "the image is null");
    clear_logs(count, options, values);
    *result = load_library(core(), ptx_in_image(image));
  });
}

cudaError_t cudaLibraryLoadFromFile(CUlibrary* result, const char* path, CUjit_option* options,
                                    void** values, unsigned count, CUlibraryOption*, void**,
                                    unsigned) {
  return call(__func__, [&] {
    pointee(result) = nullptr;
    clear_logs(count, options, values);
    *result = load_library(core(), ptx_in_file(read_image(path)));
  });
}

cudaError_t cudaLibraryUnload(CUlibrary library) {
  return call(__func__, [&] { unload_library(core(), library); });
}

cudaError_t cudaLibraryGetKernel(CUkernel* result, CUlibrary library, const char* name) {
  return call(__func__, [&] { pointee(result) = find_kernel(core(), library, &pointee(name)); });
}

cudaError_t cudaLibraryGetKernelCount(unsigned* count, CUlibrary library) {
  return call(__func__, [&] { pointee(count) = core().libraries[library].kernel_names.size(); });
}

cudaError_t cudaLibraryEnumerateKernels(CUkernel* kernels, unsigned room, CUlibrary library) {
  return call(__func__, [&] { write_kernels(core(), library, kernels, room); });
}

cudaError_t cudaLibraryGetGlobal(CUdeviceptr* address, std::size_t* bytes, CUlibrary library,
                                 const char* name) {
  return call(__func__, [&] {
    write_variable(core().modules[module_in(context(), library)], &pointee(name), address, bytes);
  });
}

cudaError_t cudaLibraryGetManaged(CUdeviceptr* address, std::size_t* bytes, CUlibrary library,
                                  const char* name) {
  return call(__func__, [&] {
    write_variable(core().modules[module_in(context(), library)], &pointee(name), address, bytes,
                   true);
  });
}

cudaError_t cudaKernelSetAttributeForDevice(CUkernel kernel, CUfunction_attribute attribute,
                                            int value, int ordinal) {
  return call(__func__, [&] {
    set_function_attribute(core().functions[function_in(context_used_on(ordinal), kernel)],
                           attribute, value);
  });
}

}  // extern "C"
}  // namespace gridlock::cudart
