#pragma once

#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "api/opencl/error.h"

namespace gridlock::opencl {

// Where a clGet...Info call wants its answer.
struct Answer {
  size_t room;
  void* place;
  size_t* size;

  // The type is always spelled out, since the host depends on its size.
  template <class T>
  void value(std::type_identity_t<T> value) const {
    list<T>({&value, 1});
  }

  template <class T>
  void list(std::span<const T> values) const {
    if (place != nullptr) {
      require(room >= values.size_bytes(), CL_INVALID_VALUE, "the answer needs more room");
      if (!values.empty()) std::memcpy(place, values.data(), values.size_bytes());
    }
    if (size != nullptr) *size = values.size_bytes();
  }

  void text(std::string_view text) const { list<char>(std::string(text) + '\0'); }

  // With no reason: hosts probe for the queries of other vendors.
  [[noreturn]] static void unknown() { throw Error{CL_INVALID_VALUE, ""}; }
};

}  // namespace gridlock::opencl
