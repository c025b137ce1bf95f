#include "cli/console.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "report/formats/printable.h"

namespace gridlock::cli {
namespace {

constexpr size_t kLongestStatus = 72;  // a line that wraps can't be cleared

bool is_capable_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && kind != nullptr && std::string_view(kind) != "dumb";
}

// A reader that has gone away must not cost the user the report's files, so errors are ignored.
void write_error(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

Console::Console(bool silent)
    : silent_(silent),
      terminal_(!silent && is_capable_terminal()),
      colour_(terminal_ && std::getenv("NO_COLOR") == nullptr) {}

void Console::print(std::string_view text) {
  status("");
  if (!silent_) write_error(text);
}

void Console::status(const std::string& line) {
  if (!terminal_ || line == shown_) return;
  shown_ = line;
  // The cursor goes back, so that the program's own output writes over the line.
  write_error("\r\033[K" + report::clipped(report::printable(line), kLongestStatus) + "\r");
}

}  // namespace gridlock::cli
