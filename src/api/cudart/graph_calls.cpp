// Whole graphs: making, copying, updating and launching them.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <unordered_map>

#include "api/cudart/per_thread.h"
#include "api/cudart/state/properties.h"
#include "api/cudart/state/streams.h"

namespace gridlock::cudart {
namespace {

void instantiate(cudaGraphExec_t* result, cudaGraph_t graph, unsigned long long flags) {
  if ((flags & cudaGraphInstantiateFlagDeviceLaunch) != 0) {
    throw Unsupported("launching a graph from the device is not supported");
  }
  cudaGraphExec_t& handle = pointee(result);
  graphs()[graph].in_order();
  handle = executable_graphs().add(graphs()[graph].clone());
  executable_graphs()[handle].flags = flags;
}

// Nodes are paired in the order in which they were added.
cudaGraphExecUpdateResultInfo compare(const Graph& current, const Graph& wanted) {
  if (current.nodes.size() != wanted.nodes.size()) {
    return {cudaGraphExecUpdateErrorTopologyChanged, nullptr, nullptr};
  }
  std::unordered_map<cudaGraphNode_t, cudaGraphNode_t> twin;
  for (std::size_t i = 0; i < wanted.nodes.size(); ++i) twin[wanted.nodes[i]] = current.nodes[i];
  for (cudaGraphNode_t node : wanted.nodes) {
    const Vertex &after = vertices()[node], &before = vertices()[twin[node]];
    if (!std::equal(after.dependencies.begin(), after.dependencies.end(),
                    before.dependencies.begin(), before.dependencies.end(),
                    [&](cudaGraphNode_t a, cudaGraphNode_t b) { return twin[a] == b; })) {
      return {cudaGraphExecUpdateErrorTopologyChanged, node, nullptr};
    }
    if (after.node.type != before.node.type) {
      return {cudaGraphExecUpdateErrorNodeTypeChanged, node, nullptr};
    }
  }
  return {cudaGraphExecUpdateSuccess, nullptr, nullptr};
}

}  // namespace

extern "C" {

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags) {
  return call(__func__, [&] {
    require(flags == 0, "the flags must be 0");
    pointee(graph) = graphs().add();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call(__func__, [&] { graphs().remove(graph); });
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  return call(__func__, [&] { pointee(clone) = graphs().add(graphs()[graph].clone()); });
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* found, cudaGraphNode_t original,
                                     cudaGraph_t clone) {
  return call(__func__, [&] { pointee(found) = graphs()[clone].clone_of(original).handle; });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return call(__func__, [&] { pointee(type) = vertices()[node].node.type; });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, std::size_t* count) {
  return call(__func__, [&] { write_nodes(graphs()[graph].nodes, nodes, count); });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, std::size_t* count) {
  return call(__func__, [&] {
    std::vector<cudaGraphNode_t> roots = graphs()[graph].nodes;
    std::erase_if(roots,
                  [](cudaGraphNode_t node) { return !vertices()[node].dependencies.empty(); });
    write_nodes(roots, nodes, count);
  });
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
  return call(__func__, [&] {
    Graph& graph = *vertices()[node].graph;
    std::erase(graph.nodes, node);
    for (cudaGraphNode_t other : graph.nodes) std::erase(vertices()[other].dependencies, node);
    vertices().remove(node);
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* result, cudaGraph_t graph,
                                 unsigned long long flags) {
  return call(__func__, [&] { instantiate(result, graph, flags); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* result, cudaGraph_t graph,
                                          unsigned long long flags) {
  return call(__func__, [&] { instantiate(result, graph, flags); });
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t* result, cudaGraph_t graph,
                                           cudaGraphInstantiateParams* parameters) {
  return call(__func__, [&] {
    pointee(parameters).errNode_out = nullptr;
    parameters->result_out = cudaGraphInstantiateError;
    instantiate(result, graph, parameters->flags);
    parameters->result_out = cudaGraphInstantiateSuccess;
  });
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t graph, unsigned long long* flags) {
  return call(__func__, [&] { pointee(flags) = executable_graphs()[graph].flags; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
  return call(__func__, [&] { executable_graphs().remove(graph); });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t handle, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* info) {
  cudaGraphExecUpdateResultInfo outcome{cudaGraphExecUpdateError, nullptr, nullptr};
  const cudaError_t error = call(__func__, [&] {
    const Graph& current = executable_graphs()[handle];
    outcome = compare(current, graphs()[graph]);
    // Programs look at `info` instead of the result, so this must not become a warning.
    if (outcome.result != cudaGraphExecUpdateSuccess) fail(cudaErrorGraphExecUpdateFailure, {});
    const std::shared_ptr<Graph> wanted = graphs()[graph].clone();
    for (std::size_t i = 0; i < current.nodes.size(); ++i) {
      replace_node(vertices()[current.nodes[i]], vertices()[wanted->nodes[i]].node);
    }
  });
  store_if_wanted(info, outcome);
  return error;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graph, cudaStream_t stream) {
  return call(__func__, [&] {
    executable_graphs().share(graph);
    uncaptured_stream(stream);
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  return call(__func__,
              [&] { launch_graph(executable_graphs()[graph], uncaptured_stream(stream)); });
}

// Graphs keep no memory that was freed.
cudaError_t cudaDeviceGraphMemTrim(int ordinal) {
  return call(__func__, [&] { require_device(ordinal); });
}

}  // extern "C"

GRIDLOCK_PER_THREAD(cudaGraphInstantiateWithParams, _ptsz);
GRIDLOCK_PER_THREAD(cudaGraphUpload, _ptsz);
GRIDLOCK_PER_THREAD(cudaGraphLaunch, _ptsz);

}  // namespace gridlock::cudart
