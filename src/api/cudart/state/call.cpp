#include "api/cudart/state/call.h"

#include <mutex>
#include <new>
#include <utility>

#include "host/stack.h"

namespace gridlock::cudart {
namespace {

struct CurrentCall {
  std::string_view name;
  const memory::HostLine* line = nullptr;  // if it is known already
};

std::mutex runtime_mutex;
thread_local CurrentCall current;
thread_local cudaError_t thread_error = cudaSuccess;

void fail_if_faulted() {
  if (const cudaError_t error = sticky_error(); error != cudaSuccess) {
    fail(error, {});  // the fault has its own finding
  }
}

Failure attempt(const CurrentCall& call, bool uses_device, Body body) {
  const std::lock_guard lock(runtime_mutex);
  current = call;
  try {
    if (uses_device) fail_if_faulted();
    body();
    if (uses_device) fail_if_faulted();
    return {cudaSuccess, {}};
  } catch (const Failure& failure) {
    return failure;
  } catch (const std::bad_alloc&) {
    return {cudaErrorMemoryAllocation, "the host is out of memory"};
  } catch (const Unsupported& reason) {
    if (call.line == nullptr || !reason.location().file.empty()) api::stop(reason);
    api::stop(Unsupported(reason.what(), (*call.line)()));
  }
}

cudaError_t run(const CurrentCall& call, bool uses_device, Body body) {
  Failure failure = attempt(call, uses_device, body);
  if (failure.error == cudaSuccess || failure.error == cudaErrorNotReady) return failure.error;
  thread_error = failure.error;
  if (failure.reason.empty()) return failure.error;
  if (call.line == nullptr) {
    api::call_failed(call.name, error_name(failure.error), std::move(failure.reason));
  } else {
    api::statement_failed(call.name, error_name(failure.error), std::move(failure.reason),
                          *call.line);
  }
  return failure.error;
}

}  // namespace

void fail(cudaError_t error, std::string reason) { throw Failure{error, std::move(reason)}; }

cudaError_t call(std::string_view name, Body body) { return run({name}, true, body); }

cudaError_t query(std::string_view name, Body body) { return run({name}, false, body); }

cudaError_t statement(std::string_view name, const memory::HostLine& line, Body body) {
  return run({name, &line}, true, body);
}

Failure library_call(std::string_view name, Body body) { return attempt({name}, true, body); }

void unlocked(Body wait) {
  struct Release {
    Release() { runtime_mutex.unlock(); }
    ~Release() { runtime_mutex.lock(); }
  };
  const Release release;
  wait();
}

memory::HostLine current_line() {
  return current.line != nullptr ? *current.line : host::capture_line();
}

device::Command command(decltype(device::Command::action) action) {
  return {std::move(action), current.name, current_line()};
}

cudaError_t last_error(bool clear) {
  api::errors_were_read();
  return clear ? std::exchange(thread_error, cudaSuccess) : thread_error;
}

void forget_last_error() { thread_error = cudaSuccess; }

cudaError_t sticky_error() {
  const device::Device* const made = api::device_if_made();
  switch (made == nullptr ? device::Ending::kFinished : made->fault()) {
    case device::Ending::kHung:
      return cudaErrorLaunchTimeout;
    case device::Ending::kIllegalAddress:
      return cudaErrorIllegalAddress;
    case device::Ending::kMisalignedAddress:
      return cudaErrorMisalignedAddress;
    case device::Ending::kAssertFailed:
      return cudaErrorAssert;
    case device::Ending::kTrapped:
      return cudaErrorLaunchFailure;
    default:
      return cudaSuccess;
  }
}

bool& uses_per_thread_stream() {
  thread_local bool per_thread = false;
  return per_thread;
}

}  // namespace gridlock::cudart
