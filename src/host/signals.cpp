#include "host/signals.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "host/guard_listener.h"

namespace gridlock::host {
namespace {

// A crash may leave a lock of the allocator taken, on which the last words would wait for ever.
constexpr unsigned kSecondsForLastWords = 30;

std::array<struct sigaction, NSIG> displaced;
std::atomic<LastWords> crash_function = nullptr;

bool is_for_guard(int signal, const siginfo_t& info, void* context) {
  GuardListener* const listener = guard_listener();
  const auto address = reinterpret_cast<memory::Address>(info.si_addr);
  if (listener == nullptr) return false;
  if (signal == SIGTRAP) return listener->on_single_step(context);
  return signal == SIGSEGV && info.si_code == SEGV_ACCERR &&
         listener->on_page_fault(address, context);
}

// A handler that the program put over ours may put ours back and raise the signal again.
thread_local unsigned depth = 0;

void handle(int signal, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  const bool handled = is_for_guard(signal, *info, context);
  errno = saved_errno;
  if (handled) return;

  const struct sigaction next = displaced[signal];
  if (next.sa_handler != SIG_DFL && next.sa_handler != SIG_IGN && depth < 2) {
    ++depth;
    if ((next.sa_flags & SA_SIGINFO) != 0) {
      next.sa_sigaction(signal, info, context);
    } else {
      next.sa_handler(signal);
    }
    --depth;
    return;
  }
  if (const auto last_words = crash_function.exchange(nullptr)) {
    alarm(kSecondsForLastWords);
    const auto address = reinterpret_cast<memory::Address>(info->si_addr);
    const bool is_protected = signal == SIGSEGV && info->si_code == SEGV_ACCERR;
    last_words(is_protected ? faulting_access(address, context) : Access{});
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void take(int signal) {
  struct sigaction ours {};
  ours.sa_sigaction = handle;
  ours.sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART;
  struct sigaction old {};
  sigaction(signal, &ours, &old);
  if (old.sa_sigaction != handle) displaced[signal] = old;
}

}  // namespace

void catch_guard_signals() {
  take(SIGSEGV);
  take(SIGTRAP);
}

void on_crash(LastWords last_words) {
  crash_function = last_words;
  for (const int signal : {SIGSEGV, SIGABRT}) {
    struct sigaction current {};
    sigaction(signal, nullptr, &current);
    if (current.sa_handler == SIG_DFL) take(signal);
  }
}

}  // namespace gridlock::host
