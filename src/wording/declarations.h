// The types of a kernel's variables. The PTX has only their sizes, so the rest is read from their
// declarations in the source, and from the host's debug information where that has the type.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/debug_info.h"
#include "base/location.h"
#include "report/sources.h"
#include "report/tokens.h"

namespace gridlock::wording {

struct Declaration {
  std::string name;                         // as the source spells it
  TypePointer element;                      // of an array, or the variable's own type
  std::vector<std::optional<u64>> lengths;  // the outermost first

  // The whole type, if it can have so many bytes. One unknown length follows from those.
  TypePointer type(u64 bytes) const;
};

// The declaration in shared or device memory that is nearest before one of the lines, in their
// order. `name` is as in the PTX, demangled. `debug_info` may be null.
std::optional<Declaration> find_declaration(const std::string& name, std::span<const Frame> lines,
                                            const report::Sources& sources,
                                            const DebugInfo* debug_info);

// Of the scalar or vector type that the words name; 0 if they name none.
u32 size_of_builtin(const report::Tokens& words);

}  // namespace gridlock::wording
