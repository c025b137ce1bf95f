#pragma once

#include <gmock/gmock.h>

#include "base/files.h"
#include "support/gridlock.h"

namespace gridlock::test {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Words = std::vector<std::string>;

inline constexpr const char* kSteps = "tests/cli/programs/steps.cu";
inline constexpr std::uint32_t kCollideLine = 11;

inline Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Result check_steps(const Words& steps, const Words& options = {}) {
  return check(options + Words{kSteps, "--"} + steps);
}

inline void expect_exit(const Result& result, int exit_code, const std::string& said) {
  EXPECT_EQ(result.exit_code, exit_code) << result;
  EXPECT_THAT(result.err, HasSubstr(said));
}

}  // namespace gridlock::test
