// The frame of the runtime's calls: the primary context, and the thread's last error.
#pragma once

#include <driver_types.h>

#include <string>
#include <string_view>

#include "api/driver/current.h"

namespace gridlock::cudart {

// This layer only gives the core the runtime's names and types.
using namespace cuda;
using namespace driver;

// Of this library, as CUDART_VERSION.
int runtime_version();

// The runtime numbers its errors as the driver does, and has a few more.
using cuda::fail;
[[noreturn]] void fail(cudaError_t error, std::string reason);

// For a call that uses the device, and so fails once a kernel has faulted.
cudaError_t call(std::string_view name, Body body);
// For a call that still works then, and that may have no context.
cudaError_t query(std::string_view name, Body body);
// As call(), for a statement with no result that stands on `line`.
cudaError_t statement(std::string_view name, const memory::HostLine& line, Body body);

cudaError_t last_error(bool clear);
void forget_last_error();
const char* error_name(cudaError_t error);
const char* error_string(cudaError_t error);

}  // namespace gridlock::cudart
