#include "toolchain/compilers.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

#include "toolchain/process.h"

namespace gridlock::toolchain {
namespace {

namespace fs = std::filesystem;

bool can_run(const fs::path& program) { return access(program.c_str(), X_OK) == 0; }

std::optional<fs::path> chosen_by(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return std::nullopt;
  const fs::path name = value;
  const std::optional<fs::path> program = name.has_parent_path() ? name : find_program(value);
  if (!program || !can_run(*program)) {
    throw std::runtime_error(fmt::format("{} is '{}', which is not a program", variable, value));
  }
  return absolute(*program);
}

fs::path find_host_compiler(const char* variable, std::string_view name) {
  if (const auto chosen = chosen_by(variable)) return *chosen;
  if (const auto found = find_program(name)) return *found;
  throw std::runtime_error(
      fmt::format("{} was not found; install the package g++, or set {}", name, variable));
}

}  // namespace

fs::path find_nvcc(std::span<const fs::path> more_places) {
  // nvcc finds its headers from the path that it is called by, so links are resolved.
  if (const auto chosen = chosen_by("CUDACXX")) return canonical(*chosen);
  if (const auto found = find_program("nvcc")) return canonical(*found);

  std::vector<fs::path> toolkits;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* folder = std::getenv(variable)) toolkits.emplace_back(folder);
  }
  toolkits.insert(toolkits.end(), {"/usr/local/cuda", "/opt/cuda"});
  toolkits.insert(toolkits.end(), more_places.begin(), more_places.end());
  for (const fs::path& toolkit : toolkits) {
    if (can_run(toolkit / "bin/nvcc")) return canonical(toolkit / "bin/nvcc");
  }
  throw std::runtime_error(
      "nvcc was not found; install CUDA 12 or 13 (no GPU is needed, and the conda-forge package "
      "cuda-nvcc-impl is enough), then put nvcc in PATH or set CUDACXX");
}

fs::path find_cxx_compiler() { return find_host_compiler("CXX", "c++"); }

fs::path find_c_compiler() { return find_host_compiler("CC", "cc"); }

}  // namespace gridlock::toolchain
