// Streams, events and host functions.
#include <cuda_runtime_api.h>

#include <algorithm>

#include "api/cudart/per_thread.h"
#include "api/cudart/state/streams.h"

namespace gridlock::cudart {
namespace {

// Priorities are kept, but change nothing: no program may rely on them for order.
constexpr int kLeastPriority = 0;
constexpr int kGreatestPriority = -5;

void create_stream(cudaStream_t* result, unsigned flags, int priority) {
  require(flags == cudaStreamDefault || flags == cudaStreamNonBlocking, "there is no such flag");
  const auto kind = flags == cudaStreamNonBlocking ? device::Stream::Kind::kIndependent
                                                   : device::Stream::Kind::kBlocking;
  cudaStream_t& handle = pointee(result);
  handle = streams().add(std::make_shared<StreamState>(
      StreamState{device().create_stream(kind), flags,
                  std::clamp(priority, kGreatestPriority, kLeastPriority)}));
}

void create_event(cudaEvent_t* result, unsigned flags) {
  constexpr unsigned kFlags =
      cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
  require((flags & ~kFlags) == 0, "there is no such flag");
  cudaEvent_t& handle = pointee(result);
  handle = events().add(std::make_shared<EventState>(EventState{flags}));
}

// Null if it was never recorded.
device::Event recorded_work(cudaEvent_t event) {
  if (!events()[event].capture.expired()) {
    fail(cudaErrorCapturedEvent, "the event was last recorded in a capture");
  }
  return events()[event].recorded;
}

device::Status poll(const device::Event& work) {
  device::Status status;
  unlocked([&] { status = device().poll(work); });
  if (!status.has_ended) fail(cudaErrorNotReady, {});
  return status;
}

std::uint64_t time_of(cudaEvent_t event) {
  const device::Event work = recorded_work(event);
  if (!work || (events()[event].flags & cudaEventDisableTiming) != 0) {
    fail(cudaErrorInvalidResourceHandle, "an event was never recorded, or has timing disabled");
  }
  return poll(work).ended;
}

}  // namespace

extern "C" {

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return call(__func__, [&] { create_stream(stream, cudaStreamDefault, kLeastPriority); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return call(__func__, [&] { create_stream(stream, flags, kLeastPriority); });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return call(__func__, [&] { create_stream(stream, flags, priority); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call(__func__, [&] { streams().remove(stream); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return call(__func__, [&] {
    store_if_wanted(least, kLeastPriority);
    store_if_wanted(greatest, kGreatestPriority);
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return call(__func__, [&] { pointee(priority) = stream_state(stream)->priority; });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return call(__func__, [&] { pointee(flags) = stream_state(stream)->flags; });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return call(__func__, [&] { pointee(id) = stream_state(stream)->stream.id + 1; });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* ordinal) {
  return call(__func__, [&] {
    stream_state(stream);
    pointee(ordinal) = 0;
  });
}

// A stream's attributes are all hints about speed.
cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaLaunchAttributeID id,
                                   const cudaLaunchAttributeValue* value) {
  return call(__func__, [&] { stream_state(stream)->attributes[id] = pointee(value); });
}

cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaLaunchAttributeID id,
                                   cudaLaunchAttributeValue* value) {
  return call(__func__, [&] { pointee(value) = stream_state(stream)->attributes[id]; });
}

cudaError_t cudaStreamCopyAttributes(cudaStream_t to, cudaStream_t from) {
  return call(__func__, [&] { stream_state(to)->attributes = stream_state(from)->attributes; });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call(__func__, [&] { synchronize(stream); });
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return call(__func__, [&] {
    const device::Stream stream = uncaptured_stream(handle);
    bool is_idle = false;
    unlocked([&] { is_idle = device().poll(stream); });
    if (!is_idle) fail(cudaErrorNotReady, {});
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return call(__func__, [&] { wait_for_event(stream, event, flags == cudaEventWaitExternal); });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return call(__func__, [&] { enqueue(stream, host_node({function, data})); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned flags) {
  return call(__func__, [&] {
    require(callback != nullptr && flags == 0, "the callback is null, or the flags aren't 0");
    device().submit(uncaptured_stream(stream),
                    command(device::HostFunction{[=] { callback(stream, sticky_error(), data); }}));
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return call(__func__, [&] { create_event(event, cudaEventDefault); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call(__func__, [&] { create_event(event, flags); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call(__func__, [&] { events().remove(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call(__func__, [&] { record_event(event, stream, false); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return call(__func__, [&] { record_event(event, stream, flags == cudaEventRecordExternal); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return call(__func__, [&] {
    if (const device::Event work = recorded_work(event)) poll(work);
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call(__func__, [&] {
    if (const device::Event work = recorded_work(event)) unlocked([&] { device().wait(work); });
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return call(__func__, [&] {
    const auto nanoseconds = static_cast<std::int64_t>(time_of(end) - time_of(start));
    pointee(milliseconds) = static_cast<float>(nanoseconds) / 1e6F;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return call(__func__, [&] { begin_capture(stream, nullptr, mode); });
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t* dependencies,
                                          const cudaGraphEdgeData*, std::size_t count,
                                          cudaStreamCaptureMode mode) {
  return call(__func__, [&] {
    graphs().share(graph);
    const auto frontier = nodes_at(dependencies, count);
    begin_capture(stream, graph, mode);
    stream_state(stream)->frontier.assign(frontier.begin(), frontier.end());
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return call(__func__, [&] {
    store_if_wanted<cudaGraph_t>(graph, nullptr);
    store_if_wanted(graph, end_capture(stream));
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return call(__func__, [&] { pointee(status) = stream_state(stream)->capture_status(); });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return query(__func__, [&] { std::swap(pointee(mode), thread_capture_mode()); });
}

}  // extern "C"

GRIDLOCK_PER_THREAD(cudaStreamGetPriority, _ptsz);
GRIDLOCK_PER_THREAD(cudaStreamGetFlags, _ptsz);
GRIDLOCK_PER_THREAD(cudaStreamGetId, _ptsz);
GRIDLOCK_PER_THREAD(cudaStreamGetDevice, _ptsz);
GRIDLOCK_PER_THREAD(cudaStreamSetAttribute, _ptsz);
GRIDLOCK_PER_THREAD(cudaStreamGetAttribute, _ptsz);
GRIDLOCK_PER_THREAD(cudaStreamCopyAttributes, _ptsz);
GRIDLOCK_PER_THREAD(cudaStreamSynchronize, _ptsz);
GRIDLOCK_PER_THREAD(cudaStreamQuery, _ptsz);
GRIDLOCK_PER_THREAD(cudaStreamWaitEvent, _ptsz);
GRIDLOCK_PER_THREAD(cudaLaunchHostFunc, _ptsz);
GRIDLOCK_PER_THREAD(cudaStreamAddCallback, _ptsz);
GRIDLOCK_PER_THREAD(cudaEventRecord, _ptsz);
GRIDLOCK_PER_THREAD(cudaEventRecordWithFlags, _ptsz);
GRIDLOCK_PER_THREAD(cudaStreamBeginCapture, _ptsz);
GRIDLOCK_PER_THREAD(cudaStreamBeginCaptureToGraph, _ptsz);
GRIDLOCK_PER_THREAD(cudaStreamEndCapture, _ptsz);
GRIDLOCK_PER_THREAD(cudaStreamIsCapturing, _ptsz);

}  // namespace gridlock::cudart
