// Reading and changing the parameters of a node, in a graph or in an executable graph.
#include <cuda_runtime_api.h>

#include "api/cudart/state/launches.h"
#include "api/cudart/state/transfers.h"
#include "api/cudart/versioned.h"

namespace gridlock::cudart {
namespace {

Vertex& executable(cudaGraphExec_t graph, cudaGraphNode_t node) {
  return executable_graphs()[graph].clone_of(node);
}

template <class Parameters>
const Parameters& parameters_of(cudaGraphNode_t node) {
  const auto* const parameters = std::get_if<Parameters>(&vertices()[node].node.parameters);
  require(parameters != nullptr, "the node is of another type");
  return *parameters;
}

device::KernelLaunch& launch_of(Vertex& vertex) {
  auto* const launch = std::get_if<device::KernelLaunch>(&vertex.node.command.action);
  require(launch != nullptr, "the node is no launch of the program's own kernel");
  return *launch;
}

// The program's own argument pointers are long gone, so these point into the node.
cudaKernelNodeParams kernel_parameters(Vertex& vertex) {
  machine::Launch& launch = launch_of(vertex).launch;
  vertex.argument_pointers.clear();
  for (const isa::Kernel::Parameter& parameter : launch.kernel->parameters) {
    vertex.argument_pointers.push_back(launch.arguments.data() + parameter.offset);
  }
  auto parameters = std::get<cudaKernelNodeParams>(vertex.node.parameters);
  parameters.kernelParams = vertex.argument_pointers.data();
  return parameters;
}

// The arguments stay where they are, since the program may change and pass them again.
void set_kernel(Vertex& vertex, const cudaKernelNodeParams& parameters,
                const LaunchOptions& options) {
  Node node = kernel_node(parameters, options);
  auto& arguments = std::get<device::KernelLaunch>(node.command.action).launch.arguments;
  launch_of(vertex).launch.arguments = arguments;
  arguments = std::move(launch_of(vertex).launch.arguments);
  replace_node(vertex, std::move(node));
}

}  // namespace

extern "C" {

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* parameters) {
  return call(__func__, [&] { pointee(parameters) = kernel_parameters(vertices()[node]); });
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                         const cudaKernelNodeParams* parameters) {
  return call(__func__, [&] {
    Vertex& vertex = vertices()[node];
    set_kernel(vertex, pointee(parameters), options_of(launch_of(vertex)));
  });
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* parameters) {
  return call(__func__, [&] {
    Vertex& vertex = executable(graph, node);
    set_kernel(vertex, pointee(parameters), options_of(launch_of(vertex)));
  });
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaLaunchAttributeID id,
                                            const cudaLaunchAttributeValue* value) {
  return call(__func__, [&] {
    Vertex& vertex = vertices()[node];
    LaunchOptions options = options_of(launch_of(vertex));
    options.set(id, pointee(value));
    set_kernel(vertex, kernel_parameters(vertex), options);
  });
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* parameters) {
  return call(__func__, [&] { replace_node(vertices()[node], any_node(pointee(parameters))); });
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                       cudaGraphNodeParams* parameters) {
  return call(__func__,
              [&] { replace_node(executable(graph, node), any_node(pointee(parameters))); });
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t graph, cudaGraphNode_t node, unsigned enabled) {
  return call(__func__, [&] {
    Vertex& vertex = executable(graph, node);
    require(vertex.node.type <= cudaGraphNodeTypeMemset,
            "only a kernel, copy or memset can be turned off");
    vertex.enabled = enabled != 0;
  });
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t graph, cudaGraphNode_t node,
                                    unsigned* enabled) {
  return call(__func__, [&] { pointee(enabled) = executable(graph, node).enabled ? 1 : 0; });
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* graph) {
  return call(__func__, [&] {
    const std::shared_ptr<Graph>& child = vertices()[node].node.child;
    require(child != nullptr, "the node is of another type");
    pointee(graph) = graphs().add(child);
  });
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* result) {
  return call(__func__, [&] { pointee(result) = parameters_of<cudaMemcpy3DParms>(node); });
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, cudaMemsetParams* result) {
  return call(__func__, [&] { pointee(result) = parameters_of<cudaMemsetParams>(node); });
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* result) {
  return call(__func__, [&] { pointee(result) = parameters_of<cudaHostNodeParams>(node); });
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* result) {
  return call(__func__, [&] { pointee(result) = parameters_of<cudaEvent_t>(node); });
}

cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* result) {
  return call(__func__, [&] { pointee(result) = parameters_of<cudaEvent_t>(node); });
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node,
                                         const cudaMemcpy3DParms* parameters) {
  return call(__func__, [&] { replace_node(vertices()[node], copy_node(pointee(parameters))); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms* parameters) {
  return call(__func__,
              [&] { replace_node(executable(graph, node), copy_node(pointee(parameters))); });
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from,
                                           std::size_t bytes, cudaMemcpyKind kind) {
  return call(__func__,
              [&] { replace_node(vertices()[node], copy_node(copy_1d(to, from, bytes, kind))); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t graph, cudaGraphNode_t node,
                                               void* to, const void* from, std::size_t bytes,
                                               cudaMemcpyKind kind) {
  return call(__func__, [&] {
    replace_node(executable(graph, node), copy_node(copy_1d(to, from, bytes, kind)));
  });
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void* symbol,
                                                 const void* from, std::size_t bytes,
                                                 std::size_t offset, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    replace_node(vertices()[node], copy_node(copy_to_symbol(symbol, from, bytes, offset, kind)));
  });
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t graph, cudaGraphNode_t node,
                                                     const void* symbol, const void* from,
                                                     std::size_t bytes, std::size_t offset,
                                                     cudaMemcpyKind kind) {
  return call(__func__, [&] {
    replace_node(executable(graph, node),
                 copy_node(copy_to_symbol(symbol, from, bytes, offset, kind)));
  });
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void* to,
                                                   const void* symbol, std::size_t bytes,
                                                   std::size_t offset, cudaMemcpyKind kind) {
  return call(__func__, [&] {
    replace_node(vertices()[node], copy_node(copy_from_symbol(to, symbol, bytes, offset, kind)));
  });
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t graph, cudaGraphNode_t node,
                                                       void* to, const void* symbol,
                                                       std::size_t bytes, std::size_t offset,
                                                       cudaMemcpyKind kind) {
  return call(__func__, [&] {
    replace_node(executable(graph, node),
                 copy_node(copy_from_symbol(to, symbol, bytes, offset, kind)));
  });
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams* parameters) {
  return call(__func__, [&] { replace_node(vertices()[node], memset_node(pointee(parameters))); });
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                             const cudaMemsetParams* parameters) {
  return call(__func__,
              [&] { replace_node(executable(graph, node), memset_node(pointee(parameters))); });
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* parameters) {
  return call(__func__, [&] { replace_node(vertices()[node], host_node(pointee(parameters))); });
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                           const cudaHostNodeParams* parameters) {
  return call(__func__,
              [&] { replace_node(executable(graph, node), host_node(pointee(parameters))); });
}

cudaError_t cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return call(__func__, [&] {
    replace_node(vertices()[node], event_node(cudaGraphNodeTypeEventRecord, event));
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
    replace_node(vertices()[node], event_node(cudaGraphNodeTypeWaitEvent, event));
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
              [&] { replace_node(executable(graph, node), child_node(graphs()[child])); });
}

}  // extern "C"
}  // namespace gridlock::cudart
