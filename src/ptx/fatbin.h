// Finds the PTX in the fat binaries that nvcc embeds in a program.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace gridlock::ptx {

// The PTX texts of one fat binary, for the highest target that gridlock supports. Safe on any
// bytes. Throws Unsupported if it is damaged, or has no such PTX: the reason then names the
// flag to build with.
std::vector<std::string> ptx_in_fat_binary(std::span<const std::byte> fat_binary);

// Likewise for the argument of __cudaRegisterFatBinary. Relocatable device code gives a text for
// each object file, to be linked by name.
std::vector<std::string> ptx_in_wrapper(const void* wrapper);

}  // namespace gridlock::ptx
