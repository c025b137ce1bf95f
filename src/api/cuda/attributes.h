// What a device says of itself.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>

#include "base/dim3.h"
#include "device/device.h"

namespace gridlock::cuda {

// This is CUDA's, and the same for every target.
inline constexpr std::uint32_t kSharedBytesPerBlock = 48 * 1024;  // unless a kernel asks for more
using isa::kMaxGrid;

std::string device_name(const device::Device& device);
CUuuid device_uuid(const device::Device& device);
std::string device_bus_id(const device::Device& device);

// By number, which is the same in the runtime, and may be of a newer toolkit than gridlock's.
int device_attribute(const device::Device& device, int attribute);

// Every two devices are joined, as by NVLink.
int peer_attribute(const device::Device& device, const device::Device& peer, int attribute);
// Fails the call if no device has it.
int ordinal_with_bus_id(const char* bus_id, std::uint32_t device_count);

// Fills a buffer of the program's, with as much of the text as fits.
void write_text(const std::string& text, char* buffer, int size);

}  // namespace gridlock::cuda
