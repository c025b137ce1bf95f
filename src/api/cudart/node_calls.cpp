// Reading and changing the parameters of a node, in a graph or in an executable graph.
#include <cuda_runtime_api.h>

#include <bit>

#include "api/cudart/nodes.h"

namespace gridlock::cudart {

extern "C" {

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* parameters) {
  return call(__func__,
              [&] { pointee(parameters) = to_runtime(kernel_parameters(core().vertices[node])); });
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* kernel) {
  return call(__func__, [&] { set_kernel(core().vertices[node], to_driver(pointee(kernel))); });
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* kernel) {
  return call(__func__, [&] { set_kernel(executable(graph, node), to_driver(pointee(kernel))); });
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaLaunchAttributeID id,
                                            const cudaLaunchAttributeValue* value) {
  return call(__func__, [&] {
    set_kernel_option(core().vertices[node], static_cast<CUlaunchAttributeID>(id),
                      std::bit_cast<CUlaunchAttributeValue>(pointee(value)));
  });
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* parameters) {
  return call(__func__,
              [&] { replace_node(core().vertices[node], any_node(pointee(parameters))); });
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                       cudaGraphNodeParams* parameters) {
  return call(__func__,
              [&] { replace_node(executable(graph, node), any_node(pointee(parameters))); });
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t graph, cudaGraphNode_t node, unsigned enabled) {
  return call(__func__, [&] { set_enabled(executable(graph, node), enabled != 0); });
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t graph, cudaGraphNode_t node,
                                    unsigned* enabled) {
  return call(__func__, [&] { pointee(enabled) = executable(graph, node).enabled ? 1 : 0; });
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* graph) {
  return call(__func__, [&] { pointee(graph) = child_graph_of(core().vertices[node]); });
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* result) {
  return call(__func__, [&] {
    pointee(result) = to_runtime(parameters_of<CUDA_MEMCPY3D>(core().vertices[node]));
  });
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, cudaMemsetParams* result) {
  return call(__func__, [&] {
    pointee(result) = to_runtime(parameters_of<CUDA_MEMSET_NODE_PARAMS>(core().vertices[node]));
  });
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* result) {
  return call(__func__, [&] {
    pointee(result) = to_runtime(parameters_of<CUDA_HOST_NODE_PARAMS>(core().vertices[node]));
  });
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* result) {
  return call(__func__,
              [&] { pointee(result) = parameters_of<cudaEvent_t>(core().vertices[node]); });
}

cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* result) {
  return call(__func__,
              [&] { pointee(result) = parameters_of<cudaEvent_t>(core().vertices[node]); });
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node,
                                         const cudaMemcpy3DParms* parameters) {
  return call(__func__,
              [&] { replace_node(core().vertices[node], copy_node(pointee(parameters))); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms* parameters) {
  return call(__func__,
              [&] { replace_node(executable(graph, node), copy_node(pointee(parameters))); });
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from,
                                           std::size_t bytes, cudaMemcpyKind kind) {
  return call(__func__,
              [&] { replace_node(core().vertices[node], copy_1d(to, from, bytes, kind)); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t graph, cudaGraphNode_t node,
                                               void* to, const void* from, std::size_t bytes,
                                               cudaMemcpyKind kind) {
  return call(__func__,
              [&] { replace_node(executable(graph, node), copy_1d(to, from, bytes, kind)); });
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void* symbol,
                                                 const void* from, std::size_t bytes,
                                                 std::size_t offset, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    replace_node(core().vertices[node], copy_to_symbol(symbol, from, bytes, offset, kind));
  });
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t graph, cudaGraphNode_t node,
                                                     const void* symbol, const void* from,
                                                     std::size_t bytes, std::size_t offset,
                                                     cudaMemcpyKind kind) {
  return call(__func__, [&] {
    replace_node(executable(graph, node), copy_to_symbol(symbol, from, bytes, offset, kind));
  });
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void* to,
                                                   const void* symbol, std::size_t bytes,
                                                   std::size_t offset, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    replace_node(core().vertices[node], copy_from_symbol(to, symbol, bytes, offset, kind));
  });
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t graph, cudaGraphNode_t node,
                                                       void* to, const void* symbol,
                                                       std::size_t bytes, std::size_t offset,
                                                       cudaMemcpyKind kind) {
  return call(__func__, [&] {
    replace_node(executable(graph, node), copy_from_symbol(to, symbol, bytes, offset, kind));
  });
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams* parameters) {
  return call(__func__,
              [&] { replace_node(core().vertices[node], memset_node(pointee(parameters))); });
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                             const cudaMemsetParams* parameters) {
  return call(__func__,
              [&] { replace_node(executable(graph, node), memset_node(pointee(parameters))); });
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* parameters) {
  return call(__func__,
              [&] { replace_node(core().vertices[node], host_node(pointee(parameters))); });
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                           const cudaHostNodeParams* parameters) {
  return call(__func__,
              [&] { replace_node(executable(graph, node), host_node(pointee(parameters))); });
}

cudaError_t cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return call(__func__, [&] {
    replace_node(core().vertices[node], event_node(cudaGraphNodeTypeEventRecord, event));
  });
}

cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t graph, cudaGraphNode_t node,
                                                 cudaEvent_t event) {
  return call(__func__, [&] {
    replace_node(executable(graph, node), event_node(cudaGraphNodeTypeEventRecord, event));
  });
}

cudaError_t cudaGraphEventWaitNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return call(__func__, [&] {
    replace_node(core().vertices[node], event_node(cudaGraphNodeTypeWaitEvent, event));
  });
}

cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t graph, cudaGraphNode_t node,
                                               cudaEvent_t event) {
  return call(__func__, [&] {
    replace_node(executable(graph, node), event_node(cudaGraphNodeTypeWaitEvent, event));
  });
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                                 cudaGraph_t child) {
  return call(__func__,
              [&] { replace_node(executable(graph, node), child_node(core().graphs[child])); });
}

}  // extern "C"
}  // namespace gridlock::cudart
