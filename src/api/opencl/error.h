#pragma once

#include <CL/cl.h>

#include <string>
#include <string_view>

#include "api/common/harm.h"

namespace gridlock::opencl {

// Ends the current call with one of the specification's codes.
struct Error {
  cl_int code;
  std::string reason;      // a clause, for the warning if the program ignores the code
  void* result = nullptr;  // a handle that the call returns nonetheless
  api::Harm harm{};
};

inline void require(bool holds, cl_int code, const char* reason) {
  if (!holds) throw Error{code, reason};
}

// For a call that misuses memory, which is an error even if the program looks at the code.
inline void require(bool holds, cl_int code, const char* reason, api::Harm::Memory misuse) {
  if (!holds) throw Error{.code = code, .reason = reason, .harm = {misuse}};
}

// For a list that a host passes as a count and a pointer.
inline void require_list(size_t count, const void* items, cl_int code) {
  require((count == 0) == (items == nullptr), code, "a list and its count disagree");
}

inline void require_callback(bool has_function, const void* user_data) {
  require(has_function || user_data == nullptr, CL_INVALID_VALUE, "user data needs a callback");
}

std::string_view name_of_error(cl_int code);

}  // namespace gridlock::opencl
