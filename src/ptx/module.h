#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/syntax.h"
#include "report/finding.h"

namespace gridlock::ptx {

// One PTX text. A body is parsed when first asked for, so an unused kernel costs nothing and
// stops nothing. Bad PTX throws Unsupported, with the line and column in its reason.
class Module {
 public:
  explicit Module(std::string text);
  ~Module();

  unsigned version() const;  // 85 for 8.5
  unsigned target() const;   // 90 for sm_90
  bool has_line_information() const;
  std::span<const Variable> variables() const;
  std::span<const Function> functions() const;  // one for each name, defined if it ever is
  const Function* find_function(std::string_view name) const;

  const Body& body(const Function& function) const;
  // Innermost first, with normalised paths; empty for kNoLocation. A line may be 0.
  std::vector<Frame> frames(LocationId location) const;

 private:
  struct Contents;
  std::unique_ptr<Contents> contents_;
};

}  // namespace gridlock::ptx
