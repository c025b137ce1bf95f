// Graphs. A node is a command, checked when the node is made.
#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <span>
#include <variant>
#include <vector>

#include "api/cuda/context.h"

namespace gridlock::cuda {

struct Node {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  device::Command command{};
  // As the program gave them, to give back.
  std::variant<std::monostate, CUDA_KERNEL_NODE_PARAMS, CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS,
               CUDA_HOST_NODE_PARAMS, CUevent, CUgraphConditionalNodeType>
      parameters{};
  std::vector<std::shared_ptr<Graph>> children{};  // a child graph, or a condition's bodies
  std::shared_ptr<GraphMemory> memory{};
  std::shared_ptr<Condition> condition{};
};

// A node in its place.
struct Vertex {
  Node node{};
  CUgraphNode handle = nullptr;
  CUgraphNode original = nullptr;  // what it was cloned from
  Graph* graph = nullptr;
  std::vector<CUgraphNode> dependencies{};
  bool enabled = true;
  std::vector<void*> argument_pointers{};  // lent out by kernel_parameters()
  std::vector<CUgraph> child_handles{};    // lent out by children_of()
};

struct Graph {
  explicit Graph(Context& context) : context(context) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  Vertex& vertex(CUgraphNode node) const { return context.driver.vertices[node]; }
  std::shared_ptr<Graph> clone() const;
  Vertex& clone_of(CUgraphNode original) const;
  // Each after its dependencies. Fails the call if there is a cycle.
  std::vector<const Vertex*> in_order() const;

  Context& context;
  std::vector<CUgraphNode> nodes;
  device::Event last_launch;  // launches of one executable graph run one after another
  unsigned long long flags = 0;
  std::vector<std::shared_ptr<Condition>>
      conditions;  // those made for it, even if no node has them
};

CUgraph create_graph(Context& context);
// Hands the graph to the program.
CUgraph add_graph(const std::shared_ptr<Graph>& graph);
CUgraphExec instantiate(const Graph& graph, unsigned long long flags);
// Gives an executable graph the parameters of another, if their shapes are the same.
CUgraphExecUpdateResultInfo update(const Graph& executable, const Graph& wanted);

// Every command of a node goes to the device through here.
device::Event submit(Driver& driver, const device::Stream& stream, device::Command command,
                     std::span<const device::Event> after = {});

api::UndoneWork undone_launch(const isa::Kernel& kernel, memory::HostLine line = {});
// Fails the call, by which the graph's launches are lost.
[[noreturn]] void fail_graph(const Graph& graph, CUresult error, std::string reason,
                             memory::HostLine spoiled_at = {});

// An array that the program passed.
std::span<const CUgraphNode> nodes_at(const CUgraphNode* nodes, std::size_t count);
// Fills an array of the program's, whose room is `*count`; with no array, gives the count.
void write_nodes(const std::vector<CUgraphNode>& nodes, CUgraphNode* array, std::size_t* count);

CUgraphNode add_node(Graph& graph, std::span<const CUgraphNode> dependencies, Node node);
// As above, for the arguments of either API's calls.
struct Position {
  CUgraphNode* result;
  CUgraph graph;
  const CUgraphNode* dependencies;
  std::size_t count;
};
Vertex& add_node(Driver& driver, const Position& at, Node node);
// Gives a node new parameters.
void replace_node(Vertex& vertex, Node node);
// The handles of its graphs, which last as long as the node.
std::vector<CUgraph>& children_of(Vertex& vertex);
CUgraph child_graph_of(Vertex& vertex);
void set_enabled(Vertex& vertex, bool enabled);
template <class Parameters>
const Parameters& parameters_of(const Vertex& vertex) {
  const auto* const parameters = std::get_if<Parameters>(&vertex.node.parameters);
  require(parameters != nullptr, "the node is of another type");
  return *parameters;
}
void remove_node(Driver& driver, CUgraphNode node);

// Every edge orders its two nodes fully, so edge data is ignored, and read back as zeros.
void add_edges(const Graph& graph, const CUgraphNode* from, const CUgraphNode* to,
               std::size_t count);
void remove_edges(const Graph& graph, const CUgraphNode* from, const CUgraphNode* to,
                  std::size_t count);
// These two fill arrays as write_nodes() does.
void write_edges(const Graph& graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* edges,
                 std::size_t* count);
void write_ends(const std::vector<CUgraphNode>& ends, CUgraphNode* array, CUgraphEdgeData* edges,
                std::size_t* count);
std::vector<CUgraphNode> roots(const Graph& graph);
std::vector<CUgraphNode> dependents(const Vertex& vertex);
std::set<CUgraphNode> with_ancestors(const Driver& driver, std::vector<CUgraphNode> nodes);

Node event_node(const Driver& driver, CUgraphNodeType type, CUevent event);
Node host_node(const Driver& driver, const CUDA_HOST_NODE_PARAMS& parameters);
Node child_node(const Graph& graph);

}  // namespace gridlock::cuda
