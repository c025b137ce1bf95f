// The smaller commands. Each gives its exit code.
#pragma once

#include <string>
#include <vector>

#include "cli/options.h"

namespace gridlock::cli {

int build(const std::vector<std::string>& command);  // gives the command's own
int merge(const std::vector<std::string>& files, const Outputs& outputs);
int explain(const std::string& topic);  // with none, it lists them
int doctor();

}  // namespace gridlock::cli
