// What the device says of itself. Every GPU has compute capability 9.0, for it runs sm_90 PTX.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace gridlock::cudart {

inline constexpr int kDriverVersion = 13000;
inline constexpr std::uint32_t kSharedBytesPerBlock = 48 * 1024;  // unless a kernel asks for more
inline constexpr std::uint32_t kMostSharedBytesPerBlock = 227 * 1024;
inline constexpr std::array<std::uint32_t, 3> kMaxBlock{1024, 1024, 64};
inline constexpr std::array<std::uint32_t, 3> kMaxGrid{0x7fff'ffff, 65535, 65535};
inline constexpr std::array<char, 16> kUuid{'g', 'r', 'i', 'd', 'l', 'o', 'c', 'k'};

// Fails the call unless this is the one device.
void require_device(int ordinal);
std::string device_name();
void write_memory_info(std::size_t* free, std::size_t* total);

// The runtime and the driver number attributes alike. Empty if there is no such attribute.
std::optional<int> device_attribute(int attribute);

// Fills a cudaDeviceProp as this major version of CUDA lays it out.
void write_properties(void* properties, int major_version);

}  // namespace gridlock::cudart
