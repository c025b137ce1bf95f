// The allocations that the program made through CUDA, and how each must be freed.
#pragma once

#include <driver_types.h>

#include <cstdint>
#include <map>
#include <memory>

#include "api/cudart/state/graph.h"

namespace gridlock::cudart {

struct Pool {
  std::uint64_t used = 0;
  std::map<cudaMemPoolAttr, std::uint64_t> attributes{
      {cudaMemPoolReuseFollowEventDependencies, 1},
      {cudaMemPoolReuseAllowOpportunistic, 1},
      {cudaMemPoolReuseAllowInternalDependencies, 1}};
};

enum class Origin : std::uint8_t { kDevice, kManaged, kHost, kRegistered };

struct Block {
  memory::Allocation* allocation = nullptr;
  Origin origin = Origin::kDevice;
  unsigned flags = 0;
  std::shared_ptr<Pool> pool{};
  // A graph's allocation keeps its address and memory from launch to launch.
  std::weak_ptr<GraphMemory> graph_memory{};
  bool freed_by_program = false;  // and only a graph holds it
};

Handles<cudaMemPool_t, Pool>& pools();
cudaMemPool_t default_pool();
cudaMemPool_t& current_pool();

// Null for 0 bytes.
void* allocate(std::size_t bytes, Origin origin, unsigned flags = 0);
void register_host_memory(void* start, std::size_t bytes, unsigned flags);
// The block that starts here, or null.
Block* find_block(const void* pointer);
// Waits for the device first, as CUDA does.
void free_block(Block& block);
void free_all_blocks();

void* allocate_async(std::size_t bytes, cudaMemPool_t pool, cudaStream_t stream);
void free_async(void* pointer, cudaStream_t stream);
Node allocation_node(std::size_t bytes, void*& pointer);
Node free_node(void* pointer);

}  // namespace gridlock::cudart
