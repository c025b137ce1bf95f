// Adding a node to a graph.
#include "api/cuda/memory.h"
#include "api/cuda/transfers.h"
#include "api/driver/nodes.h"

namespace gridlock::driver {

extern "C" {

CUresult cuGraphAddKernelNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                 std::size_t count, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, kernel_node(core(), resolved(pointee(kernel))));
  });
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              std::size_t count, const CUDA_MEMCPY3D* copy, CUcontext) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, copy_node(core(), pointee(copy)));
  });
}

CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              std::size_t count, const CUDA_MEMSET_NODE_PARAMS* memset, CUcontext) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, memset_node(core(), pointee(memset)));
  });
}

CUresult cuGraphAddHostNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                            std::size_t count, const CUDA_HOST_NODE_PARAMS* host) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, host_node(core(), pointee(host)));
  });
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                  std::size_t count, CUgraph child) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, child_node(core().graphs[child]));
  });
}

CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                             std::size_t count) {
  return call(__func__, [&] { add_node(core(), {node, graph, after, count}, {}); });
}

CUresult cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                   std::size_t count, CUevent event) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count},
             event_node(core(), CU_GRAPH_NODE_TYPE_EVENT_RECORD, event));
  });
}

CUresult cuGraphAddEventWaitNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                 std::size_t count, CUevent event) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count},
             event_node(core(), CU_GRAPH_NODE_TYPE_WAIT_EVENT, event));
  });
}

CUresult cuGraphAddMemAllocNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                std::size_t count, CUDA_MEM_ALLOC_NODE_PARAMS* parameters) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, allocation_node(context(), pointee(parameters)));
  });
}

CUresult cuGraphAddMemFreeNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                               std::size_t count, CUdeviceptr address) {
  return call(__func__, [&] {
    add_node(core(), {node, graph, after, count}, free_node(core(), address));
  });
}

CUresult cuGraphAddNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                           const CUgraphEdgeData*, std::size_t count, CUgraphNodeParams* any) {
  return call(__func__, [&] {
    Vertex& added = add_node(core(), {node, graph, after, count}, any_node(pointee(any)));
    if (added.node.condition) any->conditional.phGraph_out = children_of(added).data();
  });
}

#undef cuGraphAddNode
CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                        std::size_t count, CUgraphNodeParams* any) {
  return cuGraphAddNode_v2(node, graph, after, nullptr, count, any);
}

}  // extern "C"
}  // namespace gridlock::driver
