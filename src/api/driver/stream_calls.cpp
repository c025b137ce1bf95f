// Streams and events.
#include "api/cuda/streams.h"
#include "api/driver/call.h"

namespace gridlock::driver {

extern "C" {

CUresult cuStreamCreate(CUstream* result, unsigned flags) {
  return call(__func__, [&] {
    CUstream& handle = pointee(result);
    handle = create_stream(context(), flags);
  });
}

CUresult cuStreamCreateWithPriority(CUstream* result, unsigned flags, int priority) {
  return call(__func__, [&] {
    CUstream& handle = pointee(result);
    handle = create_stream(context(), flags, priority);
  });
}

CUresult cuStreamDestroy_v2(CUstream stream) {
  return call(__func__, [&] { core().streams.remove(stream); });
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return call(__func__, [&] {
    store_if_wanted(least, kLeastPriority);
    store_if_wanted(greatest, kGreatestPriority);
  });
}

CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  return call(__func__, [&] { pointee(priority) = stream_of(stream).priority; });
}

CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) {
  return call(__func__, [&] { pointee(flags) = stream_of(stream).flags; });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return call(__func__, [&] { pointee(id) = stream_of(stream).id(); });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* result) {
  return call(__func__, [&] { pointee(result) = stream_of(stream).context.handle; });
}

// No stream is of a green context.
CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext* result, CUgreenCtx* green) {
  return call(__func__, [&] {
    store_if_wanted(result, stream_of(stream).context.handle);
    store_if_wanted<CUgreenCtx>(green, nullptr);
  });
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice* ordinal) {
  return call(__func__, [&] {
    pointee(ordinal) = static_cast<int>(stream_of(stream).context.device.ordinal);
  });
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID id, const CUstreamAttrValue* value) {
  return call(__func__, [&] { stream_of(stream).attributes[id] = pointee(value); });
}

CUresult cuStreamGetAttribute(CUstream stream, CUstreamAttrID id, CUstreamAttrValue* value) {
  return call(__func__, [&] { pointee(value) = stream_of(stream).attributes[id]; });
}

CUresult cuStreamCopyAttributes(CUstream to, CUstream from) {
  return call(__func__, [&] { stream_of(to).attributes = stream_of(from).attributes; });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return call(__func__, [&] { synchronize(stream_of(stream)); });
}

CUresult cuStreamQuery(CUstream stream) {
  return call(__func__, [&] { require_idle(stream_of(stream)); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return call(__func__,
              [&] { wait_for_event(stream_of(stream), event, flags == CU_EVENT_WAIT_EXTERNAL); });
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* data,
                             unsigned flags) {
  return call(__func__, [&] {
    require(callback != nullptr && flags == 0, "the callback is null, or the flags aren't 0");
    add_callback(stream_of(stream), reinterpret_cast<const void*>(callback),
                 [=](CUresult error) { callback(stream, error, data); });
  });
}

CUresult cuEventCreate(CUevent* result, unsigned flags) {
  return call(__func__, [&] {
    CUevent& handle = pointee(result);
    handle = create_event(context(), flags);
  });
}

CUresult cuEventDestroy_v2(CUevent event) {
  return call(__func__, [&] { core().events.remove(event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return call(__func__, [&] { record_event(stream_of(stream), event, false); });
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  return call(__func__,
              [&] { record_event(stream_of(stream), event, flags == CU_EVENT_RECORD_EXTERNAL); });
}

CUresult cuEventQuery(CUevent event) {
  return call(__func__, [&] { require_ended(core().events[event]); });
}

CUresult cuEventSynchronize(CUevent event) {
  return call(__func__, [&] { synchronize(core().events[event]); });
}

CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end) {
  return call(__func__, [&] { pointee(milliseconds) = elapsed_milliseconds(core(), start, end); });
}

#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return cuEventElapsedTime_v2(milliseconds, start, end);
}

}  // extern "C"
}  // namespace gridlock::driver
