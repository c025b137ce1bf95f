// Runs what a launch's kernels queued, and what that queues in turn. CUDA doesn't promise that a
// child runs beside its parent, so here each starts when its parent's threads have exited.
#pragma once

#include <deque>
#include <functional>

#include "check/streams/launch_tree.h"
#include "device/work.h"
#include "machine/device_queue.h"

namespace gridlock::device {

class ChildWork {
 public:
  using Commands = std::vector<machine::DeviceCommand>;
  // Carries out one command, gives it its footprint, and returns what it queued. Nothing once it
  // has failed.
  using Run = std::function<std::optional<Commands>(const Event&)>;

  ChildWork(Work& root, check::ConflictSink& sink, Run run)
      : root_(root), tree_(sink), run_(std::move(run)) {}

  // To all other work, what they touch is then a part of the root's footprint. Throws Unsupported.
  void run_all(const Commands& commands);

 private:
  using Node = check::LaunchTree::Node;

  // The node has run. This goes on through its children, and then its tail launches.
  void finish(const Node& node, const Commands& commands);
  // Returns the tail launches.
  Commands run_children(const Node& parent, const Commands& commands);
  // Null if it failed.
  const Node* run_one(const machine::DeviceCommand& command, Node node, Commands& queued);

  Work& root_;
  std::deque<Event> work_;
  std::deque<Node> nodes_;
  check::LaunchTree tree_;
  Run run_;
  bool has_failed_ = false;
};

}  // namespace gridlock::device
