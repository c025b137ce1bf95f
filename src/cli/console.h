// Standard error, where the report goes.
#pragma once

#include <string>
#include <string_view>

namespace gridlock::cli {

class Console {
 public:
  explicit Console(bool silent = false);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { status(""); }

  bool is_terminal() const { return terminal_; }
  bool colour() const { return colour_; }
  void print(std::string_view text);
  // On a terminal, a line that stays until the next; an empty one clears it.
  void status(const std::string& line);

 private:
  bool silent_;
  bool terminal_;
  bool colour_;
  std::string shown_;
};

}  // namespace gridlock::cli
