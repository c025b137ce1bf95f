// Reading and changing a node, in a graph or in an executable graph.
#include "api/cuda/transfers.h"
#include "api/driver/nodes.h"

namespace gridlock::driver {

extern "C" {

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return call(__func__, [&] { pointee(type) = core().vertices[node].node.type; });
}

CUresult cuGraphDestroyNode(CUgraphNode node) {
  return call(__func__, [&] { remove_node(core(), node); });
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* any) {
  return call(__func__, [&] { replace_node(core().vertices[node], any_node(pointee(any))); });
}

CUresult cuGraphExecNodeSetParams(CUgraphExec graph, CUgraphNode node, CUgraphNodeParams* any) {
  return call(__func__, [&] { replace_node(executable(graph, node), any_node(pointee(any))); });
}

CUresult cuGraphNodeSetEnabled(CUgraphExec graph, CUgraphNode node, unsigned enabled) {
  return call(__func__, [&] { set_enabled(executable(graph, node), enabled != 0); });
}

CUresult cuGraphNodeGetEnabled(CUgraphExec graph, CUgraphNode node, unsigned* enabled) {
  return call(__func__, [&] { pointee(enabled) = executable(graph, node).enabled ? 1 : 0; });
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* result) {
  return call(__func__, [&] { pointee(result) = kernel_parameters(core().vertices[node]); });
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return call(__func__, [&] { set_kernel(core().vertices[node], resolved(pointee(kernel))); });
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec graph, CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return call(__func__, [&] { set_kernel(executable(graph, node), resolved(pointee(kernel))); });
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue* value) {
  return call(__func__, [&] { set_kernel_option(core().vertices[node], id, pointee(value)); });
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* result) {
  return call(__func__,
              [&] { pointee(result) = parameters_of<CUDA_MEMCPY3D>(core().vertices[node]); });
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D* parameters) {
  return call(__func__,
              [&] { replace_node(core().vertices[node], copy_node(core(), pointee(parameters))); });
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec graph, CUgraphNode node,
                                        const CUDA_MEMCPY3D* parameters, CUcontext) {
  return call(__func__, [&] {
    replace_node(executable(graph, node), copy_node(core(), pointee(parameters)));
  });
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* result) {
  return call(__func__, [&] {
    pointee(result) = parameters_of<CUDA_MEMSET_NODE_PARAMS>(core().vertices[node]);
  });
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* parameters) {
  return call(__func__, [&] {
    replace_node(core().vertices[node], memset_node(core(), pointee(parameters)));
  });
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec graph, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS* parameters, CUcontext) {
  return call(__func__, [&] {
    replace_node(executable(graph, node), memset_node(core(), pointee(parameters)));
  });
}

CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS* result) {
  return call(__func__, [&] {
    pointee(result) = parameters_of<CUDA_HOST_NODE_PARAMS>(core().vertices[node]);
  });
}

CUresult cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS* parameters) {
  return call(__func__,
              [&] { replace_node(core().vertices[node], host_node(core(), pointee(parameters))); });
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec graph, CUgraphNode node,
                                      const CUDA_HOST_NODE_PARAMS* parameters) {
  return call(__func__, [&] {
    replace_node(executable(graph, node), host_node(core(), pointee(parameters)));
  });
}

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* result) {
  return call(__func__, [&] { pointee(result) = parameters_of<CUevent>(core().vertices[node]); });
}

CUresult cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) {
  return call(__func__, [&] {
    replace_node(core().vertices[node], event_node(core(), CU_GRAPH_NODE_TYPE_EVENT_RECORD, event));
  });
}

CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec graph, CUgraphNode node, CUevent event) {
  return call(__func__, [&] {
    replace_node(executable(graph, node),
                 event_node(core(), CU_GRAPH_NODE_TYPE_EVENT_RECORD, event));
  });
}

CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* result) {
  return call(__func__, [&] { pointee(result) = parameters_of<CUevent>(core().vertices[node]); });
}

CUresult cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) {
  return call(__func__, [&] {
    replace_node(core().vertices[node], event_node(core(), CU_GRAPH_NODE_TYPE_WAIT_EVENT, event));
  });
}

CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec graph, CUgraphNode node, CUevent event) {
  return call(__func__, [&] {
    replace_node(executable(graph, node), event_node(core(), CU_GRAPH_NODE_TYPE_WAIT_EVENT, event));
  });
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* graph) {
  return call(__func__, [&] { pointee(graph) = child_graph_of(core().vertices[node]); });
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec graph, CUgraphNode node, CUgraph child) {
  return call(__func__,
              [&] { replace_node(executable(graph, node), child_node(core().graphs[child])); });
}

}  // extern "C"
}  // namespace gridlock::driver
