#include "api/cudart/versioned.h"

#include "api/cuda/memory.h"
#include "api/cuda/streams.h"
#include "api/cudart/nodes.h"
#include "api/cudart/properties.h"

namespace gridlock::cudart {
namespace {

CUgraphEdgeData* in_driver(cudaGraphEdgeData* edges) {
  return reinterpret_cast<CUgraphEdgeData*>(edges);
}

}  // namespace

cudaError_t device_properties(void* properties, int ordinal) {
  return query("cudaGetDeviceProperties", [&] {
    write_properties(device_at(core(), ordinal), &pointee(static_cast<char*>(properties)),
                     runtime_version() / 1000);
  });
}

cudaError_t prefetch(const void* pointer, std::size_t bytes, cudaStream_t stream) {
  return call("cudaMemPrefetchAsync", [&] {
    require_managed(core(), address_of(pointer), bytes);
    stream_of(stream);
  });
}

cudaError_t advise(const void* pointer, std::size_t bytes) {
  return call("cudaMemAdvise", [&] { require_managed(core(), address_of(pointer), bytes); });
}

cudaError_t capture_info(cudaStream_t stream, cudaStreamCaptureStatus* status,
                         unsigned long long* id, cudaGraph_t* graph, const cudaGraphNode_t** nodes,
                         const cudaGraphEdgeData** edges, std::size_t* count) {
  return call("cudaStreamGetCaptureInfo", [&] {
    Stream& state = stream_of(stream);
    pointee(status) = static_cast<cudaStreamCaptureStatus>(state.capture_status());
    write_capture_info(state, reinterpret_cast<std::uint64_t*>(id), graph, nodes,
                       reinterpret_cast<const CUgraphEdgeData**>(edges), count);
  });
}

cudaError_t update_capture(cudaStream_t stream, cudaGraphNode_t* nodes, const cudaGraphEdgeData*,
                           std::size_t count, unsigned flags) {
  return call("cudaStreamUpdateCaptureDependencies", [&] {
    update_frontier(stream_of(stream), nodes_at(nodes, count),
                    flags == cudaStreamSetCaptureDependencies);
  });
}

cudaError_t graph_edges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                        cudaGraphEdgeData* edges, std::size_t* count) {
  return call("cudaGraphGetEdges",
              [&] { write_edges(core().graphs[graph], from, to, in_driver(edges), count); });
}

cudaError_t node_dependencies(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                              cudaGraphEdgeData* edges, std::size_t* count) {
  return call("cudaGraphNodeGetDependencies", [&] {
    write_ends(core().vertices[node].dependencies, nodes, in_driver(edges), count);
  });
}

cudaError_t node_dependents(cudaGraphNode_t node, cudaGraphNode_t* nodes, cudaGraphEdgeData* edges,
                            std::size_t* count) {
  return call("cudaGraphNodeGetDependentNodes", [&] {
    write_ends(dependents(core().vertices[node]), nodes, in_driver(edges), count);
  });
}

cudaError_t add_edges(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                      const cudaGraphEdgeData*, std::size_t count) {
  return call("cudaGraphAddDependencies",
              [&] { cuda::add_edges(core().graphs[graph], from, to, count); });
}

cudaError_t remove_edges(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                         const cudaGraphEdgeData*, std::size_t count) {
  return call("cudaGraphRemoveDependencies",
              [&] { cuda::remove_edges(core().graphs[graph], from, to, count); });
}

cudaError_t add_any_node(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                         const cudaGraphEdgeData*, std::size_t count,
                         cudaGraphNodeParams* parameters) {
  return call("cudaGraphAddNode", [&] {
    Vertex& added = add_node(core(), {node, graph, after, count}, any_node(pointee(parameters)));
    if (added.node.condition) parameters->conditional.phGraph_out = children_of(added).data();
  });
}

}  // namespace gridlock::cudart
