// Compiles a kernel and its helper apart, links them as the argument says, and launches the kernel.
#include <cuda.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

#define OK(call) ((call) == 0 ? void() : (std::printf("failed: %s\n", #call), std::exit(5)))

using Image = std::vector<char>;

const char* const kKernel = R"(extern __device__ void put(int* out);
__device__ int launches;
extern "C" __global__ void run(int* out) {
  put(out);
  atomicAdd(&launches, 1);
})";
const char* const kHelper = R"(#include "slot.h"
__device__ void put(int* out) { out[SLOT] = blockIdx.x + 1; })";

// Both have the same name, as a framework's strings often do.
Image compile(const char* source, const std::string& how, const char* header) {
  nvrtcProgram program = nullptr;
  const char* const header_name = "slot.h";
  OK(nvrtcCreateProgram(&program, source, nullptr, 1, &header, &header_name));
  const char* options[] = {"-arch=sm_90", "-rdc=true", "-dlto"};
  OK(nvrtcCompileProgram(program, how == "lto" ? 3 : 2, options));
  size_t size = 0;
  OK((how == "lto" ? nvrtcGetLTOIRSize : nvrtcGetCUBINSize)(program, &size));
  Image image(size);
  OK(how == "lto" ? nvrtcGetLTOIR(program, image.data()) : nvrtcGetCUBIN(program, image.data()));
  OK(nvrtcDestroyProgram(&program));
  return image;
}

Image link_by_driver(std::vector<Image>& inputs) {
  CUlinkState link = nullptr;
  OK(cuLinkCreate(0, nullptr, nullptr, &link));
  for (Image& input : inputs)
    OK(cuLinkAddData(link, CU_JIT_INPUT_CUBIN, input.data(), input.size(), "", 0, nullptr, nullptr));
  void* bytes = nullptr;
  size_t size = 0;
  OK(cuLinkComplete(link, &bytes, &size));
  Image image(static_cast<char*>(bytes), static_cast<char*>(bytes) + size);
  OK(cuLinkDestroy(link));
  return image;
}

Image link_by_library(const std::vector<Image>& inputs, bool optimizes) {
  nvJitLinkHandle link = nullptr;
  const char* options[] = {"-arch=sm_90", "-lto"};
  OK(nvJitLinkCreate(&link, optimizes ? 2 : 1, options));
  for (const Image& input : inputs) {
    OK(nvJitLinkAddData(link, optimizes ? NVJITLINK_INPUT_LTOIR : NVJITLINK_INPUT_CUBIN,
                        input.data(), input.size(), "input"));
  }
  OK(nvJitLinkComplete(link));
  size_t size = 0;
  OK(nvJitLinkGetLinkedCubinSize(link, &size));
  Image image(size);
  OK(nvJitLinkGetLinkedCubin(link, image.data()));
  OK(nvJitLinkDestroy(&link));
  return image;
}

}  // namespace

int main(int count, char** arguments) {
  const std::string how = arguments[1];
  const char* const header = count > 2 ? "#define SLOT 0" : "#define SLOT blockIdx.x";
  CUcontext context = nullptr;
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  const void* table = nullptr;
  const CUuuid id{};
  OK(cuGetExportTable(&table, &id) != CUDA_ERROR_NOT_SUPPORTED);

  std::vector<Image> inputs{compile(kKernel, how, header), compile(kHelper, how, header)};
  const Image image = how == "driver" ? link_by_driver(inputs) : link_by_library(inputs, how == "lto");

  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  CUdeviceptr out = 0, launches = 0;
  OK(cuLibraryLoadData(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  OK(cuLibraryGetKernel(&kernel, library, "absent") != CUDA_ERROR_NOT_FOUND);
  OK(cuLibraryGetKernel(&kernel, library, "run"));
  OK(cuLibraryGetGlobal(&launches, nullptr, library, "launches"));
  OK(cuMemAlloc(&out, 2 * sizeof(int)));
  void* parameters[] = {&out};
  auto* const function = reinterpret_cast<CUfunction>(kernel);
  OK(cuLaunchKernel(function, 2, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr));
  int got[2] = {};
  OK(cuMemcpyDtoH(got, out + sizeof(int), sizeof(int)));
  OK(cuMemcpyDtoH(got + 1, launches, sizeof(int)));
  OK(cuLibraryUnload(library));
  const char* name = nullptr;
  OK(cuKernelGetName(&name, kernel) != CUDA_ERROR_INVALID_HANDLE);
  std::printf("%d %d\n", got[0], got[1]);
}
