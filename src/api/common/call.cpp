#include "api/common/call.h"

#include <mutex>
#include <utility>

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

Call::Call(std::string_view name, const memory::HostLine* line)
    : name_(name), line_(line), outer_(std::exchange(innermost, this)) {}

Call::~Call() { innermost = outer_; }

std::string_view Call::name() { return innermost != nullptr ? innermost->name_ : ""; }

memory::HostLine Call::line() {
  const bool is_known = innermost != nullptr && innermost->line_ != nullptr;
  return is_known ? *innermost->line_ : host::capture_line();
}

device::Command command(decltype(device::Command::action) action, report::Language language) {
  return {.action = std::move(action),
          .call = Call::name(),
          .called_at = Call::line(),
          .language = language,
          .returns_early = false};
}

}  // namespace gridlock::api
