#include <algorithm>
#include <iterator>
#include <utility>

#include "api/cublas/gemm.h"

namespace gridlock::cublas {
namespace {

struct Status {
  CUresult error;
  cublasStatus_t status;
  const char* name;
  const char* text;  // cuBLAS's own, because programs print it
};

// The last stands for all other errors.
constexpr Status kStatuses[] = {
    {CUDA_SUCCESS, CUBLAS_STATUS_SUCCESS, "CUBLAS_STATUS_SUCCESS", "success"},
    {CUDA_ERROR_NOT_INITIALIZED, CUBLAS_STATUS_NOT_INITIALIZED, "CUBLAS_STATUS_NOT_INITIALIZED",
     "the library was not initialized"},
    {CUDA_ERROR_OUT_OF_MEMORY, CUBLAS_STATUS_ALLOC_FAILED, "CUBLAS_STATUS_ALLOC_FAILED",
     "the resource allocation failed"},
    {CUDA_ERROR_INVALID_VALUE, CUBLAS_STATUS_INVALID_VALUE, "CUBLAS_STATUS_INVALID_VALUE",
     "an unsupported value or parameter was passed to the function"},
    {CUDA_ERROR_UNKNOWN, CUBLAS_STATUS_EXECUTION_FAILED, "CUBLAS_STATUS_EXECUTION_FAILED",
     "the function failed to launch on the GPU"},
};

template <class Code>
const Status& find(Code Status::*member, Code code) {
  return *std::find_if(std::begin(kStatuses), std::end(kStatuses) - 1,
                       [&](const Status& status) { return status.*member == code; });
}

}  // namespace

cublasStatus_t call(std::string_view name, driver::Body body) {
  name = driver::without_version(name);
  cuda::Failure failure = driver::attempt(name, driver::Needs::kAnyContext, body);
  const Status& status = find(&Status::error, failure.error);
  if (!failure.reason.empty()) api::call_failed(name, status.name, std::move(failure.reason));
  return status.status;
}

const char* status_name(cublasStatus_t status) { return find(&Status::status, status).name; }
const char* status_text(cublasStatus_t status) { return find(&Status::status, status).text; }

}  // namespace gridlock::cublas
