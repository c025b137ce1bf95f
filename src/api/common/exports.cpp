#include "api/common/exports.h"

#include <string>

#include "api/common/process.h"

namespace gridlock::api {

void refuse(std::string_view call) {
  stop(Unsupported("the call " + std::string(call) + " is not supported"));
}

bool& uses_per_thread_stream() {
  thread_local bool per_thread = false;
  return per_thread;
}

const char* error_name(std::span<const ErrorName> names, int code) {
  for (const ErrorName& error : names) {
    if (error.code == code) return error.name;
  }
  return nullptr;
}

int call_per_thread(GRIDLOCK_WORDS(Word), void (*function)()) {
  uses_per_thread_stream() = true;
  const int error = reinterpret_cast<int (*)(GRIDLOCK_WORDS(Word))>(function)(GRIDLOCK_WORDS());
  uses_per_thread_stream() = false;
  return error;
}

}  // namespace gridlock::api
