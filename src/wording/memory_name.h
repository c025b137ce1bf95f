// What every finding calls memory: a variable by its name, else by the parameter that points to it,
// else by the line that allocated it.
#pragma once

#include <initializer_list>
#include <span>
#include <string>

#include "machine/grid.h"
#include "machine/outcome.h"
#include "report/sources.h"

namespace gridlock::wording {

class MemoryName {
 public:
  // The first of the launches that has a parameter for the memory names it; some may be null.
  // `grid` is needed for shared and local memory. A variable's declaration is looked for near
  // `use`.
  MemoryName(const machine::Subject& subject,
             std::initializer_list<const machine::Launch*> launches, const report::Sources& files,
             const machine::Grid* grid = nullptr, const Location& use = {});

  std::string element() const;  // "tile[1][0]", or "nodes[20].data"
  // "That is the 4 bytes at offset 132 of tile, which has 4224 bytes."; empty if that is no news.
  std::string extent() const;

 private:
  bool take_name_from(const machine::Launch& launch, const report::Sources& files);
  void take_declaration(const machine::Launch& launch, const report::Sources& files,
                        const Location& use, std::span<const u32> part);
  bool is_whole() const;
  std::string unnamed() const;
  std::string allocating_line() const;

  machine::Subject subject_;
  report::Language language_ = report::Language::kCuda;
  std::string name_;  // empty if it has none
  s64 offset_;
  u64 size_ = 0;
  TypePointer type_;      // of what the name stands for; a pointer counts as an array
  bool is_part_ = false;  // of a variable that the compiler has split
  bool is_argument_ = false;
};

}  // namespace gridlock::wording
