// Command queues, and the way that every clEnqueue call takes to the device.
#pragma once

#include <optional>
#include <vector>

#include "api/opencl/context.h"
#include "device/command.h"
#include "device/stream.h"

namespace gridlock::opencl {

using Action = decltype(device::Command::action);

struct Queue : ObjectOf<cl_command_queue, CL_INVALID_COMMAND_QUEUE> {
  std::shared_ptr<Context> context;
  cl_command_queue_properties flags = 0;
  std::vector<cl_queue_properties> properties;
  std::optional<device::Stream> stream;  // out of order, each command has its own
  std::vector<device::Event> tips;       // all of its commands have ended when these have
  device::Event barrier;                 // the latest, if any
  std::vector<device::Event> callbacks;  // of its events, since it was last finished
};

// One clEnqueue call. Making it checks the queue and the wait list, and changes nothing.
class Submission {
 public:
  Submission(cl_command_queue queue, cl_uint wait_count, const cl_event* wait_list,
             cl_event* event);

  const std::shared_ptr<Context>& context() const { return queue_->context; }

  device::Event submit(cl_command_type type, Action action);
  // For a marker or barrier with no wait list.
  void follow_whole_queue();
  // After submit(), for a call that blocks.
  void wait() const;

 private:
  std::shared_ptr<Queue> queue_;
  std::vector<device::Event> after_;
  cl_event* event_;
  device::Event work_;
};

// Runs host code once the work has ended, on no queue.
device::Event call_after(std::span<const device::Event> work, device::HostFunction function);

}  // namespace gridlock::opencl
