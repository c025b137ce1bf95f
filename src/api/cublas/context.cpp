#include "api/cublas/context.h"

#include <string>

#include "api/common/call.h"
#include "api/cuda/streams.h"
#include "api/cuda/transfers.h"

namespace gridlock::cublas {

cuda::Handles<cublasHandle_t, Context>& contexts() {
  static auto& contexts =
      *new cuda::Handles<cublasHandle_t, Context>("handle", CUDA_ERROR_NOT_INITIALIZED);
  return contexts;
}

std::vector<const void*> pointers_in(const void* array, int count, cudaStream_t stream) {
  if (driver::stream_of(stream).capture)
    throw Unsupported("capturing " + std::string(api::Call::name()) +
                      " in a graph is not supported");
  std::vector<const void*> pointers(count);
  const device::Copy copy{
      {cuda::address_of(pointers.data())}, {cuda::address_of(array)}, {count * sizeof(void*)}};
  cuda::require_allocated(driver::core(), copy.from, copy.extent);
  const device::Event read =
      api::platform().submit(cuda::uncaptured(driver::stream_of(stream)), api::command(copy));
  const api::Unlocked unlocked;
  api::platform().run_through(read);
  return pointers;
}

}  // namespace gridlock::cublas
