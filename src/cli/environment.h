#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "toolchain/process.h"

namespace gridlock::cli {

// The command with the variables that put gridlock's libraries under it. `folder` is the run's.
toolchain::Command under_gridlock(const std::vector<std::string>& arguments,
                                  const std::filesystem::path& folder,
                                  const std::filesystem::path& overlay = {});

}  // namespace gridlock::cli
