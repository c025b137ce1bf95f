#include "api/cudart/call.h"

#include <utility>

#include "api/common/exports.h"
#include "api/common/process.h"
#include "api/common/thread_local.h"

namespace gridlock::cudart {
namespace {

// For the errors that only the runtime has.
constexpr std::pair<cudaError_t, const char*> kTexts[] = {
    {cudaErrorInvalidConfiguration, "invalid configuration argument"},
    {cudaErrorInvalidPitchValue, "invalid pitch argument"},
    {cudaErrorInvalidSymbol, "invalid device symbol"},
    {cudaErrorInvalidDevicePointer, "invalid device pointer"},
    {cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
    {cudaErrorInvalidChannelDescriptor, "invalid channel descriptor"},
    {cudaErrorInvalidFilterSetting, "linear filtering not supported for non-float type"},
    {cudaErrorInvalidNormSetting,
     "read as normalized float not supported for 32-bit non float type"},
    {cudaErrorInsufficientDriver, "CUDA driver version is insufficient for CUDA runtime version"},
    {cudaErrorMissingConfiguration, "__global__ function call is not configured"},
    {cudaErrorInvalidDeviceFunction, "invalid device function"},
};

alignas(api::kThreadLocalAlignment) thread_local cudaError_t thread_error = cudaSuccess;

cudaError_t error_of(const Failure& failure) {
  if (failure.detail == Failure::Detail::kPitch) return cudaErrorInvalidPitchValue;
  if (failure.detail == Failure::Detail::kLaunchShape && runtime_version() < 13000) {
    return cudaErrorInvalidConfiguration;
  }
  return static_cast<cudaError_t>(failure.error);
}

cudaError_t run(std::string_view name, Needs needs, Body body,
                const memory::HostLine* line = nullptr) {
  Failure failure = attempt(name, needs, body, line);
  const cudaError_t error = error_of(failure);
  if (error == cudaSuccess || error == cudaErrorNotReady) return error;
  thread_error = error;
  if (failure.reason.empty()) return error;
  if (line == nullptr) {
    api::call_failed(name, error_name(error), std::move(failure.reason), std::move(failure.harm));
  } else {
    api::statement_failed(name, error_name(error), std::move(failure.reason), *line,
                          std::move(failure.harm));
  }
  return error;
}

}  // namespace

void fail(cudaError_t error, std::string reason) {
  fail(static_cast<CUresult>(error), std::move(reason));
}

cudaError_t call(std::string_view name, Body body) { return run(name, Needs::kAnyContext, body); }

cudaError_t query(std::string_view name, Body body) { return run(name, Needs::kNothing, body); }

cudaError_t statement(std::string_view name, const memory::HostLine& line, Body body) {
  return run(name, Needs::kAnyContext, body, &line);
}

cudaError_t last_error(bool clear) {
  api::errors_were_read();
  return clear ? std::exchange(thread_error, cudaSuccess) : thread_error;
}

void forget_last_error() { thread_error = cudaSuccess; }

const char* error_name(cudaError_t error) {
  const char* const name = api::error_name(api::error_names(), error);
  return name != nullptr ? name : "unrecognized error code";
}

const char* error_string(cudaError_t error) {
  for (const auto& [code, text] : kTexts) {
    if (code == error) return text;
  }
  const char* const text = error_text(static_cast<CUresult>(error));
  return text != nullptr ? text : error_name(error);
}

}  // namespace gridlock::cudart
