#include "api/cudart/versioned.h"

#include <algorithm>

#include "api/cuda/streams.h"
#include "api/cudart/nodes.h"
#include "api/cudart/properties.h"

namespace gridlock::cudart {
namespace {

void require_managed(const void* pointer, std::size_t bytes) {
  require_allocated(core(), {address_of(pointer)}, {bytes});
  require(core().platform.find(address_of(pointer))->kind == memory::Allocation::Kind::kManaged,
          "the memory is not managed");
}

void write_edges(const std::vector<cudaGraphNode_t>& ends, cudaGraphNode_t* nodes,
                 cudaGraphEdgeData* edges, std::size_t* count) {
  write_nodes(ends, nodes, count);
  if (nodes != nullptr && edges != nullptr) std::fill_n(edges, *count, cudaGraphEdgeData{});
}

void for_edges(cudaGraph_t handle, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
               std::size_t count, void (*change)(const Graph&, CUgraphNode, CUgraphNode)) {
  const Graph& graph = core().graphs[handle];
  for (std::size_t i = 0; i < count; ++i) {
    change(graph, nodes_at(from, count)[i], nodes_at(to, count)[i]);
  }
}

}  // namespace

cudaError_t device_properties(void* properties, int ordinal) {
  return query("cudaGetDeviceProperties", [&] {
    write_properties(device_at(core(), ordinal), &pointee(static_cast<char*>(properties)),
                     runtime_version() / 1000);
  });
}

// Managed memory lies in one place, so these two only check their arguments.
cudaError_t prefetch(const void* pointer, std::size_t bytes, cudaStream_t stream) {
  return call("cudaMemPrefetchAsync", [&] {
    require_managed(pointer, bytes);
    stream_of(stream);
  });
}

cudaError_t advise(const void* pointer, std::size_t bytes) {
  return call("cudaMemAdvise", [&] { require_managed(pointer, bytes); });
}

cudaError_t capture_info(cudaStream_t stream, cudaStreamCaptureStatus* status,
                         unsigned long long* id, cudaGraph_t* graph, const cudaGraphNode_t** nodes,
                         const cudaGraphEdgeData** edges, std::size_t* count) {
  return call("cudaStreamGetCaptureInfo", [&] {
    Stream& state = stream_of(stream);
    pointee(status) = static_cast<cudaStreamCaptureStatus>(state.capture_status());
    if (!state.capture) return;
    store_if_wanted<unsigned long long>(id, address_of(state.capture->graph));
    store_if_wanted(graph, state.capture->graph);
    store_if_wanted<const cudaGraphNode_t*>(nodes, state.frontier.data());
    state.frontier_edges.resize(state.frontier.size());
    store_if_wanted(edges, reinterpret_cast<const cudaGraphEdgeData*>(state.frontier_edges.data()));
    store_if_wanted(count, state.frontier.size());
  });
}

cudaError_t update_capture(cudaStream_t stream, cudaGraphNode_t* nodes, const cudaGraphEdgeData*,
                           std::size_t count, unsigned flags) {
  return call("cudaStreamUpdateCaptureDependencies", [&] {
    Stream& state = stream_of(stream);
    if (!state.capture) fail(cudaErrorIllegalState, "the stream is not being captured");
    const auto given = nodes_at(nodes, count);
    std::set<cudaGraphNode_t> frontier(given.begin(), given.end());
    if (flags != cudaStreamSetCaptureDependencies) {
      frontier.insert(state.frontier.begin(), state.frontier.end());
    }
    state.frontier.assign(frontier.begin(), frontier.end());
  });
}

cudaError_t graph_edges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                        cudaGraphEdgeData* edges, std::size_t* count) {
  return call("cudaGraphGetEdges", [&] {
    std::vector<cudaGraphNode_t> sources, targets;
    for (cudaGraphNode_t node : core().graphs[graph].nodes) {
      const auto& dependencies = core().vertices[node].dependencies;
      sources.insert(sources.end(), dependencies.begin(), dependencies.end());
      targets.resize(sources.size(), node);
    }
    std::size_t room = pointee(count);
    write_nodes(sources, from, &room);
    write_edges(targets, to, edges, count);
  });
}

cudaError_t node_dependencies(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                              cudaGraphEdgeData* edges, std::size_t* count) {
  return call("cudaGraphNodeGetDependencies",
              [&] { write_edges(core().vertices[node].dependencies, nodes, edges, count); });
}

cudaError_t node_dependents(cudaGraphNode_t node, cudaGraphNode_t* nodes, cudaGraphEdgeData* edges,
                            std::size_t* count) {
  return call("cudaGraphNodeGetDependentNodes",
              [&] { write_edges(dependents(core().vertices[node]), nodes, edges, count); });
}

cudaError_t add_edges(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                      const cudaGraphEdgeData*, std::size_t count) {
  return call("cudaGraphAddDependencies", [&] { for_edges(graph, from, to, count, add_edge); });
}

cudaError_t remove_edges(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                         const cudaGraphEdgeData*, std::size_t count) {
  return call("cudaGraphRemoveDependencies",
              [&] { for_edges(graph, from, to, count, remove_edge); });
}

cudaError_t add_any_node(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                         const cudaGraphEdgeData*, std::size_t count,
                         cudaGraphNodeParams* parameters) {
  return call("cudaGraphAddNode", [&] {
    cudaGraphNode_t& result = pointee(node);
    result = add_node(core().graphs[graph], nodes_at(after, count), any_node(pointee(parameters)));
  });
}

}  // namespace gridlock::cudart
