// The report's files.
#pragma once

#include <string>

#include "cli/options.h"
#include "report/report.h"

namespace gridlock::cli {

// Throws if the file could not be written, so that a long check is not run in vain. An empty name
// passes.
void check_writable(const std::string& file);

// Writes all that it can, and then throws for the first that failed.
void write_outputs(const Outputs& outputs, const report::Report& report);

}  // namespace gridlock::cli
