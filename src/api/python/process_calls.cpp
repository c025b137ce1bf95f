// What a Python process asks of the check as a whole.
#include <atomic>
#include <csignal>
#include <ctime>

#include "api/common/call.h"
#include "api/common/process.h"

namespace gridlock::python {
namespace {

void (*pythons_handler)(int) = nullptr;

void handle_and_repeat(int number) {
  pythons_handler(number);
  // A library that puts a handler back with signal() has made it restart what it interrupts.
  struct sigaction action {};
  action.sa_handler = handle_and_repeat;
  sigaction(number, &action, nullptr);
  static std::atomic_flag repeats;
  if (repeats.test_and_set()) return;
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = number;
  constexpr timespec kPeriod{.tv_sec = 0, .tv_nsec = 100'000'000};
  const itimerspec times{kPeriod, kPeriod};
  if (timer_t timer{}; timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
    timer_settime(timer, 0, &times, nullptr);
}

}  // namespace

extern "C" {

void gridlock_enter_python(host::TracebackChannel* channel) { *channel = api::enter_python(); }

void gridlock_catch_up() {
  if (device::Platform* const platform = api::platform_if_made()) platform->catch_up();
}

void gridlock_finish() { api::finish(); }

// Python's handler only leaves a note, which a thread that sleeps on never reads. So a signal that
// must end the process comes again until it has.
void gridlock_repeat_signal(int number) {
  struct sigaction action {};
  sigaction(number, nullptr, &action);
  pythons_handler = action.sa_handler;
  action.sa_handler = handle_and_repeat;
  sigaction(number, &action, nullptr);
}

// Ends the check with exit 2.
void gridlock_refuse(const char* reason) {
  const api::Call call("a call from Python");
  api::stop(Unsupported(reason));
}

}  // extern "C"
}  // namespace gridlock::python
