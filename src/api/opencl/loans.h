// Tells check::TransferBuffers of the host memory that transfers which don't block are using.
#pragma once

#include <string_view>

#include "device/stream.h"

namespace gridlock::opencl {

void lend_as_source(std::string_view memory, const device::Event& transfer);
void lend_as_target(std::string_view memory, const device::Event& transfer);

// The host is about to wait or poll. Records a race for each source that it has changed.
void check_loans();

}  // namespace gridlock::opencl
