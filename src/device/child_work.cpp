#include "device/child_work.h"

#include <fmt/core.h>

#include "base/unsupported.h"
#include "check/streams/overlap.h"
#include "device/findings.h"

namespace gridlock::device {
namespace {

using machine::DeviceCommand;
using Kind = DeviceCommand::Kind;

// Each level takes some of the host's stack. Tail launches don't count.
constexpr u32 kDeepestNesting = 256;

Command command_for(const DeviceCommand& queued) {
  Command command{.called_at = [site = queued.site] { return locate(*site); }};
  if (queued.kind == Kind::kLaunch) {
    command.action = KernelLaunch{queued.launch};
  } else if (queued.kind == Kind::kCopy) {
    command.action = Copy{{queued.to}, {queued.from}, {queued.bytes}};
    command.call = "cudaMemcpyAsync";
  } else {
    command.action = Fill{{queued.to}, {queued.bytes}, {static_cast<std::byte>(queued.from)}};
    command.call = "cudaMemsetAsync";
  }
  return command;
}

// One touch for each line and way, however many launches ran that line.
void add_touches(memory::Footprint& whole, const std::deque<Event>& parts) {
  std::map<std::tuple<u32, std::string, u32, bool, bool>, memory::Touch> merged;
  for (const Event& part : parts) {
    for (const memory::Touch& touch : part->footprint) {
      const Location line =
          touch.location.file.empty() ? part->command.called_at() : touch.location;
      memory::Touch& kept =
          merged
              .try_emplace({touch.allocation->id, line.file, line.line, touch.writes, touch.strong},
                           memory::Touch{.allocation = touch.allocation,
                                         .writes = touch.writes,
                                         .strong = touch.strong,
                                         .location = line,
                                         .system_wide = touch.system_wide})
              .first->second;
      kept.ranges.insert(kept.ranges.end(), touch.ranges.begin(), touch.ranges.end());
    }
  }
  for (auto& [key, touch] : merged) {
    check::sort_and_merge(touch.ranges, touch.allocation->size);
    whole.push_back(std::move(touch));
  }
}

}  // namespace

void ChildWork::run_all(const Commands& commands) {
  Node& root = nodes_.emplace_back(Node{operation_of(root_), &root_.footprint});
  root.operation.serial = 0;
  tree_.add(root);
  finish(root, commands);
  add_touches(root_.footprint, work_);
}

void ChildWork::finish(const Node& node, const Commands& commands) {
  const Commands first_tails = run_children(node, commands);
  std::deque<DeviceCommand> tails(first_tails.begin(), first_tails.end());
  while (!tails.empty()) {
    Commands queued;
    const Node* const tail = run_one(tails.front(), node, queued);
    if (tail == nullptr) return;
    tails.pop_front();
    queued = run_children(*tail, queued);
    tails.insert(tails.begin(), queued.begin(), queued.end());
  }
}

ChildWork::Commands ChildWork::run_children(const Node& parent, const Commands& commands) {
  struct StreamState {
    u64 last = 0;
    std::shared_ptr<const check::StreamClock> awaited{};
  };
  std::map<u64, StreamState> streams;
  std::map<u64, check::StreamClock> events;
  Commands tails;
  for (const DeviceCommand& command : commands) {
    StreamState& stream = streams[command.stream];
    const auto known = [&] { return stream.awaited ? *stream.awaited : check::StreamClock{}; };
    if (command.kind == Kind::kRecordEvent) {
      (events[command.to] = known()).raise(command.stream, stream.last);
    } else if (command.kind == Kind::kWaitForEvent) {
      check::StreamClock clock = known();
      clock.join(events[command.to]);
      stream.awaited = std::make_shared<const check::StreamClock>(std::move(clock));
    } else if (command.stream == DeviceCommand::kTailStream) {
      tails.push_back(command);
    } else {
      if (parent.depth == kDeepestNesting) {
        throw Unsupported(
            fmt::format("launches are nested deeper than the limit of {}", kDeepestNesting),
            locate(*command.site));
      }
      stream.last = nodes_.size();
      Commands queued;
      const Node* const child =
          run_one(command,
                  {{},
                   nullptr,
                   &parent,
                   {command.stream, stream.last, command.flag, stream.awaited},
                   parent.depth + 1},
                  queued);
      if (child == nullptr) return {};
      finish(*child, queued);
    }
  }
  return tails;
}

const ChildWork::Node* ChildWork::run_one(const DeviceCommand& command, Node node,
                                          Commands& queued) {
  if (has_failed_) return nullptr;
  const Event& work = work_.emplace_back(std::make_shared<Work>());
  work->serial = root_.serial;
  work->stream = root_.stream;
  work->command = command_for(command);
  std::optional<Commands> result = run_(work);
  node.operation = operation_of(*work);
  node.operation.serial = nodes_.size();
  node.operation.is_from_kernel = true;
  node.footprint = &work->footprint;
  tree_.add(nodes_.emplace_back(std::move(node)));
  has_failed_ = !result;
  if (!result) return nullptr;
  queued = *std::move(result);
  return &nodes_.back();
}

}  // namespace gridlock::device
