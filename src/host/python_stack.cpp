#include "host/python_stack.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <regex>

namespace gridlock::host {
namespace {

bool is_installed(std::string_view file) {
  constexpr std::string_view kMarks[] = {"/site-packages/", "/dist-packages/", "/lib/python3"};
  return std::ranges::any_of(kMarks, [&](auto mark) { return file.find(mark) != file.npos; });
}

// Python prints each character outside ASCII as an escape of its code.
std::string unescaped(const std::string& text) {
  static const std::regex kEscape(R"(\\(?:x(\w{2})|u(\w{4})|U(\w{8})))");
  std::u32string wide;
  std::smatch escape;
  auto at = text.begin();
  for (; std::regex_search(at, text.end(), escape, kEscape); at = escape[0].second) {
    wide.append(at, escape[0].first);
    wide += static_cast<char32_t>(std::strtoul(escape.str().c_str() + 2, nullptr, 16));
  }
  return std::filesystem::path(wide.append(at, text.end())).string();
}

}  // namespace

// Callers have mostly let go of the interpreter's lock, and taking it back could deadlock. The
// function behind Python's `faulthandler` is the one way to read a thread's frames without it.
std::string python_traceback() {
  static const auto state_of_thread =
      reinterpret_cast<void* (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
  static const auto dump =
      reinterpret_cast<void (*)(int, void*)>(dlsym(RTLD_DEFAULT, "_Py_DumpTraceback"));
  void* const state = state_of_thread != nullptr && dump != nullptr ? state_of_thread() : nullptr;
  const int file = state != nullptr ? memfd_create("traceback", MFD_CLOEXEC) : -1;
  if (file < 0) return {};
  dump(file, state);
  std::string text(std::max<off_t>(lseek(file, 0, SEEK_CUR), 0), '\0');
  text.resize(std::max<ssize_t>(pread(file, text.data(), text.size(), 0), 0));
  close(file);
  return text;
}

std::optional<Location> user_line_in(std::string_view traceback) {
  static const std::regex kFrame(R"re(File "([^<\n].*)", line (\d{1,9}))re");
  std::optional<Location> innermost;
  for (std::cregex_iterator frame(traceback.begin(), traceback.end(), kFrame), end; frame != end;
       ++frame) {
    Location line{.file = unescaped(frame->str(1)),
                  .line = static_cast<std::uint32_t>(std::stoul(frame->str(2)))};
    if (line.file.find("/gridlock_hooks/") != std::string::npos) continue;
    if (!is_installed(line.file)) return line;
    if (!innermost) innermost = line;
  }
  return innermost;
}

}  // namespace gridlock::host
