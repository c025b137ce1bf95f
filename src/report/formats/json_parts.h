// The pieces of JSON that reports and records share. Slow to compile: for .cpp files only.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "report/finding.h"

namespace gridlock {

using Json = nlohmann::ordered_json;

void to_json(Json& json, const Frame& frame);
void from_json(const Json& json, Frame& frame);
void to_json(Json& json, const Location& location);
void from_json(const Json& json, Location& location);

}  // namespace gridlock

namespace gridlock::report {

void to_json(Json& json, const Finding& finding);
void from_json(const Json& json, Finding& finding);

// Bytes that are not UTF-8 become U+FFFD. With no indent it is one line. Ends with a newline.
std::string dump(const Json& json, int indent = -1);

}  // namespace gridlock::report
