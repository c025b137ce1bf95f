// Line information: .file, .loc and the names in .debug_str.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "ptx/lexer.h"
#include "ptx/syntax.h"
#include "report/finding.h"

namespace gridlock::ptx {

class Locations {
 public:
  using Point = std::array<std::uint32_t, 3>;  // file, line, column
  // The latest .loc at each point of one function, which is what an inlined_at means by it.
  using Latest = std::map<Point, LocationId>;

  // Each reads what follows its directive.
  void parse_file(Lexer& lexer);
  void parse_strings(Lexer& lexer);
  LocationId parse_loc(Lexer& lexer, Latest& latest);

  bool has_files() const { return !files_.empty(); }
  std::vector<Frame> frames(LocationId location) const;

 private:
  struct Entry {
    Point point{};
    std::string_view function{};  // mangled
    LocationId inlined_at = kNoLocation;
    bool operator<(const Entry& other) const {
      return std::tie(point, function, inlined_at) <
             std::tie(other.point, other.function, other.inlined_at);
    }
  };

  LocationId intern(const Entry& entry);
  std::string_view parse_function_name(Lexer& lexer) const;

  std::unordered_map<std::uint32_t, std::string> files_;
  std::string strings_;
  std::unordered_map<std::string_view, std::size_t> string_labels_;
  std::map<Entry, LocationId> ids_;
  std::vector<Entry> entries_;  // the one with id 1 first
};

}  // namespace gridlock::ptx
