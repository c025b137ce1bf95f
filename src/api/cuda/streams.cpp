#include "api/cuda/streams.h"

#include <algorithm>
#include <utility>

#include "api/common/call.h"
#include "api/common/thread_local.h"
#include "host/stack.h"

namespace gridlock::cuda {
namespace {

[[noreturn]] void spoil(Capture& capture, CUresult error, const char* reason) {
  if (!std::exchange(capture.invalidated, true)) capture.spoiled_at = host::capture_line();
  fail(error, reason);
}

// The legacy stream waits for all blocking streams, which a capture of one of them can't express.
void require_legacy_is_free(const Stream& stream) {
  if (stream.stream.kind != device::Stream::Kind::kLegacy) return;
  for (const auto& capture : stream.context.driver.captures) {
    for (const auto& member : capture->streams) {
      if (&member->context != &stream.context ||
          member->stream.kind != device::Stream::Kind::kBlocking)
        continue;
      spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
            "the default stream can't be used while a blocking stream is being captured");
    }
  }
}

void add_missing(std::vector<CUgraphNode>& nodes, const std::vector<CUgraphNode>& more) {
  for (CUgraphNode node : more) {
    if (std::find(nodes.begin(), nodes.end(), node) == nodes.end()) nodes.push_back(node);
  }
}

bool all_streams_joined(const Capture& capture) {
  const Stream& origin = *capture.streams.front();
  const std::set<CUgraphNode> joined = with_ancestors(origin.context.driver, origin.frontier);
  return std::all_of(capture.streams.begin(), capture.streams.end(), [&](const auto& member) {
    return std::all_of(member->frontier.begin(), member->frontier.end(),
                       [&](CUgraphNode node) { return joined.contains(node); });
  });
}

std::shared_ptr<Stream> new_stream(Context& context, device::Stream::Kind kind) {
  return std::make_shared<Stream>(
      context, context.platform().create_stream(kind, context.legacy_stream->stream.context));
}

// Unlike a thread's id, it is never reused.
std::uint64_t thread_number() {
  static std::uint64_t threads = 0;
  thread_local const std::uint64_t number = threads++;
  return number;
}

// Null if it was never recorded.
device::Event recorded_work(const Event& event) {
  if (!event.capture.expired()) {
    fail(CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded in a capture");
  }
  return event.recorded;
}

device::Status query(device::Platform& platform, const device::Event& work,
                     device::Platform::IsWaiting is_waiting) {
  const api::Unlocked unlocked;
  const device::Status status = platform.query(work, is_waiting);
  if (!status.has_ended) fail(CUDA_ERROR_NOT_READY, {});
  return status;
}

device::Event timed_work(const Event& event) {
  device::Event work = recorded_work(event);
  if (!work || (event.flags & CU_EVENT_DISABLE_TIMING) != 0) {
    fail(CUDA_ERROR_INVALID_HANDLE, "an event was never recorded, or has timing disabled");
  }
  return work;
}

}  // namespace

CUstream create_stream(Context& context, unsigned flags, int priority) {
  require(flags == CU_STREAM_DEFAULT || flags == CU_STREAM_NON_BLOCKING, "there is no such flag");
  const std::shared_ptr<Stream> stream =
      new_stream(context, flags == CU_STREAM_NON_BLOCKING ? device::Stream::Kind::kIndependent
                                                          : device::Stream::Kind::kBlocking);
  stream->flags = flags;
  stream->priority = std::clamp(priority, kGreatestPriority, kLeastPriority);
  return context.driver.streams.add(stream, &context);
}

Stream& default_stream(Context& context, bool per_thread) {
  if (!per_thread) return *context.legacy_stream;
  std::shared_ptr<Stream>& own = context.per_thread_streams[thread_number()];
  if (!own) own = new_stream(context, device::Stream::Kind::kBlocking);
  return *own;
}

device::Stream uncaptured(Stream& stream) {
  require_legacy_is_free(stream);
  if (stream.capture) {
    spoil(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
          "the call isn't allowed on a stream that is being captured");
  }
  return stream.stream;
}

CUstreamCaptureMode& thread_capture_mode() {
  alignas(api::kThreadLocalAlignment) thread_local CUstreamCaptureMode mode =
      CU_STREAM_CAPTURE_MODE_GLOBAL;
  return mode;
}

void require_no_capture(const Driver& driver) {
  if (thread_capture_mode() == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const auto& capture : driver.captures) {
    if (capture->thread != std::this_thread::get_id()) {
      if (capture->mode != CU_STREAM_CAPTURE_MODE_GLOBAL ||
          thread_capture_mode() != CU_STREAM_CAPTURE_MODE_GLOBAL) {
        continue;
      }
      spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "the call isn't allowed while another thread captures a stream in the global mode");
    }
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED) {
      spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "the call isn't allowed while a stream is being captured");
    }
  }
}

device::Event enqueue(Stream& stream, Node node) {
  if (!stream.capture) {
    require_legacy_is_free(stream);
    return submit(stream.context.driver, stream.stream, std::move(node.command));
  }
  if (stream.capture->invalidated) {
    fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier call spoiled the stream's capture");
  }
  stream.frontier = {add_node(stream.context.driver.graphs[stream.capture->graph], stream.frontier,
                              std::move(node))};
  return nullptr;
}

void record_event(Stream& stream, CUevent event, bool external) {
  Driver& driver = stream.context.driver;
  Event& target = driver.events[event];
  if (target.context != &stream.context) {
    fail(CUDA_ERROR_INVALID_HANDLE, "the event and the stream are of different contexts");
  }
  if (stream.capture && external) {
    enqueue(stream, event_node(driver, CU_GRAPH_NODE_TYPE_EVENT_RECORD, event));
    return;
  }
  target.capture = stream.capture;
  target.frontier = stream.frontier;
  target.recorded = stream.capture ? nullptr : driver.platform.submit(uncaptured(stream), {});
}

void wait_for_event(Stream& stream, CUevent event, bool external) {
  Driver& driver = stream.context.driver;
  const Event& source = driver.events[event];
  if (stream.capture && external) {
    enqueue(stream, event_node(driver, CU_GRAPH_NODE_TYPE_WAIT_EVENT, event));
    return;
  }
  const std::shared_ptr<Capture> capture = source.capture.lock();
  if (!capture) {
    if (!source.recorded) return;
    if (stream.capture) {
      spoil(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
            "a captured stream can't wait for an event from outside its capture");
    }
    driver.platform.submit(uncaptured(stream), {}, {&source.recorded, 1});
    return;
  }
  if (stream.stream.kind == device::Stream::Kind::kLegacy) {
    spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the default stream can't join a capture");
  }
  if (!stream.capture) {
    stream.capture = capture;
    capture->streams.push_back(stream.shared_from_this());
  } else if (stream.capture != capture) {
    spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_MERGE, "two captures can't be merged");
  }
  add_missing(stream.frontier, source.frontier);
}

void add_callback(Stream& stream, const void* code, std::function<void(CUresult)> callback) {
  device::Platform& platform = stream.context.platform();
  const auto function = [&platform, callback = std::move(callback)] {
    callback(sticky_error(platform));
  };
  platform.submit(uncaptured(stream),
                  api::command(device::HostFunction{function, host::effects_of(code)}));
}

// Another thread may destroy a stream or an event while this one waits for it.
void synchronize(Stream& stream) {
  device::Platform& platform = stream.context.platform();
  const device::Stream awaited = uncaptured(stream);
  const api::Unlocked unlocked;
  platform.wait(awaited);
}

void require_idle(Stream& stream) {
  device::Platform& platform = stream.context.platform();
  const device::Stream polled = uncaptured(stream);
  const api::Unlocked unlocked;
  if (!platform.query(polled, api::polls_result)) fail(CUDA_ERROR_NOT_READY, {});
}

CUevent create_event(Context& context, unsigned flags) {
  constexpr unsigned kFlags =
      CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS;
  require((flags & ~kFlags) == 0, "there is no such flag");
  return context.driver.events.add(std::make_shared<Event>(Event{&context, flags}), &context);
}

void synchronize(const Event& event) {
  device::Platform& platform = event.context->platform();
  if (const device::Event work = recorded_work(event)) {
    const api::Unlocked unlocked;
    platform.wait(work);
  }
}

void require_ended(const Event& event) {
  if (const device::Event work = recorded_work(event))
    query(event.context->platform(), work, api::polls_result);
}

float elapsed_milliseconds(const Driver& driver, CUevent start, CUevent end) {
  const device::Event last = timed_work(driver.events[end]),
                      first = timed_work(driver.events[start]);
  const std::uint64_t ended = query(driver.platform, last, api::polls_time).ended;
  const auto nanoseconds =
      static_cast<std::int64_t>(ended - query(driver.platform, first, api::polls_time).ended);
  return static_cast<float>(nanoseconds) / 1e6F;
}

void begin_capture(Stream& stream, CUgraph graph, CUstreamCaptureMode mode,
                   std::span<const CUgraphNode> frontier) {
  if (graph != nullptr) stream.context.driver.graphs.share(graph);
  if (stream.stream.kind == device::Stream::Kind::kLegacy) {
    fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the default stream can't be captured");
  }
  if (stream.capture) fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is being captured already");
  stream.capture = std::make_shared<Capture>(
      Capture{.graph = graph != nullptr ? graph : create_graph(stream.context),
              .mode = mode,
              .streams = {stream.shared_from_this()}});
  stream.frontier.assign(frontier.begin(), frontier.end());
  stream.context.driver.captures.push_back(stream.capture);
}

void write_capture_info(Stream& stream, std::uint64_t* id, CUgraph* graph,
                        const CUgraphNode** nodes, const CUgraphEdgeData** edges,
                        std::size_t* count) {
  if (!stream.capture) return;
  store_if_wanted(id, address_of(stream.capture->graph));
  store_if_wanted(graph, stream.capture->graph);
  store_if_wanted<const CUgraphNode*>(nodes, stream.frontier.data());
  stream.frontier_edges.resize(stream.frontier.size());
  store_if_wanted<const CUgraphEdgeData*>(edges, stream.frontier_edges.data());
  store_if_wanted(count, stream.frontier.size());
}

void update_frontier(Stream& stream, std::span<const CUgraphNode> nodes, bool replaces) {
  if (!stream.capture) fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
  std::set<CUgraphNode> frontier(nodes.begin(), nodes.end());
  if (!replaces) frontier.insert(stream.frontier.begin(), stream.frontier.end());
  stream.frontier.assign(frontier.begin(), frontier.end());
}

CUgraph end_capture(Stream& stream) {
  const std::shared_ptr<Capture> capture = stream.capture;
  if (!capture) fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
  if (capture->streams.front().get() != &stream) {
    spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began on another stream");
  }
  const bool joined = all_streams_joined(*capture);
  for (const auto& member : std::exchange(capture->streams, {})) {
    member->capture = nullptr;
    member->frontier.clear();
  }
  std::erase(stream.context.driver.captures, capture);
  const Graph& graph = stream.context.driver.graphs[capture->graph];
  if (capture->invalidated) {
    fail_graph(graph, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier call spoiled the capture",
               capture->spoiled_at);
  }
  if (!joined) {
    fail_graph(graph, CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
               "a stream that joined the capture was not waited for");
  }
  return capture->graph;
}

}  // namespace gridlock::cuda
