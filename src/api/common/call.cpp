#include "api/common/call.h"

#include <mutex>
#include <utility>

#include "api/common/process.h"
#include "api/common/thread_local.h"
#include "host/stack.h"

namespace gridlock::api {
namespace {

std::recursive_mutex mutex;
alignas(kThreadLocalAlignment) thread_local const Call* innermost = nullptr;

}  // namespace

Locked::Locked() { mutex.lock(); }
Locked::~Locked() { mutex.unlock(); }

Unlocked::Unlocked() { mutex.unlock(); }
Unlocked::~Unlocked() { mutex.lock(); }

Call::Outermost::Outermost() {
  if (innermost != nullptr) return;
  if (device::Platform* const platform = platform_if_made()) platform->traps().enter_call();
}

Call::Outermost::~Outermost() {
  if (innermost != nullptr) return;
  if (device::Platform* const platform = platform_if_made()) platform->traps().leave_call();
}

Call::Call(std::string_view name, const memory::HostLine* line)
    : name_(name), line_(line), outer_(std::exchange(innermost, this)) {}

Call::~Call() { innermost = outer_; }

std::string_view Call::name() { return innermost != nullptr ? innermost->name_ : ""; }

memory::HostLine Call::line() {
  const bool is_known = innermost != nullptr && innermost->line_ != nullptr;
  return is_known ? *innermost->line_ : host::capture_line();
}

bool polls_result(unsigned earlier_queries) {
  return earlier_queries > 0 && !host::result_is_dropped(host::Stack::capture().callers());
}

device::Command command(decltype(device::Command::action) action, report::Language language) {
  return {.action = std::move(action),
          .call = Call::name(),
          .called_at = Call::line(),
          .language = language,
          .returns_early = false};
}

}  // namespace gridlock::api
