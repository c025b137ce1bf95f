#include "api/common/process.h"

#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <optional>
#include <utility>

#include "api/common/failed_calls.h"
#include "host/guard_listener.h"
#include "host/machine_code.h"
#include "host/signals.h"
#include "host/stack.h"
#include "report/records.h"
#include "report/settings.h"

namespace gridlock::api {
namespace {

constexpr int kCouldNotCheck = 2;

[[noreturn]] void give_up(const char* reason) {
  std::fprintf(stderr, "gridlock: %s\n", reason);
  std::fflush(nullptr);
  std::_Exit(kCouldNotCheck);
}

report::Settings required_settings() {
  try {
    if (auto settings = report::settings_from_environment()) return *std::move(settings);
  } catch (const std::exception& error) {
    give_up(error.what());
  }
  give_up("this stand-in library works only under `gridlock check`");
}

unsigned devices_asked_for() {
  static const unsigned count = required_settings().devices;
  return count;
}

struct Process final : host::GuardListener {
  Process();

  bool on_page_fault(memory::Address address, void* context) override {
    return platform.traps().handle_page_fault(address, context);
  }
  bool on_single_step(void* context) override { return platform.traps().handle_step(context); }
  bool before_system_call(memory::Address address, std::uint64_t size, bool writes) override {
    return platform.traps().expose(address, size, writes);
  }
  void after_system_call() override { platform.traps().conceal(); }

  report::Settings settings = required_settings();
  report::Recorder recorder{settings};
  device::Platform platform{settings, recorder, host::catch_guard_signals, device_count()};
  FailedCalls failed_calls{recorder};
};

// A forked child has a copy of the parent's work and records, but none of its threads.
std::atomic<Process*> made = nullptr;
std::atomic<bool> was_forked = false;
std::atomic<bool> was_told_of_one_device = false;
std::atomic<bool> is_python = false;

Process& process();

// It runs after the program's own destructors, which may still launch kernels.
[[gnu::destructor]] void finish_at_exit() { finish(); }

void explain_crash(const host::Access& access) {
  if (device::Platform* const platform = platform_if_made())
    platform->traps().report_stray_access(access);
  finish();
}

Process::Process() {
  made = this;
  host::set_guard_listener(this);
  pthread_atfork(nullptr, nullptr, [] {
    was_forked = true;
    host::set_guard_listener(nullptr);
  });
  host::on_crash(explain_crash);
}

Process& process() {
  static Process& process = *new Process;  // other threads may use it to the very end
  return process;
}

}  // namespace

void finish() {
  if (was_told_of_one_device && !is_python && !was_forked) {
    process().recorder.note(
        "the program asked how many GPUs there are, and got one; --devices N gives it more");
  }
  Process* const process = made;
  if (process == nullptr || was_forked || !process->platform.finish()) return;
  process->failed_calls.warn_of_dropped();
  process->recorder.end();
}

host::TracebackChannel enter_python() {
  is_python = true;
  return host::open_traceback_channel();
}

std::uint32_t device_count() { return std::max(devices_asked_for(), 1U); }

std::uint32_t tell_device_count() {
  if (devices_asked_for() == 0) was_told_of_one_device = true;
  return device_count();
}

device::Platform& platform() {
  if (was_forked) {
    stop(Unsupported("the GPU was used in a child that was forked after its parent used it"));
  }
  return process().platform;
}

device::Platform* platform_if_made() {
  return made == nullptr || was_forked ? nullptr : &made.load()->platform;
}

void record(const report::Finding& finding) { process().recorder.finding(finding); }

void record_source(std::string_view name, std::string_view text) {
  process().recorder.source(name, text, host::capture_line());
}

void note(const std::string& text) { process().recorder.note(text); }

void stop(const Unsupported& reason) {
  const Location line = reason.location().file.empty() ? host::capture_line()() : reason.location();
  // The launches before this call may still have something to say.
  if (!was_forked) process().platform.finish();
  process().recorder.unsupported(reason.what(), line);
}

void call_failed(std::string_view call, std::string_view error, std::string reason, Harm harm) {
  const bool is_dropped = host::result_is_dropped(host::Stack::capture().callers());
  if (!is_dropped && harm.memory == Harm::Memory::kNone && harm.undone.empty()) return;
  process().failed_calls.add({std::string(call), std::string(error), std::move(reason),
                              host::capture_line(), std::move(harm)},
                             is_dropped);
}

void statement_failed(std::string_view call, std::string_view error, std::string reason,
                      const memory::HostLine& line, Harm harm) {
  process().failed_calls.add(
      {std::string(call), std::string(error), std::move(reason), line, std::move(harm)}, true);
}

void call_did_harm(std::string_view call, std::string_view error, std::string reason,
                   const memory::HostLine& line, Harm harm) {
  process().failed_calls.add(
      {std::string(call), std::string(error), std::move(reason), line, std::move(harm)}, false);
}

void work_succeeded(UndoneWork::Kind kind, const std::string& symbol) {
  if (made != nullptr) made.load()->failed_calls.succeeded(kind, symbol);
}

void errors_were_read() {
  if (made != nullptr) made.load()->failed_calls.errors_were_read();
}

}  // namespace gridlock::api

// The library is linked with --wrap=__cxa_atexit. Queued work runs after the handlers of atexit,
// and must still find the library's static tables, so those are never destroyed.
extern "C" [[gnu::visibility("hidden")]] int __wrap___cxa_atexit(void (*)(void*), void*, void*) {
  return 0;
}
