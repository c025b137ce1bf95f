#include "api/cudart/state/allocations.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/cudart/state/streams.h"

namespace gridlock::cudart {
namespace {

using memory::Allocation;

std::map<Address, Block>& blocks() {
  static auto& blocks = *new std::map<Address, Block>;
  return blocks;
}

Allocation::Kind kind_for(Origin origin) {
  if (origin == Origin::kDevice) return Allocation::Kind::kDevice;
  return origin == Origin::kManaged ? Allocation::Kind::kManaged : Allocation::Kind::kPinned;
}

// False if a graph still holds it.
bool forget(Block& block) {
  block.freed_by_program = true;
  if (!block.graph_memory.expired()) return false;
  if (block.pool) block.pool->used -= block.allocation->size;
  blocks().erase(block.allocation->address);
  return true;
}

void release(Block& block) {
  Allocation& allocation = *block.allocation;
  if (forget(block)) device().release(allocation, current_line());
}

Block& device_block(const void* pointer) {
  Block* const block = find_block(pointer);
  require(block != nullptr && block->origin == Origin::kDevice,
          "the pointer is not the start of a live allocation on the device");
  return *block;
}

}  // namespace

struct GraphMemory {
  ~GraphMemory() {
    Block* const block = find_block(pointer);
    if (block != nullptr && block->freed_by_program) release(*block);
  }
  void* pointer = nullptr;
};

Handles<cudaMemPool_t, Pool>& pools() {
  static auto& pools = *new Handles<cudaMemPool_t, Pool>("memory pool", cudaErrorInvalidValue);
  return pools;
}

cudaMemPool_t default_pool() {
  static cudaMemPool_t pool = pools().add();
  return pool;
}

cudaMemPool_t& current_pool() {
  static cudaMemPool_t pool = default_pool();
  return pool;
}

void* allocate(std::size_t bytes, Origin origin, unsigned flags) {
  if (bytes == 0) return nullptr;
  Allocation* const allocation = device().allocate(bytes, kind_for(origin), current_line());
  if (allocation == nullptr) {
    fail(cudaErrorMemoryAllocation,
         fmt::format("{} more bytes don't fit in {} GiB", bytes, device::kMemoryBytes >> 30));
  }
  blocks()[allocation->address] = {allocation, origin, flags};
  return pointer_to(allocation->address);
}

void register_host_memory(void* start, std::size_t bytes, unsigned flags) {
  require(start != nullptr && bytes != 0 && address_of(start) + bytes > bytes &&
              !device().is_device_address(address_of(start)),
          "the range is empty, or is not the host's own memory");
  Allocation* const allocation = device().pin(start, bytes, current_line());
  if (allocation == nullptr) {
    fail(cudaErrorHostMemoryAlreadyRegistered, "some of the range is registered already");
  }
  blocks()[allocation->address] = {allocation, Origin::kRegistered, flags};
}

Block* find_block(const void* pointer) {
  const auto found = blocks().find(address_of(pointer));
  return found == blocks().end() ? nullptr : &found->second;
}

void free_block(Block& block) {
  const void* const pointer = pointer_to(block.allocation->address);
  synchronize_device();
  // Another thread may have freed it meanwhile.
  Block* const still_there = find_block(pointer);
  require(still_there != nullptr, "the memory was freed twice");
  release(*still_there);
}

void free_all_blocks() {
  for (const auto& [address, block] : std::exchange(blocks(), {})) {
    if (block.pool) block.pool->used = 0;
    device().release(*block.allocation, current_line());
  }
}

void* allocate_async(std::size_t bytes, cudaMemPool_t pool_handle, cudaStream_t stream) {
  const std::shared_ptr<Pool> pool = pools().share(pool_handle);
  const bool is_captured = stream_state(stream)->capture != nullptr;
  void* pointer = nullptr;
  if (bytes == 0) return pointer;
  if (is_captured) {
    enqueue(stream, allocation_node(bytes, pointer));
    return pointer;
  }
  pointer = allocate(bytes, Origin::kDevice);
  find_block(pointer)->pool = pool;
  pool->used += bytes;
  for (const cudaMemPoolAttr peak : {cudaMemPoolAttrUsedMemHigh, cudaMemPoolAttrReservedMemHigh}) {
    pool->attributes[peak] = std::max(pool->attributes[peak], pool->used);
  }
  enqueue(stream, {cudaGraphNodeTypeMemAlloc, command(device::Claim{address_of(pointer)})});
  return pointer;
}

void free_async(void* pointer, cudaStream_t stream) {
  if (pointer == nullptr) return;
  if (stream_state(stream)->capture) return enqueue(stream, free_node(pointer));
  const device::Stream target = uncaptured_stream(stream);
  const Address address = address_of(pointer);
  device().submit(target, forget(device_block(pointer)) ? command(device::Free{address})
                                                        : command(device::Claim{address}));
}

Node allocation_node(std::size_t bytes, void*& pointer) {
  require(bytes != 0, "the size is 0");
  const auto memory = std::make_shared<GraphMemory>();
  memory->pointer = pointer = allocate(bytes, Origin::kDevice);
  find_block(pointer)->graph_memory = memory;
  return {.type = cudaGraphNodeTypeMemAlloc,
          .command = command(device::Claim{address_of(pointer)}),
          .memory = memory};
}

Node free_node(void* pointer) {
  Block& block = device_block(pointer);
  require(!block.graph_memory.expired(), "a graph can only free what a graph allocated");
  block.freed_by_program = true;
  return {.type = cudaGraphNodeTypeMemFree,
          .command = command(device::Claim{address_of(pointer)}),
          .memory = block.graph_memory.lock()};
}

}  // namespace gridlock::cudart
