// A transfer that doesn't block borrows the host's memory until it ends. This finds hosts that
// change the source of a write too early: before they have next waited or polled for anything.
// It misses later changes, and hosts that use the target of a read too early.
#pragma once

#include <string_view>

#include "device/stream.h"

namespace gridlock::opencl {

void lend_as_source(std::string_view memory, const device::Event& transfer);
void lend_as_target(std::string_view memory, const device::Event& transfer);

// The host is about to wait or poll. Records a race for each source that it has changed.
void check_loans();

}  // namespace gridlock::opencl
