// Streams and events, and the capture of their work into graphs.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "api/cuda/graph.h"

namespace gridlock::cuda {

// Priorities are kept, but change nothing: no program may rely on them for order.
inline constexpr int kLeastPriority = 0;
inline constexpr int kGreatestPriority = -5;

struct Capture {
  CUgraph graph = nullptr;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::thread::id thread = std::this_thread::get_id();
  std::vector<std::shared_ptr<Stream>> streams{};  // the first began it
  bool invalidated = false;
  memory::HostLine spoiled_at{};
};

struct Stream : std::enable_shared_from_this<Stream> {
  Stream(Context& context, device::Stream stream) : context(context), stream(stream) {}

  CUstreamCaptureStatus capture_status() const {
    if (!capture) return CU_STREAM_CAPTURE_STATUS_NONE;
    return capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  }
  unsigned long long id() const { return stream.id + 1; }

  Context& context;
  device::Stream stream;
  unsigned flags = CU_STREAM_DEFAULT;
  int priority = kLeastPriority;
  std::map<CUlaunchAttributeID, CUlaunchAttributeValue> attributes;  // all hints about speed
  std::shared_ptr<Capture> capture;
  std::vector<CUgraphNode> frontier;            // what the next captured node depends on
  std::vector<CUgraphEdgeData> frontier_edges;  // lent out with it
};

struct Event {
  const Context* context = nullptr;
  unsigned flags = CU_EVENT_DEFAULT;
  device::Event recorded{};
  // If it was last recorded in a capture.
  std::weak_ptr<Capture> capture{};
  std::vector<CUgraphNode> frontier{};
};

CUstream create_stream(Context& context, unsigned flags, int priority = kLeastPriority);
// The legacy stream and the calling thread's own are the context's.
Stream& default_stream(Context& context, bool per_thread);

// For a call that can't be captured: fails it, and the capture, if one is going on there.
device::Stream uncaptured(Stream& stream);
// For a call that may wait for the whole device, which a capture forbids to its own thread, and
// in the global mode to all.
void require_no_capture(const Driver& driver);
CUstreamCaptureMode& thread_capture_mode();

// Submits the node's work to the stream, or adds it to the stream's capture and returns null.
device::Event enqueue(Stream& stream, Node node);
// The callback gets the sticky error, and calls the program's function `code`.
void add_callback(Stream& stream, const void* code, std::function<void(CUresult)> callback);
void synchronize(Stream& stream);
// Fails the call with CUDA_ERROR_NOT_READY as device::Platform::query() decides.
void require_idle(Stream& stream);

CUevent create_event(Context& context, unsigned flags);
// An external record or wait becomes a node of a capture, and not an edge.
void record_event(Stream& stream, CUevent event, bool external);
void wait_for_event(Stream& stream, CUevent event, bool external);
void synchronize(const Event& event);
void require_ended(const Event& event);  // as require_idle()
float elapsed_milliseconds(const Driver& driver, CUevent start, CUevent end);

// With no graph, it makes one.
void begin_capture(Stream& stream, CUgraph graph, CUstreamCaptureMode mode,
                   std::span<const CUgraphNode> frontier = {});
// Every result may be null. None is written if the stream is not being captured.
void write_capture_info(Stream& stream, std::uint64_t* id, CUgraph* graph,
                        const CUgraphNode** nodes, const CUgraphEdgeData** edges,
                        std::size_t* count);
void update_frontier(Stream& stream, std::span<const CUgraphNode> nodes, bool replaces);
CUgraph end_capture(Stream& stream);

}  // namespace gridlock::cuda
