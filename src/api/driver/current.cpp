#include "api/driver/current.h"

#include <new>

#include "api/common/call.h"
#include "api/common/exports.h"
#include "api/common/process.h"
#include "api/common/thread_local.h"
#include "api/cuda/libraries.h"
#include "api/cuda/streams.h"

namespace gridlock::driver {
namespace {

void fail_if_faulted() {
  const CUresult error = cuda::sticky_error(api::platform());
  if (error != CUDA_SUCCESS) cuda::fail(error, {});  // the fault has its own finding
}

}  // namespace

// These two are never destroyed, since the program's destructors may still make calls.
cuda::Driver& core() {
  device::Platform& platform = api::platform();  // which refuses a forked child
  static cuda::Driver& driver = *new cuda::Driver(platform);
  return driver;
}

std::vector<cuda::Context*>& context_stack() {
  alignas(api::kThreadLocalAlignment) thread_local auto* const stack =
      new std::vector<cuda::Context*>;
  return *stack;
}

void require_device(int ordinal) { cuda::require_ordinal(ordinal, api::device_count()); }

cuda::Context& context() {
  if (context_stack().empty()) {
    cuda::fail(CUDA_ERROR_INVALID_CONTEXT, "no context is current on this thread");
  }
  return cuda::require_alive(*context_stack().back());
}

cuda::Context& context_of(CUcontext handle) {
  return handle == nullptr ? context() : cuda::require_alive(core().contexts[handle]);
}

cuda::Context& context_used_on(int ordinal) {
  const std::vector<cuda::Context*>& stack = context_stack();
  const bool is_current =
      !stack.empty() && static_cast<int>(stack.back()->device.ordinal) == ordinal;
  return is_current ? context() : cuda::primary_context(core(), ordinal);
}

cuda::Context& use_primary_context(int ordinal) {
  cuda::Context& primary = cuda::primary_context(core(), ordinal);
  primary.is_used_by_runtime = true;
  if (!context_stack().empty()) context_stack().pop_back();
  context_stack().push_back(&primary);
  return primary;
}

cuda::Context& any_context() {
  if (context_stack().empty()) return use_primary_context(0);
  context().is_used_by_runtime = true;
  return context();
}

cuda::Stream& stream_of(CUstream handle) {
  if (handle == nullptr) return cuda::default_stream(context(), api::uses_per_thread_stream());
  if (handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) {
    return cuda::default_stream(context(), handle == CU_STREAM_PER_THREAD);
  }
  return core().streams[handle];
}

CUfunction function_of(CUfunction handle) {
  auto* const kernel = reinterpret_cast<CUkernel>(handle);
  return core().kernels.contains(kernel) ? cuda::function_in(context(), kernel) : handle;
}

cuda::Vertex& executable(CUgraphExec graph, CUgraphNode node) {
  return core().executable_graphs[graph].clone_of(node);
}

cuda::Failure attempt(std::string_view name, Needs needs, Body body, const memory::HostLine* line) {
  const api::Call call(name, line);
  try {
    if (needs == Needs::kAnyContext) any_context();
    if (needs != Needs::kNothing) fail_if_faulted();
    body();
    if (needs != Needs::kNothing) fail_if_faulted();
    return {};
  } catch (const cuda::Failure& failure) {
    return failure;
  } catch (const std::bad_alloc&) {
    return {CUDA_ERROR_OUT_OF_MEMORY, "the host is out of memory"};
  } catch (const Unsupported& reason) {
    if (line == nullptr || !reason.location().file.empty()) api::stop(reason);
    api::stop(Unsupported(reason.what(), (*line)()));
  }
}

std::string_view without_version(std::string_view symbol) {
  return symbol.substr(0, symbol.rfind("_v"));
}

}  // namespace gridlock::driver
