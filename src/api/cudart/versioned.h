// The calls whose signature changed in CUDA 13, in their newest form. changed_calls.cpp and
// cuda12_calls.cpp export them under each version's names.
#pragma once

#include <driver_types.h>

#include <cstddef>

#include "api/cudart/call.h"

namespace gridlock::cudart {

cudaError_t device_properties(void* properties, int ordinal);
cudaError_t prefetch(const void* pointer, std::size_t bytes, cudaStream_t stream);
cudaError_t advise(const void* pointer, std::size_t bytes);

cudaError_t capture_info(cudaStream_t stream, cudaStreamCaptureStatus* status,
                         unsigned long long* id, cudaGraph_t* graph, const cudaGraphNode_t** nodes,
                         const cudaGraphEdgeData** edges, std::size_t* count);
cudaError_t update_capture(cudaStream_t stream, cudaGraphNode_t* nodes, const cudaGraphEdgeData*,
                           std::size_t count, unsigned flags);
cudaError_t graph_edges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                        cudaGraphEdgeData* edges, std::size_t* count);
cudaError_t node_dependencies(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                              cudaGraphEdgeData* edges, std::size_t* count);
cudaError_t node_dependents(cudaGraphNode_t node, cudaGraphNode_t* nodes, cudaGraphEdgeData* edges,
                            std::size_t* count);
cudaError_t add_edges(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                      const cudaGraphEdgeData*, std::size_t count);
cudaError_t remove_edges(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                         const cudaGraphEdgeData*, std::size_t count);
cudaError_t add_any_node(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                         const cudaGraphEdgeData*, std::size_t count,
                         cudaGraphNodeParams* parameters);

}  // namespace gridlock::cudart
