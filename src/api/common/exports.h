// The rows of the table that exports.cmake makes for each stand-in library, and what they mean.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace gridlock::api {

// Stops the check with "the call NAME is not supported".
[[noreturn]] void refuse(std::string_view call);

// Whether the current call is a _ptsz or _ptds form, in which stream 0 is the thread's own.
bool& uses_per_thread_stream();

// One form of a driver call.
struct EntryPoint {
  const char* call;  // with no suffix
  int since;         // as CUDA_VERSION
  bool is_per_thread;
  void (*function)();
};

struct ErrorName {
  int code;
  const char* name;
};

// Each library has its own.
[[gnu::visibility("hidden")]] std::span<const EntryPoint> entry_points();
[[gnu::visibility("hidden")]] std::span<const ErrorName> error_names();

// Null if there is no such error.
const char* error_name(std::span<const ErrorName> names, int code);

// A per-thread form needs no signature. No such call takes a float or more than 16 words, and the
// calling conventions of x86-64 and AArch64 pass those alike whatever their types.
using Word = std::uintptr_t;
#define GRIDLOCK_WORDS(T) \
  T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l, T m, T n, T o, T p
int call_per_thread(GRIDLOCK_WORDS(Word), void (*function)());

}  // namespace gridlock::api

// Both are weak, so a definition in a source file takes their place.
#define GRIDLOCK_REFUSAL(symbol, call) \
  extern "C" [[gnu::weak]] void symbol() { gridlock::api::refuse(call); }
#define GRIDLOCK_PER_THREAD(symbol, plain)                                   \
  extern "C" [[gnu::weak]] int symbol(GRIDLOCK_WORDS(gridlock::api::Word)) { \
    return gridlock::api::call_per_thread(GRIDLOCK_WORDS(), plain);          \
  }
