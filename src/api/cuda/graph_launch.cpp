#include "api/cuda/graph_launch.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "api/common/process.h"
#include "api/cuda/conditions.h"
#include "api/cuda/streams.h"

namespace gridlock::cuda {
namespace {

void submit_nodes(Graph& graph, const device::Stream& stream);

void submit_bodies(const Node& node, const device::Stream& stream) {
  const auto type = std::get<CUgraphConditionalNodeType>(node.parameters);
  while (const std::optional<std::uint32_t> value = node.condition->read(stream)) {
    const std::size_t chosen = type > CU_GRAPH_COND_TYPE_WHILE ? *value : *value == 0 ? 1 : 0;
    if (chosen >= node.children.size()) return;
    submit_nodes(*node.children[chosen], stream);
    if (type != CU_GRAPH_COND_TYPE_WHILE) return;
  }
}

device::Event submit_node(const Vertex& vertex, const device::Stream& stream,
                          std::vector<device::Event> after) {
  const Node& node = vertex.node;
  Driver& driver = vertex.graph->context.driver;
  if (node.type == CU_GRAPH_NODE_TYPE_WAIT_EVENT) {
    const device::Event& awaited = driver.events[std::get<CUevent>(node.parameters)].recorded;
    if (awaited) after.push_back(awaited);
  }
  device::Event ended =
      submit(driver, stream, vertex.enabled ? node.command : device::Command{}, after);
  if (node.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
    Event& event = driver.events[std::get<CUevent>(node.parameters)];
    event = {event.context, event.flags, ended};
  }
  if (node.children.empty()) return ended;
  if (node.condition) {
    submit_bodies(node, stream);
  } else {
    submit_nodes(*node.children.front(), stream);
  }
  return driver.platform.submit(stream, {});
}

void submit_nodes(Graph& graph, const device::Stream& stream) {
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
    ended[vertex->handle] = submit_node(*vertex, own, std::move(after));
  }
  std::vector<device::Event> ends;
  ends.reserve(last_on.size());
  for (const auto& [node, own] : last_on) ends.push_back(ended[node]);
  graph.last_launch = platform.submit(stream, {}, ends);
}

void reset_conditions(const Graph& graph, const device::Stream& stream) {
  for (CUgraphNode handle : graph.nodes) {
    const Node& node = graph.vertex(handle).node;
    if (node.condition) node.condition->reset(stream);
    for (const auto& child : node.children) reset_conditions(*child, stream);
  }
}

}  // namespace

void launch_graph(CUgraphExec handle, Stream& stream) {
  Driver& driver = stream.context.driver;
  // Another thread may destroy it while a condition is read.
  const std::shared_ptr<Graph> graph = driver.executable_graphs.share(handle);
  const device::Stream target = uncaptured(stream);
  if (!driver.conditions.empty()) {
    if (graph->last_launch) driver.platform.submit(target, {}, {&graph->last_launch, 1});
    reset_conditions(*graph, target);
  }
  submit_nodes(*graph, target);
  api::work_succeeded(api::UndoneWork::Kind::kGraph);
}

}  // namespace gridlock::cuda
