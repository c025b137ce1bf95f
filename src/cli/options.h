// What the user asked for.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "report/settings.h"
#include "toolchain/build_line.h"

namespace gridlock::cli {

inline constexpr std::string_view kAllGpus = "all";

// The files to write; an empty name asks for none.
struct Outputs {
  std::string json{};
  std::string sarif{};
  std::string html{};
};

struct CheckOptions {
  report::Settings settings{};
  std::vector<std::string> suppression_files{};  // as given; `settings` gets their texts
  Outputs outputs{};
  std::string patch{};
  double timeout_seconds = 0;                   // 0 for none
  std::optional<toolchain::BuildLine> build{};  // if the program is given as sources
  std::vector<std::string> command{};           // or only its arguments, if it is built
  // A Python file that has a copy at its own absolute path below this folder is read from there.
  std::filesystem::path overlay{};
};

}  // namespace gridlock::cli
