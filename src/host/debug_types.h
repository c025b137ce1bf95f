// nvcc gives each kernel a function on the host with the same parameters. So -g tells the kernel's
// types, and those of its source file, though the PTX has only lines.
#pragma once

#include "base/debug_info.h"

namespace gridlock::host {

// It reads nothing until it is asked.
std::shared_ptr<const DebugInfo> debug_info_of(const void* host_function);

}  // namespace gridlock::host
