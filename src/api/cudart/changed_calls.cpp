// The calls whose name or signature differs between CUDA 12 and 13. This file is built for each,
// and includes no header that declares them.
#include "api/cudart/versioned.h"

// CUDA 13 gave the plain name to what was the newest form in CUDA 12.
#if GRIDLOCK_CUDART_MAJOR == 12
#define GRIDLOCK_NEWEST(name, suffix) name##suffix
#else
#define GRIDLOCK_NEWEST(name, suffix) name
#endif

namespace gridlock::cudart {

int runtime_version() { return GRIDLOCK_CUDART_MAJOR == 12 ? 12090 : 13000; }

extern "C" {

cudaError_t cudaRuntimeGetVersion(int* version) {
  return query(__func__, [&] { pointee(version) = runtime_version(); });
}

cudaError_t GRIDLOCK_NEWEST(cudaGetDeviceProperties, _v2)(void* properties, int ordinal) {
  return device_properties(properties, ordinal);
}

cudaError_t GRIDLOCK_NEWEST(cudaMemPrefetchAsync, _v2)(const void* pointer, std::size_t bytes,
                                                       cudaMemLocation, unsigned,
                                                       cudaStream_t stream) {
  return prefetch(pointer, bytes, stream);
}

cudaError_t GRIDLOCK_NEWEST(cudaMemAdvise, _v2)(const void* pointer, std::size_t bytes,
                                                cudaMemoryAdvise, cudaMemLocation) {
  return advise(pointer, bytes);
}

cudaError_t GRIDLOCK_NEWEST(cudaStreamGetCaptureInfo,
                            _v3)(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                 unsigned long long* id, cudaGraph_t* graph,
                                 const cudaGraphNode_t** nodes, const cudaGraphEdgeData** edges,
                                 std::size_t* count) {
  return capture_info(stream, status, id, graph, nodes, edges, count);
}

cudaError_t GRIDLOCK_NEWEST(cudaStreamUpdateCaptureDependencies,
                            _v2)(cudaStream_t stream, cudaGraphNode_t* nodes,
                                 const cudaGraphEdgeData* edges, std::size_t count,
                                 unsigned flags) {
  return update_capture(stream, nodes, edges, count, flags);
}

cudaError_t GRIDLOCK_NEWEST(cudaGraphGetEdges, _v2)(cudaGraph_t graph, cudaGraphNode_t* from,
                                                    cudaGraphNode_t* to, cudaGraphEdgeData* edges,
                                                    std::size_t* count) {
  return graph_edges(graph, from, to, edges, count);
}

cudaError_t GRIDLOCK_NEWEST(cudaGraphNodeGetDependencies,
                            _v2)(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                                 cudaGraphEdgeData* edges, std::size_t* count) {
  return node_dependencies(node, nodes, edges, count);
}

cudaError_t GRIDLOCK_NEWEST(cudaGraphNodeGetDependentNodes,
                            _v2)(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                                 cudaGraphEdgeData* edges, std::size_t* count) {
  return node_dependents(node, nodes, edges, count);
}

cudaError_t GRIDLOCK_NEWEST(cudaGraphAddDependencies,
                            _v2)(cudaGraph_t graph, const cudaGraphNode_t* from,
                                 const cudaGraphNode_t* to, const cudaGraphEdgeData* edges,
                                 std::size_t count) {
  return add_edges(graph, from, to, edges, count);
}

cudaError_t GRIDLOCK_NEWEST(cudaGraphRemoveDependencies,
                            _v2)(cudaGraph_t graph, const cudaGraphNode_t* from,
                                 const cudaGraphNode_t* to, const cudaGraphEdgeData* edges,
                                 std::size_t count) {
  return remove_edges(graph, from, to, edges, count);
}

cudaError_t GRIDLOCK_NEWEST(cudaGraphAddNode,
                            _v2)(cudaGraphNode_t* node, cudaGraph_t graph,
                                 const cudaGraphNode_t* after, const cudaGraphEdgeData* edges,
                                 std::size_t count, cudaGraphNodeParams* parameters) {
  return add_any_node(node, graph, after, edges, count, parameters);
}

}  // extern "C"

}  // namespace gridlock::cudart
