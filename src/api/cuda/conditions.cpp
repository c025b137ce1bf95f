#include "api/cuda/conditions.h"

#include <cstring>

#include "api/common/call.h"
#include "base/unsupported.h"

namespace gridlock::cuda {

Condition::Condition(Context& context, std::optional<std::uint32_t> initial)
    : driver(context.driver),
      initial(initial),
      value(driver.platform.allocate(sizeof(std::uint32_t), memory::Allocation::Kind::kDescriptor,
                                     api::Call::line(), context.device.ordinal)) {
  if (value == nullptr) fail(CUDA_ERROR_OUT_OF_MEMORY, "the device has no room for the handle");
  value->name = "the graph's condition";
}

Condition::~Condition() {
  driver.conditions.erase(value->address);
  driver.platform.release(*value, api::Call::line());
}

void Condition::reset(const device::Stream& stream) const {
  if (!initial) return;
  const auto bytes = std::as_bytes(std::span(&*initial, 1));
  driver.platform.submit(
      stream,
      api::command(device::Fill{{value->address}, {value->size}, {bytes.begin(), bytes.end()}}));
}

std::optional<std::uint32_t> Condition::read(const device::Stream& stream) const {
  const auto result = std::make_shared<std::uint32_t>();
  const auto load = [result](const std::vector<std::byte*>& operands) {
    std::memcpy(result.get(), operands[0], sizeof *result);
  };
  const device::Event work = driver.platform.submit(
      stream,
      {.action = device::Routine{{{{value->address}, {value->size}, false, "the condition"}}, load},
       .call = "the conditional node",
       .called_at = node_added_at,
       .is_graph_node = true});
  device::Status status;
  {
    const api::Unlocked unlocked;
    status = driver.platform.try_running(work);
  }
  if (!status.has_ended)
    throw Unsupported("a conditional node behind work that waits for the host is not supported");
  return status.failed ? std::nullopt : std::optional(*result);
}

CUgraphConditionalHandle create_condition(Graph& graph, unsigned initial, unsigned flags) {
  require(flags <= CU_GRAPH_COND_ASSIGN_DEFAULT, "there is no such flag");
  const auto& condition = graph.conditions.emplace_back(std::make_shared<Condition>(
      graph.context, flags != 0 ? std::optional(initial) : std::nullopt));
  graph.context.driver.conditions[condition->value->address] = condition;
  return condition->value->address;
}

Node conditional_node(Context& context, CUgraphConditionalHandle handle,
                      CUgraphConditionalNodeType type, unsigned bodies) {
  // By type: if, while, and a switch, which older toolkits have no name for.
  constexpr unsigned kMostBodies[] = {2, 1, 1 << 16};
  require(static_cast<unsigned>(type) < std::size(kMostBodies),
          "there is no such type of condition");
  require(bodies != 0 && bodies <= kMostBodies[type], "the node can't have that many bodies");
  const auto found = context.driver.conditions.find(handle);
  require(found != context.driver.conditions.end(), "the condition's handle was never created");
  Node node{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL,
            .parameters = type,
            .condition = found->second.lock()};
  require(!node.condition->node_added_at, "the handle belongs to another node");
  node.condition->node_added_at = api::Call::line();
  while (node.children.size() < bodies) node.children.push_back(std::make_shared<Graph>(context));
  return node;
}

}  // namespace gridlock::cuda
