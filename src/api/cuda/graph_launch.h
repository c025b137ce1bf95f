// A launch puts a graph's nodes on streams, so that nodes with no path between them are unordered,
// and can race.
#pragma once

#include "api/cuda/graph.h"

namespace gridlock::cuda {

// Runs the steps of a launch. If they fail, the graph has not run.
template <class Steps>
void as_graph_launch(Steps steps) {
  try {
    steps();
  } catch (Failure& failure) {
    failure.harm.undone = {{api::UndoneWork::Kind::kGraph}};
    throw;
  }
}

// What a conditional node will launch depends on the work before it, so that work runs now. This
// orders nothing.
void launch_graph(CUgraphExec graph, Stream& stream);

}  // namespace gridlock::cuda
