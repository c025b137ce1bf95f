// The model GPUs, side by side.
#pragma once

#include <string>

#include "report/report.h"

namespace gridlock::cli {

std::string gpu_list();

// Which traits of the GPUs tell the report's runs apart.
std::string explain_difference(const report::Report& report);

}  // namespace gridlock::cli
