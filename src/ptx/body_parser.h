// The statements of one function.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "ptx/declarations.h"
#include "ptx/lexer.h"
#include "ptx/locations.h"
#include "ptx/syntax.h"

namespace gridlock::ptx {

// What the scan of a module keeps of a function's definition.
struct Definition {
  std::vector<Declaration> results{};
  std::vector<Declaration> parameters{};
  Position body{};  // of its '{'
};

// `is_symbol` says whether the module has a variable or function of that name.
Body parse_body(std::string_view text, const Definition& definition, Locations& locations,
                const std::function<bool(std::string_view)>& is_symbol);

}  // namespace gridlock::ptx
