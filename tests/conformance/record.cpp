// Prints the cases as PTX or, given them assembled, records them on a GPU: see
// docs/internals/development.md.
#include <cuda.h>
#include <fmt/core.h>

#include <span>
#include <stdexcept>

#include "conformance/recording.h"

namespace gridlock::conformance {
namespace {

void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char* name = "an unknown error";
  cuGetErrorName(result, &name);
  throw std::runtime_error(name);
}

void record(const char* cubin, const char* output) {
  constexpr std::size_t kBufferBytes = 1 << 20;
  CUdevice device{};
  CUcontext context{};
  CUmodule module{};
  CUdeviceptr inputs{}, outputs{}, cells{};
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  check(cuModuleLoad(&module, cubin));
  for (CUdeviceptr* buffer : {&inputs, &outputs, &cells}) check(cuMemAlloc(buffer, kBufferBytes));

  Recording recording;
  std::size_t number = 0;
  for (const Case& test : all_cases()) {
    fmt::print("{}\n", test.code);
    const std::vector<std::uint64_t> operands = operands_for(test);
    std::vector<std::uint64_t> results(test.results.size() * test.threads);
    CUfunction kernel{};
    void* arguments[] = {&inputs, &outputs, &cells};
    check(cuModuleGetFunction(&kernel, module, fmt::format("case{}", number++).c_str()));
    check(cuMemcpyHtoD(inputs, operands.data(), std::span(operands).size_bytes()));
    check(cuMemsetD8(outputs, 0, kBufferBytes));
    check(cuLaunchKernel(kernel, 1, 1, 1, test.threads, 1, 1, 0, nullptr, arguments, nullptr));
    check(cuMemcpyDtoH(results.data(), outputs, std::span(results).size_bytes()));
    recording.add(test, std::move(results));
  }
  recording.write(output);
}

}  // namespace
}  // namespace gridlock::conformance

int main(int count, char** arguments) try {
  using namespace gridlock::conformance;
  if (count == 1) {
    fmt::print("{}", module_for(all_cases()));
  } else if (count == 3) {
    record(arguments[1], arguments[2]);
  } else {
    throw std::runtime_error("give no arguments, or a cubin and the file to write");
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "record_conformance: %s\n", error.what());
  return 1;
}
