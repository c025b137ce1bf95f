#include "api/opencl/queue.h"

#include "api/common/process.h"
#include "api/opencl/entry.h"
#include "api/opencl/event.h"
#include "api/opencl/platform.h"

namespace gridlock::opencl {
namespace {

std::shared_ptr<Queue> make_queue(cl_context context, cl_device_id device,
                                  cl_command_queue_properties flags) {
  auto queue = std::make_shared<Queue>();
  queue->context = get<Context>(context);
  require_device(device);
  constexpr cl_command_queue_properties kOnDevice = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
  require((flags & ~(kQueueProperties | kOnDevice)) == 0, CL_INVALID_VALUE, "a flag is unknown");
  if ((flags & kOnDevice) != 0) throw Unsupported("queues on the device are not supported");
  queue->flags = flags;
  if ((flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0) {
    queue->stream = api::platform().create_stream();
  }
  return queue;
}

cl_command_queue create_queue(cl_context context, cl_device_id device,
                              cl_command_queue_properties flags) {
  return make_queue(context, device, flags)->hand_out();
}

cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
                                              const cl_queue_properties* list) {
  std::vector<cl_queue_properties> properties = copy_properties(list);
  cl_command_queue_properties flags = 0;
  bool others = false;
  for (size_t i = 0; i + 1 < properties.size(); i += 2) {
    if (properties[i] == CL_QUEUE_PROPERTIES) flags = properties[i + 1];
    others = others || properties[i] != CL_QUEUE_PROPERTIES;
  }
  const std::shared_ptr<Queue> queue = make_queue(context, device, flags);
  require(!others, CL_INVALID_VALUE, "a property is unknown");
  queue->properties = std::move(properties);
  return queue->hand_out();
}

void get_queue_info(cl_command_queue handle, cl_command_queue_info what, size_t room, void* place,
                    size_t* size) {
  const auto queue = get<Queue>(handle);
  const Answer answer{room, place, size};
  switch (what) {
    case CL_QUEUE_CONTEXT:
      return answer.value<cl_context>(queue->context->handle());
    case CL_QUEUE_DEVICE:
      return answer.value<cl_device_id>(the_device());
    case CL_QUEUE_REFERENCE_COUNT:
      return answer.value<cl_uint>(queue->references());
    case CL_QUEUE_PROPERTIES:
      return answer.value<cl_command_queue_properties>(queue->flags);
    case CL_QUEUE_PROPERTIES_ARRAY:
      return answer.list<cl_queue_properties>(queue->properties);
    case CL_QUEUE_DEVICE_DEFAULT:
      return answer.value<cl_command_queue>(nullptr);
    case CL_QUEUE_SIZE:
      throw Error{CL_INVALID_COMMAND_QUEUE, "only a queue on the device has a size"};
    default:
      Answer::unknown();
  }
}

// The device has each command as soon as it is enqueued.
void flush(cl_command_queue queue) { get<Queue>(queue); }

void finish(cl_command_queue handle) {
  const auto queue = get<Queue>(handle);
  const std::vector<device::Event> tips = queue->tips;
  wait_for(tips, std::exchange(queue->callbacks, {}));
  if (queue->tips == tips) queue->tips.clear();
  require_no_fault();
}

void enqueue_marker_with_list(cl_command_queue queue, cl_uint count, const cl_event* list,
                              cl_event* event) {
  Submission submission(queue, count, list, event);
  if (count == 0) submission.follow_whole_queue();
  submission.submit(CL_COMMAND_MARKER, device::Marker{});
}

void enqueue_barrier_with_list(cl_command_queue queue, cl_uint count, const cl_event* list,
                               cl_event* event) {
  Submission submission(queue, count, list, event);
  if (count == 0) submission.follow_whole_queue();
  submission.submit(CL_COMMAND_BARRIER, device::Marker{});
}

void enqueue_marker(cl_command_queue queue, cl_event* event) {
  require(event != nullptr, CL_INVALID_VALUE, "a marker needs an event");
  enqueue_marker_with_list(queue, 0, nullptr, event);
}

void enqueue_barrier(cl_command_queue queue) {
  enqueue_barrier_with_list(queue, 0, nullptr, nullptr);
}

void enqueue_wait_for_events(cl_command_queue queue, cl_uint count, const cl_event* list) {
  get_events(count, list);
  enqueue_barrier_with_list(queue, count, list, nullptr);
}

}  // namespace

Submission::Submission(cl_command_queue queue, cl_uint wait_count, const cl_event* wait_list,
                       cl_event* event)
    : queue_(get<Queue>(queue)), event_(event) {
  require_list(wait_count, wait_list, CL_INVALID_EVENT_WAIT_LIST);
  for (cl_event handle : std::span(wait_list, wait_count)) {
    const auto awaited = get<Event>(handle, CL_INVALID_EVENT_WAIT_LIST);
    require_same(awaited->context, context());
    after_.push_back(awaited->work);
  }
}

void Submission::follow_whole_queue() {
  if (!queue_->stream) after_ = std::exchange(queue_->tips, {});
}

device::Event Submission::submit(cl_command_type type, Action action) {
  device::Platform& platform = api::platform();
  if (queue_->barrier) after_.push_back(queue_->barrier);
  work_ = platform.submit(queue_->stream ? *queue_->stream : platform.create_stream(),
                          api::command(std::move(action), report::Language::kOpenCl), after_);
  if (queue_->stream) {
    queue_->tips.clear();
  } else if (type == CL_COMMAND_BARRIER) {
    queue_->barrier = work_;
  }
  queue_->tips.push_back(work_);

  if (event_ != nullptr) {
    const auto event = std::make_shared<Event>();
    event->context = context();
    event->queue = queue_;
    event->type = type;
    event->work = work_;
    *event_ = event->hand_out();
  }
  return work_;
}

void Submission::wait() const {
  if (wait_for({&work_, 1}, {})) return;
  require_no_fault();
  throw Error{CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event before it failed"};
}

device::Event call_after(std::span<const device::Event> work, device::HostFunction function) {
  device::Platform& platform = api::platform();
  return platform.submit(platform.create_stream(),
                         {.action = std::move(function),
                          .call = api::Call::name(),
                          .language = report::Language::kOpenCl},
                         work);
}

void bind_queues(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clCreateCommandQueue, create_queue);
  GRIDLOCK_BIND(table, clCreateCommandQueueWithProperties, create_queue_with_properties);
  GRIDLOCK_BIND(table, clRetainCommandQueue, retain<Queue>);
  GRIDLOCK_BIND(table, clReleaseCommandQueue, release<Queue>);
  GRIDLOCK_BIND(table, clGetCommandQueueInfo, get_queue_info);
  GRIDLOCK_BIND(table, clFlush, flush);
  GRIDLOCK_BIND(table, clFinish, finish);
  GRIDLOCK_BIND(table, clEnqueueMarkerWithWaitList, enqueue_marker_with_list);
  GRIDLOCK_BIND(table, clEnqueueBarrierWithWaitList, enqueue_barrier_with_list);
  GRIDLOCK_BIND(table, clEnqueueMarker, enqueue_marker);
  GRIDLOCK_BIND(table, clEnqueueBarrier, enqueue_barrier);
  GRIDLOCK_BIND(table, clEnqueueWaitForEvents, enqueue_wait_for_events);
}

}  // namespace gridlock::opencl
