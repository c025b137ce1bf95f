// Adding a node to a graph.
#include <cuda_runtime_api.h>

#include "api/cuda/memory.h"
#include "api/cudart/nodes.h"

namespace gridlock::cudart {

extern "C" {

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, std::size_t count,
                                   const cudaMemcpy3DParms* parameters) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, copy_node(pointee(parameters)));
  });
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* after, std::size_t count, void* to,
                                     const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, copy_1d(to, from, bytes, kind));
  });
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                           const cudaGraphNode_t* after, std::size_t count,
                                           const void* symbol, const void* from, std::size_t bytes,
                                           std::size_t offset, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count},
             copy_to_symbol(symbol, from, bytes, offset, kind));
  });
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                             const cudaGraphNode_t* after, std::size_t count,
                                             void* to, const void* symbol, std::size_t bytes,
                                             std::size_t offset, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count},
             copy_from_symbol(to, symbol, bytes, offset, kind));
  });
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, std::size_t count,
                                   const cudaMemsetParams* parameters) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, memset_node(pointee(parameters)));
  });
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                 const cudaGraphNode_t* after, std::size_t count,
                                 const cudaHostNodeParams* parameters) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, host_node(pointee(parameters)));
  });
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                        const cudaGraphNode_t* after, std::size_t count,
                                        cudaEvent_t event) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, event_node(cudaGraphNodeTypeEventRecord, event));
  });
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                      const cudaGraphNode_t* after, std::size_t count,
                                      cudaEvent_t event) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, event_node(cudaGraphNodeTypeWaitEvent, event));
  });
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                       const cudaGraphNode_t* after, std::size_t count,
                                       cudaGraph_t child) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, child_node(core().graphs[child]));
  });
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, std::size_t count,
                                   const cudaKernelNodeParams* parameters) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, kernel_node(pointee(parameters)));
  });
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                  const cudaGraphNode_t* after, std::size_t count) {
  return call(__func__, [&] { add_node(core(), {node, graph, after, count}, {}); });
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* after, std::size_t count,
                                     cudaMemAllocNodeParams* parameters) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, allocation_node(context(), pointee(parameters)));
  });
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                    const cudaGraphNode_t* after, std::size_t count,
                                    void* pointer) {
  return call(__func__, [&] { add_node(core(), {node, graph, after, count}, free_node(pointer)); });
}

}  // extern "C"
}  // namespace gridlock::cudart
