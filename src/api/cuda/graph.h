// Graphs. A node is a command, checked when the node is made; a launch puts the nodes on streams,
// so that nodes with no path between them are unordered, and can race.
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
               CUDA_HOST_NODE_PARAMS, CUevent>
      parameters{};
  std::shared_ptr<Graph> child{};
  std::shared_ptr<GraphMemory> memory{};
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
};

CUgraph create_graph(Context& context);
// Hands the graph to the program.
CUgraph add_graph(const std::shared_ptr<Graph>& graph);
CUgraphExec instantiate(const Graph& graph, unsigned long long flags);
// Gives an executable graph the parameters of another, if their shapes are the same.
CUgraphExecUpdateResultInfo update(const Graph& executable, const Graph& wanted);
void launch_graph(Graph& graph, const device::Stream& stream);

// Every command of a node goes to the device through here.
device::Event submit(Driver& driver, const device::Stream& stream, device::Command command,
                     std::span<const device::Event> after = {});

api::UndoneWork undone_launch(const isa::Kernel& kernel, memory::HostLine line = {});
// Fails the call, by which the graph's launches are lost.
[[noreturn]] void fail_graph(const Graph& graph, CUresult error, std::string reason);

// An array that the program passed.
std::span<const CUgraphNode> nodes_at(const CUgraphNode* nodes, std::size_t count);
// Fills an array of the program's, whose room is `*count`; with no array, gives the count.
void write_nodes(const std::vector<CUgraphNode>& nodes, CUgraphNode* array, std::size_t* count);

CUgraphNode add_node(Graph& graph, std::span<const CUgraphNode> dependencies, Node node);
// Gives a node new parameters.
void replace_node(Vertex& vertex, Node node);
void remove_node(Driver& driver, CUgraphNode node);

// Every edge orders its two nodes fully.
void add_edge(const Graph& graph, CUgraphNode from, CUgraphNode to);
void remove_edge(const Graph& graph, CUgraphNode from, CUgraphNode to);
std::vector<CUgraphNode> roots(const Graph& graph);
std::vector<CUgraphNode> dependents(const Vertex& vertex);
std::set<CUgraphNode> with_ancestors(const Driver& driver, std::vector<CUgraphNode> nodes);

Node event_node(const Driver& driver, CUgraphNodeType type, CUevent event);
Node host_node(const Driver& driver, const CUDA_HOST_NODE_PARAMS& parameters);
Node child_node(const Graph& graph);

}  // namespace gridlock::cuda
