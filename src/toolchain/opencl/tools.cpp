#include "toolchain/opencl/tools.h"

#include <fmt/core.h>

#include <stdexcept>

#include "toolchain/process.h"

namespace gridlock::toolchain::opencl {
namespace {

constexpr std::string_view kLibclc = "/usr/lib/clc/nvptx64--nvidiacl.bc";

[[noreturn]] void throw_missing(std::string_view what, std::string_view package) {
  throw std::runtime_error(
      fmt::format("OpenCL kernels need {}, which was not found; install {}", what, package));
}

std::filesystem::path program(std::string_view name, std::string_view package) {
  const std::optional<std::filesystem::path> path = find_program(name);
  if (!path) throw_missing(name, package);
  return absolute(*path);
}

}  // namespace

Tools find_tools() {
  Tools tools{program("clang-19", "clang-19"), program("llvm-link-19", "llvm-19"),
              program("opt-19", "llvm-19"), program("llc-19", "llvm-19"), kLibclc};
  if (!exists(tools.libclc)) throw_missing(kLibclc, "libclc-19");
  return tools;
}

}  // namespace gridlock::toolchain::opencl
