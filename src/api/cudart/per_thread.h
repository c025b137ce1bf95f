// With `-default-stream per-thread`, a program calls NAME_ptsz or NAME_ptds instead of NAME.
#pragma once

#include "api/cudart/state/call.h"

namespace gridlock::cudart {

template <auto kFunction>
struct PerThread;

template <class... Arguments, cudaError_t (*kFunction)(Arguments...)>
struct PerThread<kFunction> {
  static cudaError_t call(Arguments... arguments) {
    uses_per_thread_stream() = true;
    const cudaError_t error = kFunction(arguments...);
    uses_per_thread_stream() = false;
    return error;
  }
};

}  // namespace gridlock::cudart

// Exports that form of a call. An indirect function gives the template's instance a C name.
// The loader calls the chooser before a sanitizer is ready.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define GRIDLOCK_PER_THREAD(name, suffix)                                             \
  extern "C" __attribute__((visibility("hidden"),                                     \
                            no_sanitize("thread"))) decltype(&name) choose_##name() { \
    return &PerThread<name>::call;                                                    \
  }                                                                                   \
  extern "C" [[gnu::ifunc("choose_" #name)]] decltype(name) name##suffix
// NOLINTEND(bugprone-macro-parentheses)
