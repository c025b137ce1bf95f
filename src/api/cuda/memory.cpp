#include "api/cuda/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/common/call.h"
#include "api/cuda/streams.h"
#include "api/cuda/transfers.h"
#include "base/unsupported.h"

namespace gridlock::cuda {
namespace {

using memory::Allocation;

constexpr std::size_t kPitchAlignment = 512;
constexpr const char* kNotOnDevice =
    "the pointer is not the start of a live allocation on the device";

Allocation::Kind kind_for(Origin origin) {
  if (origin == Origin::kDevice) return Allocation::Kind::kDevice;
  return origin == Origin::kManaged ? Allocation::Kind::kManaged : Allocation::Kind::kPinned;
}

Buffer& new_buffer(Context& context, std::size_t bytes, Origin origin, unsigned flags = 0) {
  Allocation* const allocation = context.platform().allocate(
      bytes, kind_for(origin), api::Call::line(), context.device.ordinal);
  if (allocation == nullptr) {
    fail(CUDA_ERROR_OUT_OF_MEMORY,
         fmt::format("{} more bytes don't fit in {} GiB", bytes, device::kMemoryBytes >> 30));
  }
  context.driver.freed_by_reset.erase(allocation->address);
  return context.driver.buffers[allocation->address] = {&context, allocation, origin, flags};
}

// False if a graph still holds it.
bool forget(Buffer& buffer) {
  buffer.freed_by_program = true;
  if (!buffer.graph_memory.expired()) return false;
  if (buffer.pool) buffer.pool->used -= buffer.allocation->size;
  buffer.context->driver.buffers.erase(buffer.allocation->address);
  return true;
}

void release(Buffer& buffer) {
  device::Platform& platform = buffer.context->platform();
  Allocation& allocation = *buffer.allocation;
  if (forget(buffer)) return platform.release(allocation, api::Call::line());
  buffer.given_up_at = api::Call::line();
  platform.initialize(api::command(device::Claim{allocation.address, true}));
}

void require_not_freed(Driver& driver, Address address) {
  const device::Platform& platform = driver.platform;
  const Buffer* const buffer = find_buffer(driver, address);
  const bool is_freed = buffer != nullptr
                            ? buffer->given_up_at != nullptr
                            : platform.is_device_address(address) && !platform.find(address);
  if (!is_freed || driver.freed_by_reset.contains(address)) return;
  fail_with_harm(api::Harm::Memory::kDoubleFree, "the pointer is to no live allocation",
                 buffer != nullptr ? buffer->given_up_at : platform.freed_at(address));
}

void wait_and_release(const Buffer& buffer) {
  Context& context = *buffer.context;
  const Address address = buffer.allocation->address;
  synchronize(context);
  // Another thread may have freed it meanwhile.
  require_not_freed(context.driver, address);
  Buffer* const still_there = find_buffer(context.driver, address);
  require(still_there != nullptr, "the memory was freed twice");
  release(*still_there);
}

Buffer& device_buffer(Driver& driver, Address address) {
  Buffer* const buffer = find_buffer(driver, address);
  require(buffer != nullptr && buffer->origin == Origin::kDevice, kNotOnDevice);
  return *buffer;
}

Context& context_on(Context& current, const CUmemLocation& location) {
  const std::uint32_t ordinal = device_in(current.driver, location);
  return ordinal == current.device.ordinal
             ? current
             : primary_context(current.driver, static_cast<int>(ordinal));
}

std::uint32_t with_rights(const Context& owner, std::uint32_t peers,
                          std::span<const CUmemAccessDesc> rights) {
  for (const CUmemAccessDesc& right : rights) {
    const std::uint32_t ordinal = device_in(owner.driver, right.location);
    if (right.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE) {
      peers |= 1U << ordinal;
      continue;
    }
    require(right.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE,
            "a pool can't be opened for reading only");
    if (ordinal == owner.device.ordinal)
      fail(CUDA_ERROR_INVALID_DEVICE, "a pool can't be closed to its own device");
    peers &= ~(1U << ordinal);
  }
  return peers;
}

void open_to(const Buffer& pooled, std::uint32_t peers) {
  pooled.context->platform().change_memory([&] {
    pooled.allocation->is_pooled = true;
    pooled.allocation->peers = peers;
  });
}

bool is_peak(int attribute) {
  return attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ||
         attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
}

bool is_flag(CUmemPool_attribute attribute) {
  return attribute <= CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES;
}

}  // namespace

struct GraphMemory {
  GraphMemory(Driver& driver, const Allocation& allocation)
      : driver(driver),
        address(allocation.address),
        bytes(allocation.size),
        use(driver.graph_memory_use[allocation.device]) {
    use.peak = std::max(use.peak, use.bytes += bytes);
  }
  GraphMemory(const GraphMemory&) = delete;
  GraphMemory& operator=(const GraphMemory&) = delete;
  ~GraphMemory() {
    use.bytes -= bytes;
    Buffer* const buffer = find_buffer(driver, address);
    if (buffer != nullptr && buffer->freed_by_program) release(*buffer);
  }

  Driver& driver;
  Address address;
  std::uint64_t bytes;
  MemoryUse& use;
};

namespace {

Node allocation_node(Context& context, std::size_t bytes, std::uint32_t peers) {
  require(bytes != 0, "the size is 0");
  Buffer& buffer = new_buffer(context, bytes, Origin::kDevice);
  open_to(buffer, peers);
  const auto memory = std::make_shared<GraphMemory>(context.driver, *buffer.allocation);
  buffer.graph_memory = memory;
  return {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
          .command = api::command(device::Claim{memory->address}),
          .memory = memory};
}

}  // namespace

Address allocate(Context& context, std::size_t bytes, Origin origin, unsigned flags) {
  constexpr unsigned kHostFlags =
      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
  require((flags & ~kHostFlags) == 0, "there is no such flag");
  require_no_capture(context.driver);
  return bytes == 0 ? 0 : new_buffer(context, bytes, origin, flags).allocation->address;
}

Address allocate_managed(Context& context, std::size_t bytes, unsigned flags) {
  require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST, "there is no such flag");
  return allocate(context, bytes, Origin::kManaged);
}

device::Place allocate_rows(Context& context, const device::Extent& extent) {
  constexpr std::size_t kTooMuch = device::kMemoryBytes + 1;
  const std::size_t pitch = round_up(std::min(extent.width, kTooMuch), kPitchAlignment);
  std::size_t bytes = 0;
  const bool overflows = __builtin_mul_overflow(pitch, extent.height, &bytes) ||
                         __builtin_mul_overflow(bytes, extent.depth, &bytes);
  return {allocate(context, overflows ? kTooMuch : bytes, Origin::kDevice), pitch,
          pitch * extent.height};
}

void register_host_memory(Context& context, void* start, std::size_t bytes, unsigned flags) {
  if ((flags & CU_MEMHOSTREGISTER_READ_ONLY) != 0) {
    fail(CUDA_ERROR_NOT_SUPPORTED, "the device can't register read-only memory");
  }
  require(start != nullptr && bytes != 0 && address_of(start) + bytes > bytes &&
              !context.platform().is_device_address(address_of(start)),
          "the range is empty, or is not the host's own memory");
  Allocation* const allocation =
      context.platform().pin(start, bytes, api::Call::line(), context.device.ordinal);
  if (allocation == nullptr) {
    fail(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "some of the range is registered already");
  }
  context.driver.buffers[allocation->address] = {&context, allocation, Origin::kRegistered, flags};
}

void free_device_memory(Driver& driver, Address address) {
  if (address == 0) return;
  require_not_freed(driver, address);
  Buffer* const buffer = find_buffer(driver, address);
  require(buffer != nullptr &&
              (buffer->origin == Origin::kDevice || buffer->origin == Origin::kManaged),
          kNotOnDevice);
  if (!buffer->claimed) return wait_and_release(*buffer);
  // The manual of cudaFree: for a pool's memory it "will not perform any implicit synchronization".
  require_no_capture(driver);
  const device::Event claimed = buffer->claimed;
  forget(*buffer);
  device::Command free = api::command(device::Free{address});
  free.returns_early = true;
  driver.platform.free_at_once(std::move(free), {&claimed, 1});
}

void free_host_memory(Driver& driver, Address address) {
  if (address == 0) return;
  require_not_freed(driver, address);
  const Buffer* const buffer = find_buffer(driver, address);
  require(buffer != nullptr && buffer->origin == Origin::kHost,
          "the pointer is not the start of live pinned memory that CUDA allocated");
  wait_and_release(*buffer);
}

void unregister_host_memory(Driver& driver, Address address) {
  const Buffer* const buffer = find_buffer(driver, address);
  if (buffer == nullptr || buffer->origin != Origin::kRegistered) {
    fail(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED,
         "the pointer is not the start of registered memory");
  }
  wait_and_release(*buffer);
}

void free_buffers(Context& context) {
  std::map<Address, Buffer>& buffers = context.driver.buffers;
  for (auto next = buffers.begin(); next != buffers.end();) {
    Buffer& buffer = (next++)->second;
    if (buffer.context != &context) continue;
    if (!buffer.given_up_at) context.driver.freed_by_reset.insert(buffer.allocation->address);
    buffer.graph_memory = {};
    release(buffer);
  }
}

Buffer* find_buffer(Driver& driver, Address address) {
  const auto found = driver.buffers.find(address);
  return found == driver.buffers.end() ? nullptr : &found->second;
}

const Allocation& host_visible_at(const Driver& driver, Address address) {
  const Allocation* const allocation = driver.platform.find(address);
  require(allocation != nullptr && allocation->host_visible(), "the memory is not pinned");
  return *allocation;
}

unsigned host_flags(Driver& driver, Address address) {
  return pointee(find_buffer(driver, host_visible_at(driver, address).address)).flags |
         CU_MEMHOSTALLOC_DEVICEMAP;
}

void write_memory_info(const Context& context, std::size_t* free, std::size_t* total) {
  const std::uint64_t used = context.platform().bytes_in_use(context.device.ordinal);
  store_if_wanted(free, device::kMemoryBytes - std::min(used, device::kMemoryBytes));
  store_if_wanted(total, device::kMemoryBytes);
}

void require_managed(const Driver& driver, Address address, std::size_t bytes) {
  require_allocated(driver, {address}, {bytes});
  require(driver.platform.find(address)->kind == Allocation::Kind::kManaged,
          "the memory is not managed");
}

std::uint32_t device_in(const Driver& driver, const CUmemLocation& location) {
  require(location.type != CU_MEM_LOCATION_TYPE_INVALID, "the location has no type");
  if (location.type != CU_MEM_LOCATION_TYPE_DEVICE)
    throw Unsupported("a pool or a mapping that is on the host, or open to it, is not supported");
  return device_at(driver, location.id).ordinal;
}

std::span<const CUmemAccessDesc> rights_at(const CUmemAccessDesc* rights, std::size_t count) {
  require(rights != nullptr || count == 0, "the list of rights is null");
  return {rights, count};
}

CUmemoryPool create_pool(Context& context) {
  return context.driver.pools.add(std::make_shared<Pool>(Pool{&context}), &context);
}

CUmemoryPool create_pool(Context& current, const CUmemPoolProps& properties) {
  return create_pool(context_on(current, properties.location));
}

void set_pool_access(Driver& driver, CUmemoryPool handle, std::span<const CUmemAccessDesc> rights) {
  Pool& pool = driver.pools[handle];
  pool.peers = with_rights(*pool.context, pool.peers, rights);
  for (const auto& [address, buffer] : driver.buffers) {
    if (buffer.pool.get() == &pool) open_to(buffer, pool.peers);
  }
}

CUmemAccess_flags pool_access(const Pool& pool, const CUmemLocation& location) {
  const std::uint32_t ordinal = device_in(pool.context->driver, location);
  const bool is_open = ordinal == pool.context->device.ordinal || (pool.peers >> ordinal & 1) != 0;
  return is_open ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

void destroy_pool(Driver& driver, CUmemoryPool pool) {
  Context& context = *driver.pools[pool].context;
  require(pool != context.default_pool, "the default pool can't be destroyed");
  driver.pools.remove(pool);
  if (context.current_pool == pool) context.current_pool = context.default_pool;
}

void set_pool_attribute(Pool& pool, CUmemPool_attribute attribute, const void* value) {
  pool.attributes[attribute] = is_flag(attribute)
                                   ? pointee(static_cast<const unsigned*>(value))
                                   : pointee(static_cast<const std::uint64_t*>(value));
}

void get_pool_attribute(Pool& pool, CUmemPool_attribute attribute, void* value) {
  pool.attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] = pool.used;
  pool.attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT] = pool.used;
  if (is_flag(attribute)) {
    pointee(static_cast<unsigned*>(value)) = pool.attributes[attribute];
  } else {
    pointee(static_cast<std::uint64_t*>(value)) = pool.attributes[attribute];
  }
}

Address allocate_async(Stream& stream, std::size_t bytes, CUmemoryPool pool_handle) {
  const std::shared_ptr<Pool> pool = stream.context.driver.pools.share(pool_handle);
  Context& owner =
      &pool->context->device == &stream.context.device ? stream.context : *pool->context;
  Address address = 0;
  if (bytes == 0) return address;
  if (stream.capture) {
    Node node = allocation_node(owner, bytes, pool->peers);
    address = node.memory->address;
    enqueue(stream, std::move(node));
    return address;
  }
  Buffer& buffer = new_buffer(owner, bytes, Origin::kDevice);
  open_to(buffer, pool->peers);
  address = buffer.allocation->address;
  buffer.pool = pool;
  pool->used += bytes;
  for (const auto peak : {CU_MEMPOOL_ATTR_USED_MEM_HIGH, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH}) {
    pool->attributes[peak] = std::max(pool->attributes[peak], pool->used);
  }
  buffer.claimed =
      enqueue(stream, {CU_GRAPH_NODE_TYPE_MEM_ALLOC, api::command(device::Claim{address})});
  return address;
}

void free_async(Stream& stream, Address address) {
  Driver& driver = stream.context.driver;
  if (address == 0) return;
  if (stream.capture) {
    enqueue(stream, free_node(driver, address));
    return;
  }
  const device::Stream target = uncaptured(stream);
  require_not_freed(driver, address);
  submit(driver, target,
         forget(device_buffer(driver, address)) ? api::command(device::Free{address})
                                                : api::command(device::Claim{address, true}));
}

Node allocation_node(Context& current, const CUmemLocation& location,
                     std::span<const CUmemAccessDesc> rights, std::size_t bytes, Address& address) {
  Context& owner = context_on(current, location);
  Node node = allocation_node(owner, bytes, with_rights(owner, 0, rights));
  address = node.memory->address;
  return node;
}

std::uint64_t graph_memory_attribute(Driver& driver, int ordinal, int attribute) {
  require(attribute >= 0 && attribute <= CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH,
          "there is no such attribute");
  const MemoryUse& use = driver.graph_memory_use[device_at(driver, ordinal).ordinal];
  return is_peak(attribute) ? use.peak : use.bytes;
}

void reset_graph_memory_peak(Driver& driver, int ordinal, int attribute, const void* zero) {
  require(is_peak(attribute) && pointee(static_cast<const std::uint64_t*>(zero)) == 0,
          "only a peak can be set, and only to 0");
  driver.graph_memory_use[device_at(driver, ordinal).ordinal].peak = 0;
}

Node free_node(Driver& driver, Address address) {
  Buffer& buffer = device_buffer(driver, address);
  require(!buffer.graph_memory.expired(), "a graph can only free what a graph allocated");
  buffer.freed_by_program = true;
  return {.type = CU_GRAPH_NODE_TYPE_MEM_FREE,
          .command = api::command(device::Claim{address, true}),
          .memory = buffer.graph_memory.lock()};
}

}  // namespace gridlock::cuda
