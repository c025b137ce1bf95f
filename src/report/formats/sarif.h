#pragma once

#include <string>

#include "report/report.h"

namespace gridlock::report {

// SARIF 2.1.0. A rule is a kind; a result's first location is the finding's, the rest are related.
std::string to_sarif(const Report& report);

}  // namespace gridlock::report
