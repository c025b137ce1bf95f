// Allocating and freeing, at once or in a stream's order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "api/cuda/graph.h"

namespace gridlock::cuda {

// A pool keeps nothing that was freed, so all that it does is count.
struct Pool {
  Context* context = nullptr;
  std::uint64_t used = 0;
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

CUmemoryPool create_pool(Context& context);
void destroy_pool(Driver& driver, CUmemoryPool pool);
// The value is an int or 64 bits wide, by the attribute.
void set_pool_attribute(Pool& pool, CUmemPool_attribute attribute, const void* value);
void get_pool_attribute(Pool& pool, CUmemPool_attribute attribute, void* value);

Address allocate_async(Stream& stream, std::size_t bytes, CUmemoryPool pool);
void free_async(Stream& stream, Address address);
Node allocation_node(Context& context, std::size_t bytes, Address& address);
Node free_node(Driver& driver, Address address);

}  // namespace gridlock::cuda
