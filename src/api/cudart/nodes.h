// The runtime's descriptions of work, to the core's and back.
#pragma once

#include <cstddef>

#include "api/cuda/launches.h"
#include "api/cuda/transfers.h"
#include "api/cudart/call.h"

namespace gridlock::cudart {

CUDA_KERNEL_NODE_PARAMS to_driver(const cudaKernelNodeParams& kernel);
cudaKernelNodeParams to_runtime(const CUDA_KERNEL_NODE_PARAMS& kernel);
cudaMemcpy3DParms to_runtime(const CUDA_MEMCPY3D& copy);
cudaMemsetParams to_runtime(const CUDA_MEMSET_NODE_PARAMS& memset);
cudaHostNodeParams to_runtime(const CUDA_HOST_NODE_PARAMS& host);

void set_option(LaunchOptions& options, cudaLaunchAttributeID id,
                const cudaLaunchAttributeValue& value);

// Fails the call if there is no such kind, or it puts on the host an end that can't be there.
void require_direction(cudaMemcpyKind kind, bool is_to_device, bool is_from_device);
Node copy_node(const cudaMemcpy3DParms& parameters);
Node copy_2d(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
             std::size_t width, std::size_t height, cudaMemcpyKind kind);
Node copy_1d(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind);
Node copy_to_symbol(const void* symbol, const void* from, std::size_t bytes, std::size_t offset,
                    cudaMemcpyKind kind);
Node copy_from_symbol(void* to, const void* symbol, std::size_t bytes, std::size_t offset,
                      cudaMemcpyKind kind);

Node memset_node(const cudaMemsetParams& parameters);
Node memset_node(const cudaPitchedPtr& to, int value, const cudaExtent& extent);
Node kernel_node(const cudaKernelNodeParams& parameters);
Node host_node(const cudaHostNodeParams& parameters);
Node event_node(cudaGraphNodeType type, cudaEvent_t event);
Node free_node(const void* pointer);
Node any_node(cudaGraphNodeParams& any);

}  // namespace gridlock::cudart
