#pragma once

#include <span>
#include <vector>

#include "api/opencl/queue.h"

namespace gridlock::opencl {

struct Event : ObjectOf<cl_event, CL_INVALID_EVENT> {
  std::shared_ptr<Context> context;
  std::shared_ptr<Queue> queue;  // null for a user event
  cl_command_type type = CL_COMMAND_USER;
  cl_int user_status = CL_SUBMITTED;
  device::Event work;
  std::vector<device::Event> callbacks;
};

// One at least, and all of one context.
std::vector<std::shared_ptr<Event>> get_events(cl_uint count, const cl_event* handles);

// False if any of the work failed. Hosts expect its callbacks to have been called by the return.
bool wait_for(std::span<const device::Event> work, std::span<const device::Event> callbacks);

// Throws if a kernel has failed, as a driver does from then on.
void require_no_fault();

}  // namespace gridlock::opencl
