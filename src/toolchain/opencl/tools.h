#pragma once

#include <filesystem>

namespace gridlock::toolchain::opencl {

// What it takes to turn OpenCL C into PTX.
struct Tools {
  std::filesystem::path clang;
  std::filesystem::path link;
  std::filesystem::path opt;
  std::filesystem::path llc;
  std::filesystem::path libclc;
};

// Throws std::runtime_error, which names what is missing and its package.
Tools find_tools();

}  // namespace gridlock::toolchain::opencl
