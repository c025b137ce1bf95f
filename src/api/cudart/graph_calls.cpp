// Whole graphs: making, copying, updating and launching them.
#include <cuda_runtime_api.h>

#include "api/cuda/conditions.h"
#include "api/cuda/graph_launch.h"
#include "api/cuda/memory.h"
#include "api/cuda/streams.h"
#include "api/cudart/call.h"

namespace gridlock::cudart {
namespace {

void instantiate_into(cudaGraphExec_t* result, cudaGraph_t graph, unsigned long long flags) {
  cudaGraphExec_t& handle = pointee(result);
  handle = instantiate(core().graphs[graph], flags);
}

}  // namespace

extern "C" {

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags) {
  return call(__func__, [&] {
    require(flags == 0, "the flags must be 0");
    pointee(graph) = create_graph(context());
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call(__func__, [&] { core().graphs.remove(graph); });
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  return call(__func__, [&] { pointee(clone) = add_graph(core().graphs[graph].clone()); });
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* found, cudaGraphNode_t original,
                                     cudaGraph_t clone) {
  return call(__func__, [&] { pointee(found) = core().graphs[clone].clone_of(original).handle; });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return call(__func__, [&] {
    pointee(type) = static_cast<cudaGraphNodeType>(core().vertices[node].node.type);
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, std::size_t* count) {
  return call(__func__, [&] { write_nodes(core().graphs[graph].nodes, nodes, count); });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, std::size_t* count) {
  return call(__func__, [&] { write_nodes(roots(core().graphs[graph]), nodes, count); });
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
  return call(__func__, [&] { remove_node(core(), node); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* result, cudaGraph_t graph,
                                 unsigned long long flags) {
  return call(__func__, [&] { instantiate_into(result, graph, flags); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* result, cudaGraph_t graph,
                                          unsigned long long flags) {
  return call(__func__, [&] { instantiate_into(result, graph, flags); });
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t* result, cudaGraph_t graph,
                                           cudaGraphInstantiateParams* parameters) {
  return call(__func__, [&] {
    pointee(parameters).errNode_out = nullptr;
    parameters->result_out = cudaGraphInstantiateError;
    instantiate_into(result, graph, parameters->flags);
    parameters->result_out = cudaGraphInstantiateSuccess;
  });
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t graph, unsigned long long* flags) {
  return call(__func__, [&] { pointee(flags) = core().executable_graphs[graph].flags; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
  return call(__func__, [&] { core().executable_graphs.remove(graph); });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t handle, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* info) {
  cudaGraphExecUpdateResultInfo outcome{cudaGraphExecUpdateError, nullptr, nullptr};
  const cudaError_t error = call(__func__, [&] {
    const CUgraphExecUpdateResultInfo result =
        update(core().executable_graphs[handle], core().graphs[graph]);
    outcome = {static_cast<cudaGraphExecUpdateResult>(result.result), result.errorNode,
               result.errorFromNode};
    // Programs look at `info` instead of the result, so this must not become a warning.
    if (outcome.result != cudaGraphExecUpdateSuccess) fail(cudaErrorGraphExecUpdateFailure, {});
  });
  store_if_wanted(info, outcome);
  return error;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graph, cudaStream_t stream) {
  return call(__func__, [&] {
    core().executable_graphs.share(graph);
    uncaptured(stream_of(stream));
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  return call(__func__, [&] { as_graph_launch([&] { launch_graph(graph, stream_of(stream)); }); });
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* result, cudaGraph_t graph,
                                             unsigned initial, unsigned flags) {
  return call(__func__,
              [&] { pointee(result) = create_condition(core().graphs[graph], initial, flags); });
}

cudaError_t cudaDeviceGetGraphMemAttribute(int ordinal, cudaGraphMemAttributeType attribute,
                                           void* value) {
  return call(__func__, [&] {
    pointee(static_cast<std::uint64_t*>(value)) =
        graph_memory_attribute(core(), ordinal, attribute);
  });
}

cudaError_t cudaDeviceSetGraphMemAttribute(int ordinal, cudaGraphMemAttributeType attribute,
                                           void* value) {
  return call(__func__, [&] { reset_graph_memory_peak(core(), ordinal, attribute, value); });
}

// Graphs keep no memory that was freed.
cudaError_t cudaDeviceGraphMemTrim(int ordinal) {
  return call(__func__, [&] { require_device(ordinal); });
}

}  // extern "C"

}  // namespace gridlock::cudart
