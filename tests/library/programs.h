// Runs the library's programs under gridlock.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include "machine/gpu.h"
#include "support/gridlock.h"

namespace gridlock::test {

using Words = std::vector<std::string>;

// Splits at spaces, then appends `more` as it is.
inline Words words(const std::string& line, const Words& more = {}) {
  std::istringstream stream(line);
  Words result(std::istream_iterator<std::string>{stream}, {});
  result.insert(result.end(), more.begin(), more.end());
  return result;
}

inline Words lines_of(const std::filesystem::path& file) {
  std::ifstream stream(file);
  Words lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

// Not even a warning, and the program found its own result right.
inline void expect_clean(const Result& run) {
  EXPECT_EQ(run.exit_code, 0) << run;
  EXPECT_THAT(run.labels(), testing::IsEmpty()) << run;
  EXPECT_THAT(run.out, testing::HasSubstr("ok\n"));
}

inline void expect_finding(const Result& run, const std::string& label) {
  EXPECT_EQ(run.exit_code, 1) << run;
  EXPECT_THAT(run.labels(), testing::Contains(testing::StartsWith(label))) << run;
}

}  // namespace gridlock::test
