// A report as JSON. Fields may be added; those that exist keep their names and meanings.
#pragma once

#include <string>
#include <string_view>

#include "report/report.h"

namespace gridlock::report {

inline constexpr int kReportVersion = 1;

std::string to_json_text(const Report& report);
Report report_from_json(std::string_view text);  // throws std::runtime_error

}  // namespace gridlock::report
