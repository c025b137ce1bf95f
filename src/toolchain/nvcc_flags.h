// How nvcc's flags are spelled, and which of them a check needs.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gridlock::toolchain {

// The list has its words between blanks.
bool is_in(std::string_view list, std::string_view word);

struct Flag {
  std::string name;
  std::string value;
  std::vector<std::string> words;  // as given
};

// Moves `at` to the flag's last word. Throws std::runtime_error if its value is missing.
Flag take_flag(std::span<const std::string> arguments, size_t& at);

bool takes_value(std::string_view flag);  // in the next argument
bool names_target(std::string_view flag);
bool names_language(std::string_view flag);
bool names_output_or_runtime(std::string_view flag);

// Of the virtual architectures that some flags name, the one whose code the model GPU would run. If
// all are too new for it, the oldest.
class PreferredArchitecture {
 public:
  void consider(const Flag& target);
  unsigned number() const { return number_; }  // 0 if there is none
  std::string name() const;                    // "compute_90a"

 private:
  unsigned number_ = 0;
  std::string suffix_;
};

// A whole command line of nvcc's, with what it lacks for a check. Its machine code stays the same.
std::vector<std::string> with_ptx_and_lines(std::span<const std::string> command);

}  // namespace gridlock::toolchain
