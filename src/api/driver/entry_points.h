#pragma once

#include <cuda.h>

#include <string_view>

namespace gridlock::driver {

struct Lookup {
  void* function = nullptr;
  CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
};

// The form of a call that a program built for this version of CUDA would link with. One that
// gridlock lacks is found too, and stops the check only if it is called.
Lookup find_entry_point(std::string_view call, int version, cuuint64_t flags);

}  // namespace gridlock::driver
