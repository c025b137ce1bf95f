// Under `gridlock build`, nvcc hands its command line to gridlock, however it was started.
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace gridlock::redirect {
namespace {

// glibc gives constructors the program's arguments.
[[gnu::constructor]] void divert_nvcc(int count, char** arguments) {
  char* const gridlock = std::getenv("GRIDLOCK_BUILD");
  if (gridlock == nullptr || *gridlock == '\0') return;
  char* const self = realpath("/proc/self/exe", nullptr);
  if (self != nullptr && count > 0 && std::strcmp(std::strrchr(self, '/'), "/nvcc") == 0) {
    auto** const all = static_cast<char**>(std::calloc(count + 3, sizeof(char*)));
    all[0] = gridlock;
    all[1] = const_cast<char*>("build");
    all[2] = self;
    for (int i = 1; i < count; ++i) all[i + 2] = arguments[i];
    execv(gridlock, all);
    std::fprintf(stderr, "gridlock: can't run %s: %s\n", gridlock, std::strerror(errno));
    _exit(2);
  }
  std::free(self);
}

}  // namespace
}  // namespace gridlock::redirect
