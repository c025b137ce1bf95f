#include "host/python_stack.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <mutex>
#include <regex>

#include "base/files.h"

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

int new_file() { return memfd_create("traceback", MFD_CLOEXEC); }

// A signal belongs to the process, and so does this.
std::atomic<int> traceback_file = -1;
std::mutex traceback_mutex;

int traceback_signal() { return SIGRTMAX - 3; }

}  // namespace

TracebackChannel open_traceback_channel() {
  std::signal(traceback_signal(), SIG_IGN);  // Python puts this back as it ends
  traceback_file = new_file();
  pthread_atfork([] { traceback_mutex.lock(); }, [] { traceback_mutex.unlock(); },
                 [] {
                   dup3(Descriptor(new_file()).get(), traceback_file, O_CLOEXEC);
                   traceback_mutex.unlock();
                 });
  return {traceback_signal(), traceback_file};
}

std::string python_traceback() {
  const int file = traceback_file;
  if (file < 0) return {};
  const std::lock_guard lock(traceback_mutex);
  lseek(file, 0, SEEK_SET);
  std::raise(traceback_signal());
  std::string text(std::max<off_t>(lseek(file, 0, SEEK_CUR), 0), '\0');
  text.resize(std::max<ssize_t>(pread(file, text.data(), text.size(), 0), 0));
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
