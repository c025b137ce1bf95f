#include "host/guard_listener.h"

#include <atomic>

namespace gridlock::host {
namespace {

std::atomic<GuardListener*> current = nullptr;

}  // namespace

void set_guard_listener(GuardListener* listener) { current = listener; }

GuardListener* guard_listener() { return current; }

}  // namespace gridlock::host
