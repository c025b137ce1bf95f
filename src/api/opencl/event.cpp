#include "api/opencl/event.h"

#include "api/common/process.h"
#include "api/opencl/answer.h"
#include "api/opencl/entry.h"

namespace gridlock::opencl {
namespace {

// What NVIDIA's driver gives for a kernel that faulted or was stopped by the watchdog.
constexpr cl_int kKernelFailed = CL_OUT_OF_RESOURCES;

cl_int code_of(const device::Status& status) {
  if (!status.has_ended) return CL_SUBMITTED;
  if (!status.failed) return CL_COMPLETE;
  return api::platform().fault() != device::Ending::kFinished
             ? kKernelFailed
             : CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
}

// A host that learns that the event has ended is ordered after it.
cl_int query(const Event& event, device::Platform::IsWaiting is_waiting) {
  if (event.queue == nullptr) return event.user_status;
  const api::Unlocked unlocked;
  return code_of(api::platform().query(event.work, is_waiting));
}

cl_event create_user_event(cl_context context) {
  const auto event = std::make_shared<Event>();
  event->context = get<Context>(context);
  event->work = api::platform().create_user_event();
  ++event->context->open_user_events;
  return event->hand_out();
}

void set_user_event_status(cl_event handle, cl_int status) {
  const auto event = get<Event>(handle);
  require(event->queue == nullptr, CL_INVALID_EVENT, "that is no user event");
  require(status <= CL_COMPLETE, CL_INVALID_VALUE, "the status must be CL_COMPLETE or negative");
  require(event->user_status == CL_SUBMITTED, CL_INVALID_OPERATION, "its status is set already");
  event->user_status = status;
  --event->context->open_user_events;
  api::platform().signal(event->work, status != CL_COMPLETE);
}

void wait_for_events(cl_uint count, const cl_event* handles) {
  std::vector<device::Event> work, callbacks;
  for (const std::shared_ptr<Event>& event : get_events(count, handles)) {
    work.push_back(event->work);
    callbacks.insert(callbacks.end(), event->callbacks.begin(), event->callbacks.end());
    event->callbacks.clear();
  }
  if (!wait_for(work, callbacks)) throw Error{CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, ""};
}

void get_event_info(cl_event handle, cl_event_info what, size_t room, void* place, size_t* size) {
  const auto event = get<Event>(handle);
  const Answer answer{room, place, size};
  switch (what) {
    case CL_EVENT_COMMAND_QUEUE:
      return answer.value<cl_command_queue>(event->queue ? event->queue->handle() : nullptr);
    case CL_EVENT_CONTEXT:
      return answer.value<cl_context>(event->context->handle());
    case CL_EVENT_COMMAND_TYPE:
      return answer.value<cl_command_type>(event->type);
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
      return answer.value<cl_int>(place != nullptr ? query(*event, api::polls_status) : CL_QUEUED);
    case CL_EVENT_REFERENCE_COUNT:
      return answer.value<cl_uint>(event->references());
    default:
      Answer::unknown();
  }
}

void get_profiling_info(cl_event handle, cl_profiling_info what, size_t room, void* place,
                        size_t* size) {
  const auto event = get<Event>(handle);
  require(event->queue != nullptr && (event->queue->flags & CL_QUEUE_PROFILING_ENABLE) != 0,
          CL_PROFILING_INFO_NOT_AVAILABLE, "its queue lacks CL_QUEUE_PROFILING_ENABLE");
  if (query(*event, api::polls_time) != CL_COMPLETE) {
    throw Error{CL_PROFILING_INFO_NOT_AVAILABLE, ""};
  }
  const device::Status status = api::platform().status(event->work);
  const Answer answer{room, place, size};
  switch (what) {
    case CL_PROFILING_COMMAND_QUEUED:
    case CL_PROFILING_COMMAND_SUBMIT:
      return answer.value<cl_ulong>(status.submitted);
    case CL_PROFILING_COMMAND_START:
      return answer.value<cl_ulong>(status.started);
    case CL_PROFILING_COMMAND_END:
    case CL_PROFILING_COMMAND_COMPLETE:
      return answer.value<cl_ulong>(status.ended);
    default:
      Answer::unknown();
  }
}

// Callbacks for the earlier states come late, which the specification allows.
void set_event_callback(cl_event handle, cl_int state, void (*notify)(cl_event, cl_int, void*),
                        void* user_data) {
  const auto event = get<Event>(handle);
  require(notify != nullptr, CL_INVALID_VALUE, "the callback is null");
  require(state == CL_SUBMITTED || state == CL_RUNNING || state == CL_COMPLETE, CL_INVALID_VALUE,
          "no callback can wait for that state");
  event->retain();
  const auto function = [=] {
    const api::Locked locked;
    const auto ended = std::static_pointer_cast<Event>(Object::find(handle));
    if (ended == nullptr) return;  // the host released it too often
    const cl_int status =
        ended->queue == nullptr ? ended->user_status : code_of(api::platform().status(ended->work));
    {
      const api::Unlocked unlocked;
      notify(handle, status < 0 ? status : state, user_data);
    }
    if (ended->references() > 0) ended->release();
  };
  const device::Event called = call_after(
      {&event->work, 1}, {function, host::effects_of(reinterpret_cast<const void*>(notify))});
  event->callbacks.push_back(called);
  if (event->queue != nullptr) event->queue->callbacks.push_back(called);
}

}  // namespace

std::vector<std::shared_ptr<Event>> get_events(cl_uint count, const cl_event* handles) {
  require(count > 0 && handles != nullptr, CL_INVALID_VALUE, "the list of events is empty");
  std::vector<std::shared_ptr<Event>> events;
  for (cl_event handle : std::span(handles, count)) {
    events.push_back(get<Event>(handle));
    require_same(events.back()->context, events.front()->context);
  }
  return events;
}

bool wait_for(std::span<const device::Event> work, std::span<const device::Event> callbacks) {
  const api::Unlocked unlocked;
  bool succeeded = true;
  for (const device::Event& event : work) succeeded &= !api::platform().wait(event).failed;
  for (const device::Event& callback : callbacks) api::platform().poll(callback);
  return succeeded;
}

void require_no_fault() {
  if (api::platform().fault() != device::Ending::kFinished) throw Error{kKernelFailed, ""};
}

void bind_events(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clCreateUserEvent, create_user_event);
  GRIDLOCK_BIND(table, clSetUserEventStatus, set_user_event_status);
  GRIDLOCK_BIND(table, clRetainEvent, retain<Event>);
  GRIDLOCK_BIND(table, clReleaseEvent, release<Event>);
  GRIDLOCK_BIND(table, clWaitForEvents, wait_for_events);
  GRIDLOCK_BIND(table, clGetEventInfo, get_event_info);
  GRIDLOCK_BIND(table, clGetEventProfilingInfo, get_profiling_info);
  GRIDLOCK_BIND(table, clSetEventCallback, set_event_callback);
}

}  // namespace gridlock::opencl
