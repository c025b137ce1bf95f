#include "api/cuda/graph.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "api/common/call.h"
#include "api/common/process.h"
#include "api/cuda/memory.h"
#include "api/cuda/streams.h"
#include "base/unsupported.h"

namespace gridlock::cuda {
namespace {

void submit_node(const Vertex& vertex, const device::Stream& stream,
                 std::vector<device::Event> after, device::Event& ended) {
  const Node& node = vertex.node;
  Driver& driver = vertex.graph->context.driver;
  if (node.type == CU_GRAPH_NODE_TYPE_WAIT_EVENT) {
    const device::Event& awaited = driver.events[std::get<CUevent>(node.parameters)].recorded;
    if (awaited) after.push_back(awaited);
  }
  ended = submit(driver, stream, vertex.enabled ? node.command : device::Command{}, after);
  if (node.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
    Event& event = driver.events[std::get<CUevent>(node.parameters)];
    event = {event.context, event.flags, ended};
  } else if (node.child) {
    launch_graph(*node.child, stream);
    ended = node.child->last_launch;
  }
}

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

}  // namespace

Graph::~Graph() {
  for (CUgraphNode node : nodes) context.driver.vertices.remove(node);
}

std::shared_ptr<Graph> Graph::clone() const {
  auto copy = std::make_shared<Graph>(context);
  std::unordered_map<CUgraphNode, CUgraphNode> twin;
  for (CUgraphNode node : nodes) {
    const auto made = std::make_shared<Vertex>(vertex(node));
    made->original = node;
    made->graph = copy.get();
    if (made->node.child) made->node.child = made->node.child->clone();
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
  if (const auto* const action = std::get_if<device::KernelLaunch>(&command.action)) {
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

void fail_graph(const Graph& graph, CUresult error, std::string reason) {
  Failure failure{error, std::move(reason)};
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

void launch_graph(Graph& graph, const device::Stream& stream) {
  device::Platform& platform = graph.context.platform();
  const device::Event start =
      platform.submit(stream, {}, {&graph.last_launch, graph.last_launch ? 1U : 0U});
  std::unordered_map<CUgraphNode, device::Event> ended;
  // A node carries on the stream of a dependency that is still the last on it.
  std::map<CUgraphNode, device::Stream> last_on{{nullptr, stream}};
  ended[nullptr] = start;
  for (const Vertex* vertex : graph.in_order()) {
    std::vector<CUgraphNode> before = vertex->dependencies;
    if (before.empty()) before.push_back(nullptr);
    std::vector<device::Event> after;
    after.reserve(before.size());
    for (CUgraphNode dependency : before) after.push_back(ended[dependency]);
    const auto carried = std::find_if(before.begin(), before.end(),
                                      [&](CUgraphNode node) { return last_on.contains(node); });
    const device::Stream own =
        carried == before.end()
            ? platform.create_stream(device::Stream::Kind::kIndependent, stream.context)
            : last_on.extract(*carried).mapped();
    last_on[vertex->handle] = own;
    submit_node(*vertex, own, std::move(after), ended[vertex->handle]);
  }
  std::vector<device::Event> ends;
  ends.reserve(last_on.size());
  for (const auto& [node, own] : last_on) ends.push_back(ended[node]);
  graph.last_launch = platform.submit(stream, {}, ends);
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
  driver.vertices.remove(node);
}

void add_edge(const Graph& graph, CUgraphNode from, CUgraphNode to) {
  std::vector<CUgraphNode>& dependencies = edges_into(graph, from, to);
  require(std::ranges::count(dependencies, from) == 0, "the edge exists already");
  dependencies.push_back(from);
}

void remove_edge(const Graph& graph, CUgraphNode from, CUgraphNode to) {
  require(std::erase(edges_into(graph, from, to), from) != 0, "there is no such edge");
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
  return {.type = CU_GRAPH_NODE_TYPE_GRAPH, .child = graph.clone()};
}

}  // namespace gridlock::cuda
