// Runs the built gridlock, as a user would. Tests start in the project's root.
#pragma once

#include <filesystem>
#include <ostream>
#include <string>
#include <vector>

#include "report/report.h"
#include "toolchain/process.h"

namespace gridlock::test {

struct Result {
  int exit_code = 0;
  std::string out;
  std::string err;
  report::Report report{};  // from check() only

  // Such as "data-race missing-acquire" and "warp-mask", in the report's order.
  std::vector<std::string> labels() const;
};

// For failure messages: EXPECT_EQ(run.exit_code, 0) << run;
std::ostream& operator<<(std::ostream& stream, const Result& run);

std::filesystem::path gridlock_path();

// Any command, with no input. All tests share one build cache, in the build folder.
Result run_command(toolchain::Command command);

Result run_gridlock(std::vector<std::string> arguments);

// `gridlock check ARGUMENTS`, with its JSON report read back.
Result check(const std::vector<std::string>& arguments, const std::filesystem::path& folder = {});

// Compares the text with the file's. With GRIDLOCK_BLESS set, it rewrites the file first.
void expect_recorded(const std::string& text, const std::filesystem::path& file);

// Sorted.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder,
                                            const std::string& extension);

}  // namespace gridlock::test
