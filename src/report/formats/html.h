#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/report.h"

namespace gridlock::report {

// One page that needs no other file, and runs no script.
std::string to_html(const Report& report);

// Safe between tags and in a quoted attribute.
std::string html_text(std::string_view text);

// An SVG element: a lane for each thread, its steps in order, and the edge that is missing.
std::string timeline_picture(const Finding& finding);

}  // namespace gridlock::report
