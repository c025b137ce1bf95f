// Graphs. A node is a command, checked when the node is made; a launch puts the nodes on streams,
// so that nodes with no path between them are unordered, and can race.
#pragma once

#include <driver_types.h>

#include <cstddef>
#include <memory>
#include <set>
#include <span>
#include <variant>
#include <vector>

#include "api/cudart/state/handles.h"
#include "device/stream.h"

namespace gridlock::cudart {

struct Graph;
struct GraphMemory;

struct Node {
  cudaGraphNodeType type = cudaGraphNodeTypeEmpty;
  device::Command command{};
  // As the program gave them, to give back.
  std::variant<std::monostate, cudaKernelNodeParams, cudaMemcpy3DParms, cudaMemsetParams,
               cudaHostNodeParams, cudaEvent_t>
      parameters{};
  std::shared_ptr<Graph> child{};
  std::shared_ptr<GraphMemory> memory{};
};

// A node in its place.
struct Vertex {
  Node node{};
  cudaGraphNode_t handle = nullptr;
  cudaGraphNode_t original = nullptr;  // what it was cloned from
  Graph* graph = nullptr;
  std::vector<cudaGraphNode_t> dependencies{};
  bool enabled = true;
  std::vector<void*> argument_pointers{};  // lent out by cudaGraphKernelNodeGetParams
};

struct Graph {
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  std::shared_ptr<Graph> clone() const;
  Vertex& clone_of(cudaGraphNode_t original) const;
  // Each after its dependencies. Fails the call if there is a cycle.
  std::vector<const Vertex*> in_order() const;

  std::vector<cudaGraphNode_t> nodes;
  device::Event last_launch;  // launches of one executable graph run one after another
  unsigned long long flags = 0;
};

Handles<cudaGraph_t, Graph>& graphs();
Handles<cudaGraphExec_t, Graph>& executable_graphs();
Handles<cudaGraphNode_t, Vertex>& vertices();

// An array that the program passed.
std::span<const cudaGraphNode_t> nodes_at(const cudaGraphNode_t* nodes, std::size_t count);
// Fills an array of the program's, whose room is `*count`; with no array, gives the count.
void write_nodes(const std::vector<cudaGraphNode_t>& nodes, cudaGraphNode_t* array,
                 std::size_t* count);

cudaGraphNode_t add_node(cudaGraph_t graph, std::span<const cudaGraphNode_t> dependencies,
                         Node node);
std::set<cudaGraphNode_t> with_ancestors(std::vector<cudaGraphNode_t> nodes);
void launch_graph(Graph& graph, const device::Stream& stream);

// Gives a node new parameters.
void replace_node(Vertex& vertex, Node node);

Node event_node(cudaGraphNodeType type, cudaEvent_t event);
Node host_node(const cudaHostNodeParams& parameters);
Node child_node(const Graph& graph);

}  // namespace gridlock::cudart
