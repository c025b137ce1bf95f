// Runs a program under gridlock's libraries, and follows its records.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/collector.h"
#include "cli/input_replay.h"
#include "cli/options.h"

namespace gridlock::cli {

class Runner {
 public:
  Runner(const CheckOptions& options, std::vector<std::string> command,
         std::filesystem::path scratch, Console& console, Collector& collector);

  struct Result {
    std::optional<int> exit_code;  // none if gridlock ended the program
    std::string output;            // if captured
  };

  // With `capture`, each run gets the same standard input, and its output is kept, not shown.
  Result run(const std::string& gpu, bool capture);

 private:
  const CheckOptions& options_;
  std::vector<std::string> command_;
  std::filesystem::path scratch_;
  Console& console_;
  Collector& collector_;
  InputReplay input_;
};

}  // namespace gridlock::cli
