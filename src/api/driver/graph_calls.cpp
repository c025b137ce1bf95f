// Whole graphs, and their edges.
#include "api/cuda/conditions.h"
#include "api/cuda/graph_launch.h"
#include "api/cuda/memory.h"
#include "api/cuda/streams.h"
#include "api/driver/call.h"

namespace gridlock::driver {

extern "C" {

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return call(__func__, [&] {
    require(flags == 0, "the flags must be 0");
    pointee(graph) = create_graph(context());
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return call(__func__, [&] { core().graphs.remove(graph); });
}

CUresult cuGraphClone(CUgraph* clone, CUgraph graph) {
  return call(__func__, [&] { pointee(clone) = add_graph(core().graphs[graph].clone()); });
}

CUresult cuGraphNodeFindInClone(CUgraphNode* found, CUgraphNode original, CUgraph clone) {
  return call(__func__, [&] { pointee(found) = core().graphs[clone].clone_of(original).handle; });
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
  return call(__func__, [&] { write_nodes(core().graphs[graph].nodes, nodes, count); });
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
  return call(__func__, [&] { write_nodes(roots(core().graphs[graph]), nodes, count); });
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* result, CUgraph graph, CUcontext,
                                        unsigned initial, unsigned flags) {
  return call(__func__,
              [&] { pointee(result) = create_condition(core().graphs[graph], initial, flags); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* result, CUgraph graph, unsigned long long flags) {
  return call(__func__, [&] {
    CUgraphExec& handle = pointee(result);
    handle = instantiate(core().graphs[graph], flags);
  });
}

CUresult cuGraphInstantiateWithParams(CUgraphExec* result, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  return call(__func__, [&] {
    CUgraphExec& handle = pointee(result);
    pointee(parameters).hErrNode_out = nullptr;
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    handle = instantiate(core().graphs[graph], parameters->flags);
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
  });
}

CUresult cuGraphExecGetFlags(CUgraphExec graph, cuuint64_t* flags) {
  return call(__func__, [&] { pointee(flags) = core().executable_graphs[graph].flags; });
}

CUresult cuGraphExecDestroy(CUgraphExec graph) {
  return call(__func__, [&] { core().executable_graphs.remove(graph); });
}

CUresult cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph,
                              CUgraphExecUpdateResultInfo* info) {
  return call(__func__, [&] {
    pointee(info) = {CU_GRAPH_EXEC_UPDATE_ERROR, nullptr, nullptr};
    *info = update(core().executable_graphs[executable], core().graphs[graph]);
    // Programs look at `info` instead of the result, so this must not become a warning.
    if (info->result != CU_GRAPH_EXEC_UPDATE_SUCCESS)
      fail(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, {});
  });
}

CUresult cuGraphUpload(CUgraphExec graph, CUstream stream) {
  return call(__func__, [&] {
    core().executable_graphs.share(graph);
    uncaptured(stream_of(stream));
  });
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  return call(__func__, [&] { as_graph_launch([&] { launch_graph(graph, stream_of(stream)); }); });
}

// Graphs keep no memory that was freed.
CUresult cuDeviceGraphMemTrim(CUdevice ordinal) {
  return call(__func__, [&] { require_device(ordinal); });
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice ordinal, CUgraphMem_attribute attribute,
                                      void* value) {
  return call(__func__, [&] {
    pointee(static_cast<std::uint64_t*>(value)) =
        graph_memory_attribute(core(), ordinal, attribute);
  });
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice ordinal, CUgraphMem_attribute attribute,
                                      void* value) {
  return call(__func__, [&] { reset_graph_memory_peak(core(), ordinal, attribute, value); });
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to,
                            CUgraphEdgeData* edges, std::size_t* count) {
  return call(__func__, [&] { write_edges(core().graphs[graph], from, to, edges, count); });
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* edges,
                                       std::size_t* count) {
  return call(__func__,
              [&] { write_ends(core().vertices[node].dependencies, nodes, edges, count); });
}

CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode* nodes,
                                         CUgraphEdgeData* edges, std::size_t* count) {
  return call(__func__,
              [&] { write_ends(dependents(core().vertices[node]), nodes, edges, count); });
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData*, std::size_t count) {
  return call(__func__, [&] { add_edges(core().graphs[graph], from, to, count); });
}

CUresult cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                      const CUgraphEdgeData*, std::size_t count) {
  return call(__func__, [&] { remove_edges(core().graphs[graph], from, to, count); });
}

// The forms of CUDA 12, which have no edge data.
#undef cuGraphGetEdges
CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, std::size_t* count) {
  return cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}

#undef cuGraphNodeGetDependencies
CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* nodes, std::size_t* count) {
  return cuGraphNodeGetDependencies_v2(node, nodes, nullptr, count);
}

#undef cuGraphNodeGetDependentNodes
CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* nodes, std::size_t* count) {
  return cuGraphNodeGetDependentNodes_v2(node, nodes, nullptr, count);
}

#undef cuGraphAddDependencies
CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                std::size_t count) {
  return cuGraphAddDependencies_v2(graph, from, to, nullptr, count);
}

#undef cuGraphRemoveDependencies
CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   std::size_t count) {
  return cuGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}

}  // extern "C"
}  // namespace gridlock::driver
