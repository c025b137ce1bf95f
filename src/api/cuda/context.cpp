#include "api/cuda/context.h"

#include <fmt/core.h>

#include "api/common/call.h"
#include "api/cuda/memory.h"
#include "api/cuda/modules.h"
#include "api/cuda/streams.h"
#include "api/cuda/texture_objects.h"

namespace gridlock::cuda {
namespace {

void require_flags(unsigned flags) {
  require((flags & ~CU_CTX_FLAGS_MASK) == 0, "there is no such flag");
}

std::size_t index_of(const Context& context, CUlimit which) {
  require(static_cast<unsigned>(which) < CU_LIMIT_MAX, "there is no such limit");
  if (static_cast<std::size_t>(which) >= context.settings.limits.size()) {
    fail(CUDA_ERROR_UNSUPPORTED_LIMIT, "the device has no such limit");
  }
  return which;
}

}  // namespace

std::uintptr_t next_handle() {
  static std::uintptr_t last = 0x1000;
  return last += 0x10;
}

bool Context::is_primary() const {
  const auto found = driver.primary_contexts.find(static_cast<int>(device.ordinal));
  return found != driver.primary_contexts.end() && found->second == this;
}

void require_ordinal(int ordinal, std::uint32_t device_count) {
  if (ordinal >= 0 && static_cast<std::uint32_t>(ordinal) < device_count) return;
  fail(CUDA_ERROR_INVALID_DEVICE,
       device_count == 1 ? "there is only one device, number 0"
                         : fmt::format("the devices are numbered from 0 to {}", device_count - 1));
}

const device::Device& device_at(const Driver& driver, int ordinal) {
  require_ordinal(ordinal, driver.platform.devices().size());
  return driver.platform.devices()[ordinal];
}

Context& create_context(Driver& driver, int ordinal, unsigned flags) {
  require_flags(flags);
  const auto context = std::make_shared<Context>(Context{driver, device_at(driver, ordinal)});
  context->handle = driver.contexts.add(context);
  context->legacy_stream = std::make_shared<Stream>(*context, driver.platform.create_context());
  context->current_pool = context->default_pool = create_pool(*context);
  set_flags(*context, flags);
  return *context;
}

Context& primary_context(Driver& driver, int ordinal) {
  if (!driver.primary_contexts.contains(ordinal)) {
    driver.primary_contexts.emplace(ordinal, &create_context(driver, ordinal, 0));
  }
  return *driver.primary_contexts[ordinal];
}

void release_primary_context(Context& context) {
  if (context.retains == 0) {
    fail(CUDA_ERROR_INVALID_CONTEXT, "the primary context was released more often than retained");
  }
  if (--context.retains == 0 && !context.is_used_by_runtime) reset(context);
}

Context& require_alive(Context& context) {
  if (context.is_destroyed) fail(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context was destroyed");
  return context;
}

void enable_peer_access(Context& context, const Context& peer, unsigned flags) {
  require(flags == 0, "the flags must be 0");
  if (&context.device == &peer.device)
    fail(CUDA_ERROR_INVALID_DEVICE, "a device is not its own peer");
  // Programs enable it wherever they need it, and expect this error.
  if (!context.driver.peer_access.emplace(&context, &peer).second)
    fail(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, {});
}

void disable_peer_access(Context& context, const Context& peer) {
  if (context.driver.peer_access.erase({&context, &peer}) == 0)
    fail(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, "access to that peer is not enabled");
}

std::uint32_t peers_of(const Driver& driver, std::uint32_t ordinal) {
  std::uint32_t peers = 0;
  for (const auto& [context, peer] : driver.peer_access) {
    if (context->device.ordinal == ordinal) peers |= 1U << peer->device.ordinal;
  }
  return peers;
}

void synchronize(Context& context) {
  require_no_capture(context.driver);
  const std::uint32_t id = context.legacy_stream->stream.context;
  const api::Unlocked unlocked;
  context.platform().wait_for_context(id);
}

void reset(Context& context) {
  Driver& driver = context.driver;
  synchronize(context);
  driver.executable_graphs.remove_owned_by(context);
  destroy_texture_objects(context);
  driver.arrays.remove_owned_by(context);
  driver.mipmaps.remove_owned_by(context);
  free_buffers(context);
  std::erase_if(driver.peer_access, [&](const auto& pair) {
    return pair.first == &context || pair.second == &context;
  });
  driver.streams.remove_owned_by(context);
  driver.events.remove_owned_by(context);
  unload_modules(context);
  const std::size_t heap_bytes = Context::Settings().limits[CU_LIMIT_MALLOC_HEAP_SIZE];
  if (limit(context, CU_LIMIT_MALLOC_HEAP_SIZE) != heap_bytes) {
    set_limit(context, CU_LIMIT_MALLOC_HEAP_SIZE, heap_bytes);
  }
  context.settings = {};
  driver.platform.clear_fault();
}

void destroy(Context& context) {
  if (context.is_primary()) {
    fail(CUDA_ERROR_INVALID_CONTEXT, "a primary context can be released, but not destroyed");
  }
  reset(context);
  context.driver.graphs.remove_owned_by(context);
  context.driver.pools.remove_owned_by(context);
  context.per_thread_streams.clear();
  context.is_destroyed = true;
}

void set_flags(Context& context, unsigned flags) {
  require_flags(flags);
  context.settings.flags = flags | CU_CTX_MAP_HOST;
}

std::size_t limit(const Context& context, CUlimit which) {
  return context.settings.limits[index_of(context, which)];
}

void set_limit(Context& context, CUlimit which, std::size_t value) {
  context.settings.limits[index_of(context, which)] = value;
  if (which == CU_LIMIT_MALLOC_HEAP_SIZE) context.platform().set_heap_limit(value);
}

CUresult sticky_error(const device::Platform& platform) {
  switch (platform.fault()) {
    case device::Ending::kHung:
      return CUDA_ERROR_LAUNCH_TIMEOUT;
    case device::Ending::kIllegalAddress:
      return CUDA_ERROR_ILLEGAL_ADDRESS;
    case device::Ending::kMisalignedAddress:
      return CUDA_ERROR_MISALIGNED_ADDRESS;
    case device::Ending::kAssertFailed:
      return CUDA_ERROR_ASSERT;
    case device::Ending::kTrapped:
      return CUDA_ERROR_LAUNCH_FAILED;
    default:
      return CUDA_SUCCESS;
  }
}

}  // namespace gridlock::cuda
