// Finds the PTX in the fat binaries that nvcc embeds in a program.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace gridlock::ptx {

struct ChosenPtx {
  std::vector<std::string> texts{};
  // For the user, if the GPU would load machine code whose own PTX is missing; else empty.
  std::string caveat{};
};

// The PTX of one fat binary that matches what the GPU would load: its machine code, or else the
// newest PTX that it can compile, or else the oldest of all. Safe on any bytes. Throws Unsupported
// if it is damaged, or has no PTX: the reason then says how to build it.
ChosenPtx ptx_in_fat_binary(std::span<const std::byte> fat_binary);

// Likewise for the argument of __cudaRegisterFatBinary. Relocatable device code gives a text for
// each object file, to be linked by name.
ChosenPtx ptx_in_wrapper(const void* wrapper);

}  // namespace gridlock::ptx
