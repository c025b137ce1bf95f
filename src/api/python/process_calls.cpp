// What a Python process asks of the check as a whole.
#include "api/common/call.h"
#include "api/common/process.h"

namespace gridlock::python {

extern "C" {

void gridlock_enter_python(host::TracebackChannel* channel) { *channel = api::enter_python(); }

void gridlock_catch_up() {
  if (device::Platform* const platform = api::platform_if_made()) platform->catch_up();
}

void gridlock_finish() { api::finish(); }

// Ends the check with exit 2.
void gridlock_refuse(const char* reason) {
  const api::Call call("a call from Python");
  api::stop(Unsupported(reason));
}

}  // extern "C"
}  // namespace gridlock::python
