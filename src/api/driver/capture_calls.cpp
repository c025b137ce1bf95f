// Capturing a stream's work into a graph.
#include <utility>

#include "api/cuda/streams.h"
#include "api/driver/call.h"

namespace gridlock::driver {

extern "C" {

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  return call(__func__, [&] { begin_capture(stream_of(stream), nullptr, mode); });
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode* after,
                                     const CUgraphEdgeData*, std::size_t count,
                                     CUstreamCaptureMode mode) {
  return call(__func__, [&] {
    require(graph != nullptr, "the graph is null");
    begin_capture(stream_of(stream), graph, mode, nodes_at(after, count));
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return call(__func__, [&] {
    store_if_wanted<CUgraph>(graph, nullptr);
    store_if_wanted(graph, end_capture(stream_of(stream)));
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return call(__func__, [&] { pointee(status) = stream_of(stream).capture_status(); });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return query(__func__, [&] { std::swap(pointee(mode), thread_capture_mode()); });
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                   CUgraph* graph, const CUgraphNode** nodes,
                                   const CUgraphEdgeData** edges, std::size_t* count) {
  return call(__func__, [&] {
    pointee(status) = stream_of(stream).capture_status();
    write_capture_info(stream_of(stream), id, graph, nodes, edges, count);
  });
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                   CUgraph* graph, const CUgraphNode** nodes, std::size_t* count) {
  return cuStreamGetCaptureInfo_v3(stream, status, id, graph, nodes, nullptr, count);
}

CUresult cuStreamUpdateCaptureDependencies_v2(CUstream stream, CUgraphNode* nodes,
                                              const CUgraphEdgeData*, std::size_t count,
                                              unsigned flags) {
  return call(__func__, [&] {
    update_frontier(stream_of(stream), nodes_at(nodes, count),
                    flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  });
}

#undef cuStreamUpdateCaptureDependencies
CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* nodes, std::size_t count,
                                           unsigned flags) {
  return cuStreamUpdateCaptureDependencies_v2(stream, nodes, nullptr, count, flags);
}

}  // extern "C"
}  // namespace gridlock::driver
