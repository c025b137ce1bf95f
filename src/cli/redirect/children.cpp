// A child that is started with an environment of its own would run unchecked, so the C library's
// calls that start programs are bound to wrappers, which put the check's variables back. They may
// run after vfork, and so allocate only on the stack.
#include <alloca.h>
#include <dlfcn.h>
#include <link.h>
#include <spawn.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iterator>

#include "cli/redirect/redirect.h"

namespace gridlock::redirect {
namespace {

using Strings = char* const*;

// What the command sets in environment.cpp.
struct Variable {
  enum class IfSet : char { kReplace, kKeep, kAdd };  // by the parent, to another value

  const char* prefix;
  IfSet if_set;
  char* entry = nullptr;  // NAME=value, as this process got it

  bool is_named_by(const char* other) const {
    return std::strncmp(other, prefix, std::strlen(prefix)) == 0;
  }
};

Variable variables[] = {
    {"GRIDLOCK_RUN=", Variable::IfSet::kKeep},
    {"LD_AUDIT=", Variable::IfSet::kAdd},  // the loader reads every entry of this name
    {"GRIDLOCK_BUILD=", Variable::IfSet::kKeep},
    {"GLIBC_TUNABLES=", Variable::IfSet::kKeep},
    {"OCL_ICD_VENDORS=", Variable::IfSet::kReplace},
    {"OCL_ICD_FILENAMES=", Variable::IfSet::kReplace},
    {"PYTHONPATH=", Variable::IfSet::kKeep},
    {"GRIDLOCK_PYTHON_CACHE=", Variable::IfSet::kKeep},
    {"GRIDLOCK_OVERLAY=", Variable::IfSet::kKeep},
    {"PYOPENCL_NO_CACHE=", Variable::IfSet::kKeep},
#ifdef GRIDLOCK_SANITIZER_RUNTIME
    {"LD_PRELOAD=", Variable::IfSet::kKeep},
#endif
};
const Variable& run = variables[0];

// Copies, for a program may overwrite its environment. Of several entries, the last is gridlock's.
[[gnu::constructor]] void remember_variables() {
  for (Variable& variable : variables) {
    const char* last = nullptr;
    for (Strings entry = environ; *entry != nullptr; ++entry) {
      if (variable.is_named_by(*entry)) last = *entry;
    }
    if (last != nullptr) variable.entry = strdup(last);
  }
}

std::size_t count(Strings strings) {
  std::size_t size = 0;
  while (strings != nullptr && strings[size] != nullptr) ++size;
  return size;
}

// A check within the check has a run of its own.
bool is_of_another_run(Strings given) {
  for (std::size_t i = 0, size = count(given); i < size && run.entry != nullptr; ++i) {
    if (run.is_named_by(given[i])) return std::strcmp(given[i], run.entry) != 0;
  }
  return run.entry == nullptr;
}

// Calls start(environment) with the check's variables in it.
template <class Start>
auto with_variables(Strings given, Start start) {
  if (is_of_another_run(given)) return start(given);
  std::size_t size = count(given);
  auto** const entries =
      static_cast<char**>(alloca((size + std::size(variables) + 1) * sizeof(char*)));
  for (std::size_t i = 0; i < size; ++i) entries[i] = given[i];
  for (const Variable& variable : variables) {
    bool is_missing = variable.entry != nullptr;
    for (std::size_t i = 0; i < size && is_missing; ++i) {
      if (!variable.is_named_by(entries[i])) continue;
      if (variable.if_set == Variable::IfSet::kReplace) entries[i] = variable.entry;
      is_missing = variable.if_set == Variable::IfSet::kAdd &&
                   std::strstr(entries[i], "libgridlock_redirect") == nullptr;
    }
    if (is_missing) entries[size++] = variable.entry;
  }
  entries[size] = nullptr;
  return start(entries);
}

// This library has a C library of its own, whose errno and environment are not the program's.
struct Libc {
  char*** environment = nullptr;
  decltype(&::execve) execve = nullptr;
  decltype(&::execvpe) execvpe = nullptr;
};

const Libc& libc() {
  static Libc found;
  if (found.environment == nullptr) {
    link_map* const program = program_map();
    found = {static_cast<char***>(dlsym(program, "environ")),
             reinterpret_cast<decltype(&execve)>(dlsym(program, "execve")),
             reinterpret_cast<decltype(&execvpe)>(dlsym(program, "execvpe"))};
  }
  return found;
}

// The definition that the wrapper for `kName` stands before.
template <auto kName>
decltype(kName) original = nullptr;

// For the calls whose last parameter is the environment.
template <auto kName, class... Before>
int start_with(Before... before, Strings given) {
  return with_variables(given, [&](Strings all) { return original<kName>(before..., all); });
}

int execute_at(int folder, const char* path, Strings arguments, Strings given, int flags) {
  return with_variables(
      given, [&](Strings all) { return original<execveat>(folder, path, arguments, all, flags); });
}

template <bool kSearches>
int execute_with(const char* path, Strings arguments, Strings given) {
  const auto start = kSearches ? libc().execvpe : libc().execve;
  return with_variables(given, [&](Strings all) { return start(path, arguments, all); });
}

template <bool kSearches>
int execute(const char* path, Strings arguments) {
  return execute_with<kSearches>(path, arguments, *libc().environment);
}

template <bool kSearches, bool kEndsWithEnvironment>
int execute_list(const char* path, char* first, ...) {
  std::va_list list;
  std::size_t size = 1;
  va_start(list, first);
  for (const char* word = first; word != nullptr; word = va_arg(list, char*)) ++size;
  va_end(list);
  auto** const arguments = static_cast<char**>(alloca(size * sizeof(char*)));
  arguments[0] = first;
  va_start(list, first);
  for (std::size_t i = 1; i < size; ++i) arguments[i] = va_arg(list, char*);
  Strings given = kEndsWithEnvironment ? va_arg(list, Strings) : *libc().environment;
  va_end(list);
  return execute_with<kSearches>(path, arguments, given);
}

// system and popen take no environment, so the process's own is exchanged while they run.
template <auto kName, class... Arguments>
auto start_shell(Arguments... arguments) {
  char** const own = *libc().environment;
  return with_variables(own, [&](Strings all) {
    const std::size_t size = count(all);
    const bool differs = size != count(own) || std::memcmp(all, own, size * sizeof(char*)) != 0;
    if (differs) *libc().environment = const_cast<char**>(all);
    const auto result = original<kName>(arguments...);
    if (differs) *libc().environment = own;
    return result;
  });
}

template <auto kName, class Wrapper>
uintptr_t wrap(uintptr_t definition, Wrapper* wrapper) {
  original<kName> = reinterpret_cast<decltype(kName)>(definition);
  return reinterpret_cast<uintptr_t>(wrapper);
}

template <auto kName>
constexpr auto kSpawn = start_with<kName, pid_t*, const char*, const posix_spawn_file_actions_t*,
                                   const posix_spawnattr_t*, Strings>;

}  // namespace

void find_libc() { libc(); }

uintptr_t bind_to_libc(const char* name, uintptr_t definition) {
  const auto is = [name](const char* other) { return std::strcmp(name, other) == 0; };
  if (is("execve")) return wrap<execve>(definition, start_with<execve, const char*, Strings>);
  if (is("execvpe")) return wrap<execvpe>(definition, start_with<execvpe, const char*, Strings>);
  if (is("fexecve")) return wrap<fexecve>(definition, start_with<fexecve, int, Strings>);
  if (is("execveat")) return wrap<execveat>(definition, execute_at);
  if (is("execv")) return wrap<execv>(definition, execute<false>);
  if (is("execvp")) return wrap<execvp>(definition, execute<true>);
  if (is("execl")) return wrap<execl>(definition, execute_list<false, false>);
  if (is("execle")) return wrap<execle>(definition, execute_list<false, true>);
  if (is("execlp")) return wrap<execlp>(definition, execute_list<true, false>);
  if (is("posix_spawn")) return wrap<posix_spawn>(definition, kSpawn<posix_spawn>);
  if (is("posix_spawnp")) return wrap<posix_spawnp>(definition, kSpawn<posix_spawnp>);
  if (is("system")) return wrap<system>(definition, start_shell<system, const char*>);
  if (is("popen")) return wrap<popen>(definition, start_shell<popen, const char*, const char*>);
  return definition;
}

}  // namespace gridlock::redirect
