// Checks copies and memsets as CUDA does, and decides how long the host waits for them.
#pragma once

#include <cstddef>

#include "api/cuda/graph.h"

namespace gridlock::cuda {

// Fails the call unless all of the box lies in one allocation.
void require_allocated(const Driver& driver, const device::Place& place,
                       const device::Extent& extent);

// One end of a copy. Memory that is said to be the device's must be an allocation; otherwise the
// address tells what it is.
struct CopyEnd {
  Address address = 0;
  CUmemorytype type = CU_MEMORYTYPE_UNIFIED;
  std::size_t pitch = 0;
  CUarray array = nullptr;
};

CUDA_MEMCPY3D copy_of(const CopyEnd& to, const CopyEnd& from, std::size_t width,
                      std::size_t height = 1);
CopyEnd target_of(const CUDA_MEMCPY3D& copy);
CopyEnd source_of(const CUDA_MEMCPY3D& copy);

Node copy_node(const Driver& driver, const CUDA_MEMCPY3D& copy);
Node memset_node(const Driver& driver, const CUDA_MEMSET_NODE_PARAMS& parameters,
                 std::size_t slices = 1, std::size_t slice_pitch = 0);

// For a call that takes no stream, and so uses a default one.
void transfer(Stream& stream, Node node);
// Likewise, but it is in order with all work of the current context and of two others.
void transfer_between(Stream& stream, Node node, const Context& to, const Context& from);
// For a call that takes one.
void transfer_async(Stream& stream, Node node);

}  // namespace gridlock::cuda
