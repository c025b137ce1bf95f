// Finds the statements and the strings of Python source, by its punctuation alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace gridlock::report {

inline bool is_python(std::string_view file) { return file.ends_with(".py"); }

class PythonSource {
 public:
  // Offsets in the source, and the lines of both ends.
  struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::uint32_t first_line = 0;
    std::uint32_t last_line = 0;
  };

  explicit PythonSource(std::string_view source);

  // Each without its comment. The header of an `if` or a loop is one by itself.
  const std::vector<Span>& statements() const { return statements_; }
  // Both are null if there is none.
  const Span* statement_on(std::uint32_t line) const;
  // The inside of a string in triple quotes, which may hold a kernel in CUDA C++.
  const Span* long_string_on(std::uint32_t line) const;

 private:
  std::vector<Span> statements_;
  std::vector<Span> long_strings_;
};

}  // namespace gridlock::report
