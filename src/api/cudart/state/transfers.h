// Checks copies and memsets as CUDA does, and decides how long the host waits for them.
#pragma once

#include <driver_types.h>

#include <optional>

#include "api/cudart/state/graph.h"

namespace gridlock::cudart {

// Fails the call unless all of the box lies in one allocation.
void require_allocated(const device::Place& place, const device::Extent& extent);

cudaMemcpy3DParms copy_2d(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                          std::size_t width, std::size_t height, cudaMemcpyKind kind);
cudaMemcpy3DParms copy_1d(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind);
cudaMemcpy3DParms copy_to_symbol(const void* symbol, const void* from, std::size_t bytes,
                                 std::size_t offset, cudaMemcpyKind kind);
cudaMemcpy3DParms copy_from_symbol(void* to, const void* symbol, std::size_t bytes,
                                   std::size_t offset, cudaMemcpyKind kind);

Node copy_node(const cudaMemcpy3DParms& parameters);
Node memset_node(const cudaMemsetParams& parameters);
Node memset_node(const cudaPitchedPtr& to, int value, const cudaExtent& extent);

// A call with no stream, such as cudaMemcpy.
void transfer(Node node);
// A call with one, such as cudaMemcpyAsync.
void transfer_async(Node node, cudaStream_t stream);

}  // namespace gridlock::cudart
