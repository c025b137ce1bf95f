// The frame of the driver's calls. To add a call, define it in a file NAME_calls.cpp, under the
// symbol that cuda.h gives it: it then takes the place of its refusal, and has its per-thread form
// and its entry for cuGetProcAddress.
#pragma once

#include <string_view>

#include "api/driver/current.h"

namespace gridlock::driver {

using namespace cuda;  // this layer only gives the core its C names

// For a call that uses a device, and so fails once a kernel has faulted.
CUresult call(std::string_view symbol, Body body);
// For a call that still works then.
CUresult query(std::string_view symbol, Body body);

}  // namespace gridlock::driver
