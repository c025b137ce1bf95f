// Streams, events and host functions.
#include <cuda_runtime_api.h>

#include <bit>
#include <utility>

#include "api/cuda/streams.h"
#include "api/cudart/nodes.h"

namespace gridlock::cudart {
namespace {

void new_stream(cudaStream_t* result, unsigned flags, int priority = kLeastPriority) {
  cudaStream_t& handle = pointee(result);
  handle = create_stream(context(), flags, priority);
}

void new_event(cudaEvent_t* result, unsigned flags) {
  cudaEvent_t& handle = pointee(result);
  handle = create_event(context(), flags);
}

CUlaunchAttributeValue& attribute_of(cudaStream_t stream, cudaLaunchAttributeID id) {
  return stream_of(stream).attributes[static_cast<CUlaunchAttributeID>(id)];
}

}  // namespace

extern "C" {

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return call(__func__, [&] { new_stream(stream, cudaStreamDefault); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return call(__func__, [&] { new_stream(stream, flags); });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return call(__func__, [&] { new_stream(stream, flags, priority); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call(__func__, [&] { core().streams.remove(stream); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return call(__func__, [&] {
    store_if_wanted(least, kLeastPriority);
    store_if_wanted(greatest, kGreatestPriority);
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return call(__func__, [&] { pointee(priority) = stream_of(stream).priority; });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return call(__func__, [&] { pointee(flags) = stream_of(stream).flags; });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return call(__func__, [&] { pointee(id) = stream_of(stream).id(); });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* ordinal) {
  return call(__func__, [&] {
    pointee(ordinal) = static_cast<int>(stream_of(stream).context.device.ordinal);
  });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaLaunchAttributeID id,
                                   const cudaLaunchAttributeValue* value) {
  return call(__func__, [&] {
    attribute_of(stream, id) = std::bit_cast<CUlaunchAttributeValue>(pointee(value));
  });
}

cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaLaunchAttributeID id,
                                   cudaLaunchAttributeValue* value) {
  return call(__func__, [&] {
    pointee(value) = std::bit_cast<cudaLaunchAttributeValue>(attribute_of(stream, id));
  });
}

cudaError_t cudaStreamCopyAttributes(cudaStream_t to, cudaStream_t from) {
  return call(__func__, [&] { stream_of(to).attributes = stream_of(from).attributes; });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call(__func__, [&] { synchronize(stream_of(stream)); });
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return call(__func__, [&] { require_idle(stream_of(handle)); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return call(__func__,
              [&] { wait_for_event(stream_of(stream), event, flags == cudaEventWaitExternal); });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return call(__func__, [&] { enqueue(stream_of(stream), host_node({function, data})); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned flags) {
  return call(__func__, [&] {
    require(callback != nullptr && flags == 0, "the callback is null, or the flags aren't 0");
    add_callback(stream_of(stream), reinterpret_cast<const void*>(callback),
                 [=](CUresult error) { callback(stream, static_cast<cudaError_t>(error), data); });
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return call(__func__, [&] { new_event(event, cudaEventDefault); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call(__func__, [&] { new_event(event, flags); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call(__func__, [&] { core().events.remove(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call(__func__, [&] { record_event(stream_of(stream), event, false); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return call(__func__,
              [&] { record_event(stream_of(stream), event, flags == cudaEventRecordExternal); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return call(__func__, [&] { require_ended(core().events[event]); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call(__func__, [&] { synchronize(core().events[event]); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return call(__func__, [&] { pointee(milliseconds) = elapsed_milliseconds(core(), start, end); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return call(__func__, [&] {
    begin_capture(stream_of(stream), nullptr, static_cast<CUstreamCaptureMode>(mode));
  });
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t* dependencies,
                                          const cudaGraphEdgeData*, std::size_t count,
                                          cudaStreamCaptureMode mode) {
  return call(__func__, [&] {
    require(graph != nullptr, "the graph is null");
    begin_capture(stream_of(stream), graph, static_cast<CUstreamCaptureMode>(mode),
                  nodes_at(dependencies, count));
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return call(__func__, [&] {
    store_if_wanted<cudaGraph_t>(graph, nullptr);
    store_if_wanted(graph, end_capture(stream_of(stream)));
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return call(__func__, [&] {
    pointee(status) = static_cast<cudaStreamCaptureStatus>(stream_of(stream).capture_status());
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return query(__func__, [&] {
    const auto wanted = static_cast<CUstreamCaptureMode>(pointee(mode));
    *mode = static_cast<cudaStreamCaptureMode>(std::exchange(thread_capture_mode(), wanted));
  });
}

}  // extern "C"

}  // namespace gridlock::cudart
