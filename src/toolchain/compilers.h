// Finds the compilers for a user's sources. Each throws std::runtime_error, saying how to get it.
#pragma once

#include <filesystem>
#include <span>

namespace gridlock::toolchain {

// CUDACXX; else the first in PATH, CUDA_HOME, CUDA_PATH, the usual folders, and `more_places`.
std::filesystem::path find_nvcc(std::span<const std::filesystem::path> more_places = {});

std::filesystem::path find_cxx_compiler();  // CXX, or c++
std::filesystem::path find_c_compiler();    // CC, or cc

}  // namespace gridlock::toolchain
