// The frame of every CUDA call: one lock, the thread's last error, and the device's sticky one.
#pragma once

#include <driver_types.h>

#include <functional>
#include <string>
#include <string_view>

#include "api/process.h"
#include "device/command.h"

namespace gridlock::cudart {

using api::device;
using memory::Address;

// Ends the current call with this error.
struct Failure {
  cudaError_t error;
  std::string reason;  // a clause for the api-error warning; with none, there is no warning
};

[[noreturn]] void fail(cudaError_t error, std::string reason);

inline void require(bool condition, const char* otherwise) {
  if (!condition) fail(cudaErrorInvalidValue, otherwise);
}

template <class T>
T& pointee(T* pointer) {
  require(pointer != nullptr, "an argument is a null pointer");
  return *pointer;
}

template <class T>
void store_if_wanted(T* pointer, const T& value) {
  if (pointer != nullptr) *pointer = value;
}

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
inline void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }

// Refers to a lambda for the length of a call, without a copy.
class Body {
 public:
  template <class Function>
  Body(const Function& function)
      : function_(&function),
        invoke_([](const void* erased) { (*static_cast<const Function*>(erased))(); }) {}
  void operator()() const { invoke_(function_); }

 private:
  const void* function_;
  void (*invoke_)(const void*);
};

// For a call that uses the device, and so fails once a kernel has faulted.
cudaError_t call(std::string_view name, Body body);
// For a call that still works then.
cudaError_t query(std::string_view name, Body body);
// As call(), for a statement with no result that stands on `line`.
cudaError_t statement(std::string_view name, const memory::HostLine& line, Body body);
// As call(), for a library with error codes of its own: the last error stays as it is.
Failure library_call(std::string_view name, Body body);

// Inside a call: runs `wait` with the lock released, so that other threads can make calls.
void unlocked(Body wait);

// The action as a command of the current call, with its name and line.
device::Command command(decltype(device::Command::action) action);
memory::HostLine current_line();

cudaError_t last_error(bool clear);
void forget_last_error();
cudaError_t sticky_error();
const char* error_name(cudaError_t error);
const char* error_text(cudaError_t error);

// Whether the current call is a _ptsz or _ptds form, in which stream 0 is the thread's own.
bool& uses_per_thread_stream();

}  // namespace gridlock::cudart
