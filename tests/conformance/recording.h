// The GPU's results for each case, in one compressed file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <vector>

#include "conformance/case.h"

namespace gridlock::conformance {

class Recording {
 public:
  static Recording read(const std::filesystem::path& file);
  void write(const std::filesystem::path& file) const;

  // A case is known by its code and operands, so one that has changed is not found.
  const std::vector<std::uint64_t>* find(const Case& test) const;
  void add(const Case& test, std::vector<std::uint64_t> results);

 private:
  std::map<std::uint64_t, std::vector<std::uint64_t>> results_;
};

}  // namespace gridlock::conformance
