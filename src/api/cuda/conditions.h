// The values that decide a graph's conditional nodes. A handle is the address of its value in
// device memory, so that kernels which set it, and the node which reads it, can race.
#pragma once

#include <optional>

#include "api/cuda/graph.h"

namespace gridlock::cuda {

struct Condition {
  Condition(Context& context, std::optional<std::uint32_t> initial);
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;
  ~Condition();

  // Queues the store of its initial value, if it has one.
  void reset(const device::Stream& stream) const;
  // Runs the stream's work, and gives the value after it; nothing if that work failed.
  std::optional<std::uint32_t> read(const device::Stream& stream) const;

  Driver& driver;
  std::optional<std::uint32_t> initial;
  memory::Allocation* value;
  memory::HostLine node_added_at{};
};

CUgraphConditionalHandle create_condition(Graph& graph, unsigned initial, unsigned flags);
// Its bodies are empty.
Node conditional_node(Context& context, CUgraphConditionalHandle handle,
                      CUgraphConditionalNodeType type, unsigned bodies);

}  // namespace gridlock::cuda
