// The parts of the library that LD_AUDIT loads into every process of a check: see rtld-audit(7). It
// has a namespace and a C library of its own, and uses nothing else.
#pragma once

#include <link.h>

#include <climits>
#include <cstdint>

namespace gridlock::redirect {

link_map* program_map();

// A file beside this library.
struct OwnFile {
  explicit OwnFile(const char* name);
  char path[PATH_MAX];
};

// Loads one of gridlock's libraries beside the program's, and ends the process if that fails. The
// loader must not be in the middle of loading.
void* own_function(const char* library, const char* name);

// Each gives what to bind the symbol to, which is `definition` unless it has a wrapper.
std::uintptr_t bind_to_libc(const char* name, std::uintptr_t definition);
std::uintptr_t bind_to_overlay(const char* name, std::uintptr_t definition);
std::uintptr_t bind_to_compiler(const link_map& library, const char* name,
                                std::uintptr_t definition);

// Call it before main, so that no child of a fork has to look for symbols.
void find_libc();

// For an object that has been mapped, and has not run yet.
void redirect_static_runtime(const link_map& object);

}  // namespace gridlock::redirect
