#include "api/cudart/state/graph.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "api/cudart/state/streams.h"

namespace gridlock::cudart {
namespace {

void submit_node(const Vertex& vertex, const device::Stream& stream,
                 std::vector<device::Event> after, device::Event& ended) {
  const Node& node = vertex.node;
  if (node.type == cudaGraphNodeTypeWaitEvent) {
    const device::Event& awaited = events()[std::get<cudaEvent_t>(node.parameters)].recorded;
    if (awaited) after.push_back(awaited);
  }
  ended = device().submit(stream, vertex.enabled ? node.command : device::Command{}, after);
  if (node.type == cudaGraphNodeTypeEventRecord) {
    EventState& event = events()[std::get<cudaEvent_t>(node.parameters)];
    event = {event.flags, ended};
  } else if (node.child) {
    launch_graph(*node.child, stream);
    ended = node.child->last_launch;
  }
}

}  // namespace

Handles<cudaGraph_t, Graph>& graphs() {
  static auto& graphs = *new Handles<cudaGraph_t, Graph>("graph", cudaErrorInvalidValue);
  return graphs;
}

Handles<cudaGraphExec_t, Graph>& executable_graphs() {
  static auto& graphs =
      *new Handles<cudaGraphExec_t, Graph>("executable graph", cudaErrorInvalidValue);
  return graphs;
}

Handles<cudaGraphNode_t, Vertex>& vertices() {
  static auto& vertices = *new Handles<cudaGraphNode_t, Vertex>("node", cudaErrorInvalidValue);
  return vertices;
}

Graph::~Graph() {
  for (cudaGraphNode_t node : nodes) vertices().remove(node);
}

std::shared_ptr<Graph> Graph::clone() const {
  auto copy = std::make_shared<Graph>();
  std::unordered_map<cudaGraphNode_t, cudaGraphNode_t> twin;
  for (cudaGraphNode_t node : nodes) {
    const auto vertex = std::make_shared<Vertex>(vertices()[node]);
    vertex->original = node;
    vertex->graph = copy.get();
    if (vertex->node.child) vertex->node.child = vertex->node.child->clone();
    copy->nodes.push_back(twin[node] = vertex->handle = vertices().add(vertex));
  }
  for (cudaGraphNode_t node : copy->nodes) {
    for (cudaGraphNode_t& dependency : vertices()[node].dependencies) dependency = twin[dependency];
  }
  return copy;
}

Vertex& Graph::clone_of(cudaGraphNode_t original) const {
  const auto found = std::find_if(nodes.begin(), nodes.end(), [&](cudaGraphNode_t node) {
    return vertices()[node].original == original;
  });
  require(found != nodes.end(), "the node was not in the graph when that was copied");
  return vertices()[*found];
}

std::set<cudaGraphNode_t> with_ancestors(std::vector<cudaGraphNode_t> unvisited) {
  std::set<cudaGraphNode_t> found;
  while (!unvisited.empty()) {
    const Vertex& vertex = vertices()[unvisited.back()];
    unvisited.pop_back();
    if (!found.insert(vertex.handle).second) continue;
    unvisited.insert(unvisited.end(), vertex.dependencies.begin(), vertex.dependencies.end());
  }
  return found;
}

std::vector<const Vertex*> Graph::in_order() const {
  std::unordered_map<cudaGraphNode_t, std::vector<cudaGraphNode_t>> dependents;
  std::unordered_map<cudaGraphNode_t, std::size_t> missing;
  std::set<cudaGraphNode_t> ready;  // handles rise, so the oldest comes first
  for (cudaGraphNode_t node : nodes) {
    const auto& dependencies = vertices()[node].dependencies;
    for (cudaGraphNode_t dependency : dependencies) dependents[dependency].push_back(node);
    missing[node] = dependencies.size();
    if (dependencies.empty()) ready.insert(node);
  }
  std::vector<const Vertex*> order;
  while (!ready.empty()) {
    order.push_back(&vertices()[ready.extract(ready.begin()).value()]);
    for (cudaGraphNode_t dependent : dependents[order.back()->handle]) {
      if (--missing[dependent] == 0) ready.insert(dependent);
    }
  }
  require(order.size() == nodes.size(), "the graph has a cycle");
  return order;
}

std::span<const cudaGraphNode_t> nodes_at(const cudaGraphNode_t* nodes, std::size_t count) {
  require(nodes != nullptr || count == 0, "a list of nodes is null");
  return {nodes, count};
}

void write_nodes(const std::vector<cudaGraphNode_t>& nodes, cudaGraphNode_t* array,
                 std::size_t* count) {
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

cudaGraphNode_t add_node(cudaGraph_t handle, std::span<const cudaGraphNode_t> dependencies,
                         Node node) {
  Graph& graph = graphs()[handle];
  for (cudaGraphNode_t dependency : dependencies) {
    require(vertices()[dependency].graph == &graph, "a dependency is in another graph");
  }
  const auto vertex =
      std::make_shared<Vertex>(Vertex{.node = {node.type},
                                      .graph = &graph,
                                      .dependencies = {dependencies.begin(), dependencies.end()}});
  replace_node(*vertex, std::move(node));
  graph.nodes.push_back(vertex->handle = vertices().add(vertex));
  return vertex->handle;
}

void launch_graph(Graph& graph, const device::Stream& stream) {
  const device::Event start =
      device().submit(stream, {}, {&graph.last_launch, graph.last_launch ? 1U : 0U});
  std::unordered_map<cudaGraphNode_t, device::Event> ended;
  // A node carries on the stream of a dependency that is still the last on it.
  std::map<cudaGraphNode_t, device::Stream> last_on{{nullptr, stream}};
  ended[nullptr] = start;
  for (const Vertex* vertex : graph.in_order()) {
    std::vector<cudaGraphNode_t> before = vertex->dependencies;
    if (before.empty()) before.push_back(nullptr);
    std::vector<device::Event> after;
    after.reserve(before.size());
    for (cudaGraphNode_t dependency : before) after.push_back(ended[dependency]);
    const auto carried = std::find_if(before.begin(), before.end(),
                                      [&](cudaGraphNode_t node) { return last_on.contains(node); });
    const device::Stream own =
        carried == before.end() ? device().create_stream() : last_on.extract(*carried).mapped();
    last_on[vertex->handle] = own;
    submit_node(*vertex, own, std::move(after), ended[vertex->handle]);
  }
  std::vector<device::Event> ends;
  ends.reserve(last_on.size());
  for (const auto& [node, own] : last_on) ends.push_back(ended[node]);
  graph.last_launch = device().submit(stream, {}, ends);
}

Node event_node(cudaGraphNodeType type, cudaEvent_t event) {
  events().share(event);
  return {.type = type, .parameters = event};
}

Node host_node(const cudaHostNodeParams& parameters) {
  require(parameters.fn != nullptr, "the host function is null");
  const auto function = [parameters] {
    if (sticky_error() == cudaSuccess) parameters.fn(parameters.userData);
  };
  return {cudaGraphNodeTypeHost, command(device::HostFunction{function}), parameters};
}

Node child_node(const Graph& graph) {
  return {.type = cudaGraphNodeTypeGraph, .child = graph.clone()};
}

}  // namespace gridlock::cudart
