// The names of a loaded module.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "isa/instruction_set.h"
#include "isa/lanes.h"
#include "isa/link/module.h"
#include "report/sources.h"

namespace gridlock::isa {

struct Symbol {
  const ptx::Module* part = nullptr;
  const ptx::Variable* variable = nullptr;  // either this
  const ptx::Function* function = nullptr;  // or this
  memory::Allocation* allocation = nullptr;
  u64 address = 0;  // of a function, or of a variable that has an allocation
};

struct Module::Linked {
  using Names = std::unordered_map<std::string_view, Symbol*>;

  const InstructionSet* instruction_set = nullptr;
  report::Sources sources;
  std::vector<std::shared_ptr<const ptx::Module>> parts;
  std::deque<Symbol> symbols;  // definitions only
  std::map<const ptx::Module*, Names> internal;
  Names exported;
  std::map<std::string, Kernel, std::less<>> kernels;

  // As `part` sees the name; with no part, as the host does.
  const Symbol* find(const ptx::Module* part, std::string_view name) const;
};

}  // namespace gridlock::isa
