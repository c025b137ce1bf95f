// Allocating and freeing, at once or in a stream's order.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

#include "api/cuda/graph.h"

namespace gridlock::cuda {

// A pool keeps nothing that was freed, so all that it does is count.
struct Pool {
  Context* context = nullptr;
  std::uint64_t used = 0;
  std::uint32_t peers = 0;  // a bit for each other device that it is open to
  std::map<CUmemPool_attribute, std::uint64_t> attributes{
      {CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES, 1},
      {CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC, 1},
      {CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, 1}};
};

// 0 for 0 bytes.
Address allocate(Context& context, std::size_t bytes, Origin origin, unsigned flags = 0);
Address allocate_managed(Context& context, std::size_t bytes, unsigned flags);
device::Place allocate_rows(Context& context, const device::Extent& extent);
void register_host_memory(Context& context, void* start, std::size_t bytes, unsigned flags);

// These wait for the memory's context first, as CUDA does, unless it is from a pool. The first two
// accept 0.
void free_device_memory(Driver& driver, Address address);
void free_host_memory(Driver& driver, Address address);
void unregister_host_memory(Driver& driver, Address address);
void free_buffers(Context& context);

// The buffer that starts here, or null.
Buffer* find_buffer(Driver& driver, Address address);
// The managed or pinned allocation that holds this byte.
const memory::Allocation& host_visible_at(const Driver& driver, Address address);
unsigned host_flags(Driver& driver, Address address);
void write_memory_info(const Context& context, std::size_t* free, std::size_t* total);

// Managed memory lies in one place, so a prefetch or an advice only has its arguments checked.
void require_managed(const Driver& driver, Address address, std::size_t bytes);

// The ordinal. Throws Unsupported for a place on the host.
std::uint32_t device_in(const Driver& driver, const CUmemLocation& location);
// An array that the program passed.
std::span<const CUmemAccessDesc> rights_at(const CUmemAccessDesc* rights, std::size_t count);

CUmemoryPool create_pool(Context& context);
CUmemoryPool create_pool(Context& current, const CUmemPoolProps& properties);
void set_pool_access(Driver& driver, CUmemoryPool pool, std::span<const CUmemAccessDesc> rights);
CUmemAccess_flags pool_access(const Pool& pool, const CUmemLocation& location);
void destroy_pool(Driver& driver, CUmemoryPool pool);
// The value is an int or 64 bits wide, by the attribute.
void set_pool_attribute(Pool& pool, CUmemPool_attribute attribute, const void* value);
void get_pool_attribute(Pool& pool, CUmemPool_attribute attribute, void* value);

Address allocate_async(Stream& stream, std::size_t bytes, CUmemoryPool pool);
void free_async(Stream& stream, Address address);
Node allocation_node(Context& current, const CUmemLocation& location,
                     std::span<const CUmemAccessDesc> rights, std::size_t bytes, Address& address);
// For the parameters of either API, in each version. Sets their `dptr`.
template <class Parameters>
Node allocation_node(Context& current, Parameters& given) {
  Address address = 0;
  Node node = allocation_node(
      current, std::bit_cast<CUmemLocation>(given.poolProps.location),
      rights_at(reinterpret_cast<const CUmemAccessDesc*>(given.accessDescs), given.accessDescCount),
      given.bytesize, address);
  given.dptr = std::bit_cast<decltype(given.dptr)>(address);
  return node;
}
Node free_node(Driver& driver, Address address);
// Graphs reserve no more than they use.
std::uint64_t graph_memory_attribute(Driver& driver, int ordinal, int attribute);
void reset_graph_memory_peak(Driver& driver, int ordinal, int attribute, const void* zero);

}  // namespace gridlock::cuda
