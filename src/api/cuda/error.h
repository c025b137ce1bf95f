// How a call of the core fails.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>

#include "api/common/harm.h"
#include "memory/allocation.h"

namespace gridlock::cuda {

using memory::Address;

// Thrown to end the current call.
struct Failure {
  // What was invalid, where the runtime has an error of its own for that.
  enum class Detail : std::uint8_t { kNone, kLaunchShape, kPitch };

  CUresult error = CUDA_SUCCESS;
  std::string reason{};  // a clause for the api-error warning; with none, there is no warning
  Detail detail = Detail::kNone;
  api::Harm harm{};
};

[[noreturn]] void fail(CUresult error, std::string reason,
                       Failure::Detail detail = Failure::Detail::kNone);

// For a copy, a memset or a free of memory that is not the program's to use.
[[noreturn]] void fail_with_harm(api::Harm::Memory misuse, std::string reason,
                                 memory::HostLine freed_at = {});

inline void require(bool condition, const char* otherwise) {
  if (!condition) fail(CUDA_ERROR_INVALID_VALUE, otherwise);
}

template <class T>
T& pointee(T* pointer) {
  require(pointer != nullptr, "an argument is a null pointer");
  return *pointer;
}

template <class T>
void store_if_wanted(T* pointer, const T& value) {
  if (pointer != nullptr) *pointer = value;
}

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
inline void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }

// CUDA's own words, which its headers lack, for the errors that programs meet. Else null.
const char* error_text(CUresult error);

}  // namespace gridlock::cuda
