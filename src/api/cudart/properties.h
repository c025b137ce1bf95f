#pragma once

#include "device/device.h"

namespace gridlock::cudart {

// Fills a cudaDeviceProp as this major version of CUDA lays it out.
void write_properties(const device::Device& device, void* properties, int major_version);

}  // namespace gridlock::cudart
