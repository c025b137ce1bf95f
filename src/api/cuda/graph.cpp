#include "api/cuda/graph.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "api/common/call.h"
#include "api/common/process.h"
#include "api/cuda/memory.h"
#include "api/cuda/streams.h"
#include "base/unsupported.h"

namespace gridlock::cuda {
namespace {

// Nodes are paired in the order in which they were added.
CUgraphExecUpdateResultInfo compare(const Graph& current, const Graph& wanted) {
  if (current.nodes.size() != wanted.nodes.size()) {
    return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, nullptr, nullptr};
  }
  std::unordered_map<CUgraphNode, CUgraphNode> twin;
  for (std::size_t i = 0; i < wanted.nodes.size(); ++i) twin[wanted.nodes[i]] = current.nodes[i];
  for (CUgraphNode node : wanted.nodes) {
    const Vertex &after = wanted.vertex(node), &before = current.vertex(twin[node]);
    if (!std::ranges::equal(after.dependencies, before.dependencies,
                            [&](CUgraphNode a, CUgraphNode b) { return twin[a] == b; })) {
      return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, node, nullptr};
    }
    if (after.node.type != before.node.type) {
      return {CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, node, nullptr};
    }
  }
  return {CU_GRAPH_EXEC_UPDATE_SUCCESS, nullptr, nullptr};
}

// The list in which an edge between these two would stand.
std::vector<CUgraphNode>& edges_into(const Graph& graph, CUgraphNode from, CUgraphNode to) {
  require(graph.vertex(from).graph == &graph && graph.vertex(to).graph == &graph && from != to,
          "an edge must join two nodes of the graph");
  return graph.vertex(to).dependencies;
}

void forget_vertex(Driver& driver, CUgraphNode node) {
  for (CUgraph child : driver.vertices[node].child_handles) driver.graphs.forget(child);
  driver.vertices.remove(node);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): its own nodes have handles, so none can fail.
Graph::~Graph() {
  for (CUgraphNode node : nodes) forget_vertex(context.driver, node);
}

std::shared_ptr<Graph> Graph::clone() const {
  auto copy = std::make_shared<Graph>(context);
  std::unordered_map<CUgraphNode, CUgraphNode> twin;
  for (CUgraphNode node : nodes) {
    const auto made = std::make_shared<Vertex>(vertex(node));
    made->original = node;
    made->graph = copy.get();
    made->child_handles.clear();
    for (std::shared_ptr<Graph>& child : made->node.children) child = child->clone();
    copy->nodes.push_back(twin[node] = made->handle = context.driver.vertices.add(made));
  }
  for (CUgraphNode node : copy->nodes) {
    for (CUgraphNode& dependency : vertex(node).dependencies) dependency = twin[dependency];
  }
  return copy;
}

Vertex& Graph::clone_of(CUgraphNode original) const {
  const auto found = std::find_if(nodes.begin(), nodes.end(), [&](CUgraphNode node) {
    return vertex(node).original == original;
  });
  require(found != nodes.end(), "the node was not in the graph when that was copied");
  return vertex(*found);
}

std::set<CUgraphNode> with_ancestors(const Driver& driver, std::vector<CUgraphNode> unvisited) {
  std::set<CUgraphNode> found;
  while (!unvisited.empty()) {
    const Vertex& vertex = driver.vertices[unvisited.back()];
    unvisited.pop_back();
    if (!found.insert(vertex.handle).second) continue;
    unvisited.insert(unvisited.end(), vertex.dependencies.begin(), vertex.dependencies.end());
  }
  return found;
}

std::vector<const Vertex*> Graph::in_order() const {
  std::unordered_map<CUgraphNode, std::vector<CUgraphNode>> dependents;
  std::unordered_map<CUgraphNode, std::size_t> missing;
  std::set<CUgraphNode> ready;  // handles rise, so the oldest comes first
  for (CUgraphNode node : nodes) {
    const auto& dependencies = vertex(node).dependencies;
    for (CUgraphNode dependency : dependencies) dependents[dependency].push_back(node);
    missing[node] = dependencies.size();
    if (dependencies.empty()) ready.insert(node);
  }
  std::vector<const Vertex*> order;
  while (!ready.empty()) {
    order.push_back(&vertex(ready.extract(ready.begin()).value()));
    for (CUgraphNode dependent : dependents[order.back()->handle]) {
      if (--missing[dependent] == 0) ready.insert(dependent);
    }
  }
  if (order.size() != nodes.size()) {
    fail_graph(*this, CUDA_ERROR_INVALID_VALUE, "the graph has a cycle");
  }
  return order;
}

device::Event submit(Driver& driver, const device::Stream& stream, device::Command command,
                     std::span<const device::Event> after) {
  if (auto* const action = std::get_if<device::KernelLaunch>(&command.action)) {
    action->launch.peers = peers_of(driver, action->launch.device);
    api::work_succeeded(api::UndoneWork::Kind::kLaunch, action->launch.kernel->declaration->name);
  } else if (const auto* const claim = std::get_if<device::Claim>(&command.action)) {
    if (Buffer* const buffer = find_buffer(driver, claim->address)) {
      buffer->given_up_at = claim->gives_up ? command.called_at : nullptr;
    }
  }
  return driver.platform.submit(stream, std::move(command), after);
}

api::UndoneWork undone_launch(const isa::Kernel& kernel, memory::HostLine line) {
  return {api::UndoneWork::Kind::kLaunch, kernel.declaration->name, kernel.name, std::move(line)};
}

void fail_graph(const Graph& graph, CUresult error, std::string reason,
                memory::HostLine spoiled_at) {
  Failure failure{error, std::move(reason)};
  failure.harm.spoiled_at = std::move(spoiled_at);
  for (CUgraphNode node : graph.nodes) {
    const device::Command& command = graph.vertex(node).node.command;
    if (const auto* const action = std::get_if<device::KernelLaunch>(&command.action)) {
      failure.harm.undone.push_back(undone_launch(*action->launch.kernel, command.called_at));
    }
  }
  throw Failure(std::move(failure));
}

std::span<const CUgraphNode> nodes_at(const CUgraphNode* nodes, std::size_t count) {
  require(nodes != nullptr || count == 0, "a list of nodes is null");
  return {nodes, count};
}

void write_nodes(const std::vector<CUgraphNode>& nodes, CUgraphNode* array, std::size_t* count) {
  const std::size_t room = std::exchange(pointee(count), nodes.size());
  if (array == nullptr) return;
  *count = std::min(room, nodes.size());
  std::fill(std::copy_n(nodes.begin(), *count, array), array + room, nullptr);
}

void replace_node(Vertex& vertex, Node node) {
  require(node.type == vertex.node.type, "the node is of another type");
  // A graph reads pageable memory each time that it runs.
  if (auto* const copy = std::get_if<device::Copy>(&node.command.action)) {
    copy->stages_source = false;
  }
  for (CUgraph child : std::exchange(vertex.child_handles, {}))
    vertex.graph->context.driver.graphs.forget(child);
  node.command.is_graph_node = true;
  vertex.node = std::move(node);
}

CUgraphNode add_node(Graph& graph, std::span<const CUgraphNode> dependencies, Node node) {
  for (CUgraphNode dependency : dependencies) {
    require(graph.vertex(dependency).graph == &graph, "a dependency is in another graph");
  }
  const auto vertex =
      std::make_shared<Vertex>(Vertex{.node = {node.type},
                                      .graph = &graph,
                                      .dependencies = {dependencies.begin(), dependencies.end()}});
  replace_node(*vertex, std::move(node));
  graph.nodes.push_back(vertex->handle = graph.context.driver.vertices.add(vertex));
  return vertex->handle;
}

Vertex& add_node(Driver& driver, const Position& at, Node node) {
  CUgraphNode& result = pointee(at.result);
  result = add_node(driver.graphs[at.graph], nodes_at(at.dependencies, at.count), std::move(node));
  return driver.vertices[result];
}

CUgraph create_graph(Context& context) { return add_graph(std::make_shared<Graph>(context)); }

CUgraph add_graph(const std::shared_ptr<Graph>& graph) {
  return graph->context.driver.graphs.add(graph, &graph->context);
}

CUgraphExec instantiate(const Graph& graph, unsigned long long flags) {
  if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0) {
    throw Unsupported("launching a graph from the device is not supported");
  }
  graph.in_order();
  const std::shared_ptr<Graph> executable = graph.clone();
  executable->flags = flags;
  return graph.context.driver.executable_graphs.add(executable, &graph.context);
}

CUgraphExecUpdateResultInfo update(const Graph& executable, const Graph& wanted) {
  const CUgraphExecUpdateResultInfo outcome = compare(executable, wanted);
  if (outcome.result != CU_GRAPH_EXEC_UPDATE_SUCCESS) return outcome;
  const std::shared_ptr<Graph> copy = wanted.clone();
  for (std::size_t i = 0; i < executable.nodes.size(); ++i) {
    replace_node(executable.vertex(executable.nodes[i]), copy->vertex(copy->nodes[i]).node);
  }
  return outcome;
}

void remove_node(Driver& driver, CUgraphNode node) {
  Graph& graph = *driver.vertices[node].graph;
  std::erase(graph.nodes, node);
  for (CUgraphNode other : graph.nodes) std::erase(graph.vertex(other).dependencies, node);
  forget_vertex(driver, node);
}

std::vector<CUgraph>& children_of(Vertex& vertex) {
  if (vertex.child_handles.empty()) {
    for (const auto& child : vertex.node.children) vertex.child_handles.push_back(add_graph(child));
  }
  return vertex.child_handles;
}

CUgraph child_graph_of(Vertex& vertex) {
  require(vertex.node.type == CU_GRAPH_NODE_TYPE_GRAPH, "the node is of another type");
  return children_of(vertex).front();
}

void set_enabled(Vertex& vertex, bool enabled) {
  require(vertex.node.type <= CU_GRAPH_NODE_TYPE_MEMSET,
          "only a kernel, copy or memset can be turned off");
  vertex.enabled = enabled;
}

void add_edges(const Graph& graph, const CUgraphNode* from, const CUgraphNode* to,
               std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    auto& dependencies = edges_into(graph, nodes_at(from, count)[i], nodes_at(to, count)[i]);
    require(std::ranges::count(dependencies, from[i]) == 0, "the edge exists already");
    dependencies.push_back(from[i]);
  }
}

void remove_edges(const Graph& graph, const CUgraphNode* from, const CUgraphNode* to,
                  std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    auto& dependencies = edges_into(graph, nodes_at(from, count)[i], nodes_at(to, count)[i]);
    require(std::erase(dependencies, from[i]) != 0, "there is no such edge");
  }
}

void write_edges(const Graph& graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* edges,
                 std::size_t* count) {
  std::vector<CUgraphNode> sources, targets;
  for (CUgraphNode node : graph.nodes) {
    const auto& dependencies = graph.vertex(node).dependencies;
    sources.insert(sources.end(), dependencies.begin(), dependencies.end());
    targets.resize(sources.size(), node);
  }
  std::size_t room = pointee(count);
  write_nodes(sources, from, &room);
  write_ends(targets, to, edges, count);
}

void write_ends(const std::vector<CUgraphNode>& ends, CUgraphNode* array, CUgraphEdgeData* edges,
                std::size_t* count) {
  write_nodes(ends, array, count);
  if (array != nullptr && edges != nullptr) std::fill_n(edges, *count, CUgraphEdgeData{});
}

std::vector<CUgraphNode> roots(const Graph& graph) {
  std::vector<CUgraphNode> nodes = graph.nodes;
  std::erase_if(nodes, [&](CUgraphNode node) { return !graph.vertex(node).dependencies.empty(); });
  return nodes;
}

std::vector<CUgraphNode> dependents(const Vertex& vertex) {
  std::vector<CUgraphNode> nodes = vertex.graph->nodes;
  std::erase_if(nodes, [&](CUgraphNode other) {
    return std::ranges::count(vertex.graph->vertex(other).dependencies, vertex.handle) == 0;
  });
  return nodes;
}

Node event_node(const Driver& driver, CUgraphNodeType type, CUevent event) {
  driver.events.share(event);
  return {.type = type, .parameters = event};
}

Node host_node(const Driver& driver, const CUDA_HOST_NODE_PARAMS& parameters) {
  require(parameters.fn != nullptr, "the host function is null");
  const auto function = [parameters, &platform = driver.platform] {
    if (sticky_error(platform) == CUDA_SUCCESS) parameters.fn(parameters.userData);
  };
  const host::FunctionEffects effects =
      host::effects_of(reinterpret_cast<const void*>(parameters.fn));
  return {CU_GRAPH_NODE_TYPE_HOST, api::command(device::HostFunction{function, effects}),
          parameters};
}

Node child_node(const Graph& graph) {
  return {.type = CU_GRAPH_NODE_TYPE_GRAPH, .children = {graph.clone()}};
}

}  // namespace gridlock::cuda
