// Builds a user's sources into a program that can be checked: PTX, line information for device
// and host, and a shared runtime. Each object is cached, and so is the link.
#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "toolchain/build_line.h"
#include "toolchain/cache.h"

namespace gridlock::toolchain {

class BuildError : public std::runtime_error {
 public:
  BuildError(const std::string& what, std::string log)
      : std::runtime_error(what), log_(std::move(log)) {}
  const std::string& log() const { return log_; }

 private:
  std::string log_;
};

struct Program {
  Cache::Entry entry;
  std::filesystem::path executable;
  std::set<std::filesystem::path> user_files;  // its sources and headers, as absolute paths
};

struct BuildSetting {
  std::filesystem::path folder{};                 // that relative paths start from
  std::filesystem::path scratch{};                // for the compiler's temporary files
  std::filesystem::path stand_ins{};              // linked where the toolkit lacks a library
  std::vector<std::filesystem::path> toolkits{};  // further places that may have nvcc
  std::function<void(const std::string&)> on_compile{};
};

Program build_program(const BuildLine& line, const BuildSetting& setting, const Cache& cache);

}  // namespace gridlock::toolchain
