// What a device says of itself.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>

#include "base/dim3.h"
#include "device/device.h"

namespace gridlock::cuda {

// These are CUDA's, and the same for every target.
inline constexpr std::uint32_t kSharedBytesPerBlock = 48 * 1024;  // unless a kernel asks for more
inline constexpr Dim3 kMaxGrid{0x7fff'ffff, 65535, 65535};

constexpr Dim3 max_block(const isa::Target& target) {
  return {target.max_threads_per_block, target.max_threads_per_block, 64};
}

std::string device_name(const device::Device& device);
CUuuid device_uuid(const device::Device& device);
std::string device_bus_id(const device::Device& device);

// By number, which is the same in the runtime, and may be of a newer toolkit than gridlock's.
int device_attribute(const device::Device& device, int attribute);

// Fills a buffer of the program's, with as much of the text as fits.
void write_text(const std::string& text, char* buffer, int size);

}  // namespace gridlock::cuda
