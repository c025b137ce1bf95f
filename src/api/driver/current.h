// What CUDA's calls leave unsaid: the process's driver, and the calling thread's context.
#pragma once

#include <string_view>
#include <vector>

#include "api/cuda/context.h"

namespace gridlock::driver {

// Made on first use, with the process's platform.
cuda::Driver& core();
void require_device(int ordinal);  // which makes neither

// The current context is the last.
std::vector<cuda::Context*>& context_stack();
// Fails the call if there is none.
cuda::Context& context();
// Null stands for the current one.
cuda::Context& context_of(CUcontext handle);
// The current one if it is on this device, or else the device's primary one.
cuda::Context& context_used_on(int ordinal);
// Replaces the current context with the device's primary one, as the runtime does.
cuda::Context& use_primary_context(int ordinal);
// The current context, or else the first device's primary one, which becomes current.
cuda::Context& any_context();

// Also knows the current context's default streams.
cuda::Stream& stream_of(CUstream handle);

// Calls that launch a function also take a library's kernel, which stands for its function in the
// current context.
CUfunction function_of(CUfunction handle);

// What stands for the node in an executable graph.
cuda::Vertex& executable(CUgraphExec graph, CUgraphNode node);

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

enum class Needs : std::uint8_t {
  kNothing,     // it still works once a kernel has faulted
  kDevice,      // it fails then
  kAnyContext,  // likewise, and any_context() comes first
};

// Runs the body as one call, and gives its error. `line` is given if it is not the caller's.
cuda::Failure attempt(std::string_view name, Needs needs, Body body,
                      const memory::HostLine* line = nullptr);

// The name as programs write it, with no _v2.
std::string_view without_version(std::string_view symbol);

}  // namespace gridlock::driver
