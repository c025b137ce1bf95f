// To try a patch on a Python program, whose files must stay as they are, the C library's calls that
// open a file are given its patched copy. That serves imports, scripts and source lookups alike.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "cli/redirect/redirect.h"

namespace gridlock::redirect {
namespace {

const char* root = nullptr;

[[gnu::constructor]] void remember_root() {
  if (const char* const variable = std::getenv("GRIDLOCK_OVERLAY")) root = strdup(variable);
}

template <class Use>
auto with_copy(const char* path, Use use) {
  const char* const suffix = path != nullptr ? std::strrchr(path, '.') : nullptr;
  if (suffix == nullptr || std::strcmp(suffix, ".py") != 0) return use(path);
  char whole[PATH_MAX], copy[2 * PATH_MAX];
  if (realpath(path, whole) == nullptr) return use(path);
  std::snprintf(copy, sizeof copy, "%s%s", root, whole);
  return use(access(copy, F_OK) == 0 ? copy : path);
}

// The forms of a call with and without "64" are one function on a 64-bit system.
template <class Result, class... Rest>
struct PathFirst {
  static inline Result (*original)(const char*, Rest...) = nullptr;
  static Result call(const char* path, Rest... rest) {
    return with_copy(path, [&](const char* chosen) { return original(chosen, rest...); });
  }
};

// What programs that were built for a C library before 2.33 call in place of stat.
struct VersionedStat {
  static inline int (*original)(int, const char*, struct stat*) = nullptr;
  static int call(int version, const char* path, struct stat* status) {
    return with_copy(path, [&](const char* chosen) { return original(version, chosen, status); });
  }
};

template <class Wrapper>
std::uintptr_t wrap(std::uintptr_t definition) {
  Wrapper::original = reinterpret_cast<decltype(Wrapper::original)>(definition);
  return reinterpret_cast<std::uintptr_t>(Wrapper::call);
}

}  // namespace

std::uintptr_t bind_to_overlay(const char* name, std::uintptr_t definition) {
  const auto is = [name](const char* other) { return std::strcmp(name, other) == 0; };
  if (root == nullptr) return definition;
  if (is("open") || is("open64")) return wrap<PathFirst<int, int, mode_t>>(definition);
  if (is("fopen") || is("fopen64")) return wrap<PathFirst<std::FILE*, const char*>>(definition);
  if (is("stat") || is("stat64")) return wrap<PathFirst<int, struct stat*>>(definition);
  if (is("__xstat") || is("__xstat64")) return wrap<VersionedStat>(definition);
  return definition;
}

}  // namespace gridlock::redirect
