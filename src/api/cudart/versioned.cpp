#include "api/cudart/versioned.h"

#include <algorithm>

#include "api/cudart/state/allocations.h"
#include "api/cudart/state/launches.h"
#include "api/cudart/state/properties.h"
#include "api/cudart/state/streams.h"
#include "api/cudart/state/transfers.h"

namespace gridlock::cudart {
namespace {

void require_managed(const void* pointer, std::size_t bytes) {
  require_allocated({address_of(pointer)}, {bytes});
  require(device().find(address_of(pointer))->kind == memory::Allocation::Kind::kManaged,
          "the memory is not managed");
}

void write_edges(const std::vector<cudaGraphNode_t>& ends, cudaGraphNode_t* nodes,
                 cudaGraphEdgeData* edges, std::size_t* count) {
  write_nodes(ends, nodes, count);
  if (nodes != nullptr && edges != nullptr) std::fill_n(edges, *count, cudaGraphEdgeData{});
}

// Calls change(dependencies, dependency, whether it is one already) for each edge.
template <class Change>
void for_edges(cudaGraph_t handle, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
               std::size_t count, Change change) {
  const Graph* const graph = &graphs()[handle];
  for (std::size_t i = 0; i < count; ++i) {
    const Vertex& source = vertices()[nodes_at(from, count)[i]];
    Vertex& target = vertices()[nodes_at(to, count)[i]];
    require(source.graph == graph && target.graph == graph && &source != &target,
            "an edge must join two nodes of the graph");
    auto& dependencies = target.dependencies;
    change(
        dependencies, source.handle,
        std::find(dependencies.begin(), dependencies.end(), source.handle) != dependencies.end());
  }
}

}  // namespace

Node any_node(cudaGraphNodeParams& any) {
  switch (any.type) {
    case cudaGraphNodeTypeKernel:
      return kernel_node({any.kernel.func, any.kernel.gridDim, any.kernel.blockDim,
                          any.kernel.sharedMemBytes, any.kernel.kernelParams, any.kernel.extra});
    case cudaGraphNodeTypeMemcpy:
      return copy_node(any.memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
      return memset_node({any.memset.dst, any.memset.pitch, any.memset.value,
                          any.memset.elementSize, any.memset.width, any.memset.height});
    case cudaGraphNodeTypeHost:
      return host_node({any.host.fn, any.host.userData});
    case cudaGraphNodeTypeGraph:
      return child_node(graphs()[any.graph.graph]);
    case cudaGraphNodeTypeEmpty:
      return {};
    case cudaGraphNodeTypeWaitEvent:
      return event_node(any.type, any.eventWait.event);
    case cudaGraphNodeTypeEventRecord:
      return event_node(any.type, any.eventRecord.event);
    case cudaGraphNodeTypeMemAlloc:
      return allocation_node(any.alloc.bytesize, any.alloc.dptr);
    case cudaGraphNodeTypeMemFree:
      return free_node(any.free.dptr);
    default:
      throw Unsupported("conditional and semaphore nodes of a graph are not supported");
  }
}

cudaError_t runtime_version(int* result, int version) {
  return query("cudaRuntimeGetVersion", [&] { pointee(result) = version; });
}

cudaError_t device_properties(void* properties, int ordinal, int major_version) {
  return query("cudaGetDeviceProperties", [&] {
    require_device(ordinal);
    write_properties(&pointee(static_cast<char*>(properties)), major_version);
  });
}

// Managed memory lies in one place, so these two only check their arguments.
cudaError_t prefetch(const void* pointer, std::size_t bytes, cudaStream_t stream) {
  return call("cudaMemPrefetchAsync", [&] {
    require_managed(pointer, bytes);
    stream_state(stream);
  });
}

cudaError_t advise(const void* pointer, std::size_t bytes) {
  return call("cudaMemAdvise", [&] { require_managed(pointer, bytes); });
}

cudaError_t capture_info(cudaStream_t stream, cudaStreamCaptureStatus* status,
                         unsigned long long* id, cudaGraph_t* graph, const cudaGraphNode_t** nodes,
                         const cudaGraphEdgeData** edges, std::size_t* count) {
  return call("cudaStreamGetCaptureInfo", [&] {
    const auto state = stream_state(stream);
    pointee(status) = state->capture_status();
    if (!state->capture) return;
    store_if_wanted<unsigned long long>(id, address_of(state->capture->graph));
    store_if_wanted(graph, state->capture->graph);
    store_if_wanted<const cudaGraphNode_t*>(nodes, state->frontier.data());
    state->frontier_edges.resize(state->frontier.size());
    store_if_wanted<const cudaGraphEdgeData*>(edges, state->frontier_edges.data());
    store_if_wanted(count, state->frontier.size());
  });
}

cudaError_t update_capture(cudaStream_t stream, cudaGraphNode_t* nodes, const cudaGraphEdgeData*,
                           std::size_t count, unsigned flags) {
  return call("cudaStreamUpdateCaptureDependencies", [&] {
    const auto state = stream_state(stream);
    if (!state->capture) fail(cudaErrorIllegalState, "the stream is not being captured");
    const auto given = nodes_at(nodes, count);
    std::set<cudaGraphNode_t> frontier(given.begin(), given.end());
    if (flags != cudaStreamSetCaptureDependencies) {
      frontier.insert(state->frontier.begin(), state->frontier.end());
    }
    state->frontier.assign(frontier.begin(), frontier.end());
  });
}

cudaError_t graph_edges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                        cudaGraphEdgeData* edges, std::size_t* count) {
  return call("cudaGraphGetEdges", [&] {
    std::vector<cudaGraphNode_t> sources, targets;
    for (cudaGraphNode_t node : graphs()[graph].nodes) {
      const auto& dependencies = vertices()[node].dependencies;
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
              [&] { write_edges(vertices()[node].dependencies, nodes, edges, count); });
}

cudaError_t node_dependents(cudaGraphNode_t node, cudaGraphNode_t* nodes, cudaGraphEdgeData* edges,
                            std::size_t* count) {
  return call("cudaGraphNodeGetDependentNodes", [&] {
    std::vector<cudaGraphNode_t> dependents = vertices()[node].graph->nodes;
    std::erase_if(dependents, [&](cudaGraphNode_t other) {
      const auto& dependencies = vertices()[other].dependencies;
      return std::find(dependencies.begin(), dependencies.end(), node) == dependencies.end();
    });
    write_edges(dependents, nodes, edges, count);
  });
}

cudaError_t add_edges(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                      const cudaGraphEdgeData*, std::size_t count) {
  return call("cudaGraphAddDependencies", [&] {
    for_edges(graph, from, to, count, [](auto& dependencies, cudaGraphNode_t node, bool exists) {
      require(!exists, "the edge exists already");
      dependencies.push_back(node);
    });
  });
}

cudaError_t remove_edges(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                         const cudaGraphEdgeData*, std::size_t count) {
  return call("cudaGraphRemoveDependencies", [&] {
    for_edges(graph, from, to, count, [](auto& dependencies, cudaGraphNode_t node, bool exists) {
      require(exists, "there is no such edge");
      std::erase(dependencies, node);
    });
  });
}

cudaError_t add_any_node(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                         const cudaGraphEdgeData*, std::size_t count,
                         cudaGraphNodeParams* parameters) {
  return call("cudaGraphAddNode", [&] {
    cudaGraphNode_t& result = pointee(node);
    result = add_node(graph, nodes_at(after, count), any_node(pointee(parameters)));
  });
}

}  // namespace gridlock::cudart
