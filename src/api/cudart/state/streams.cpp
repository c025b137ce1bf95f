#include "api/cudart/state/streams.h"

#include <algorithm>
#include <utility>

namespace gridlock::cudart {
namespace {

std::vector<std::shared_ptr<Capture>>& captures() {
  static auto& captures = *new std::vector<std::shared_ptr<Capture>>;
  return captures;
}

[[noreturn]] void spoil(Capture& capture, cudaError_t error, const char* reason) {
  capture.invalidated = true;
  fail(error, reason);
}

// The legacy stream waits for all blocking streams, which a capture of one of them can't express.
void require_legacy_is_free(const StreamState& state) {
  if (state.stream.kind != device::Stream::Kind::kLegacy) return;
  for (const auto& capture : captures()) {
    for (const auto& member : capture->streams) {
      if (member->stream.kind != device::Stream::Kind::kBlocking) continue;
      spoil(*capture, cudaErrorStreamCaptureImplicit,
            "the default stream can't be used while a blocking stream is being captured");
    }
  }
}

void add_missing(std::vector<cudaGraphNode_t>& nodes, const std::vector<cudaGraphNode_t>& more) {
  for (cudaGraphNode_t node : more) {
    if (std::find(nodes.begin(), nodes.end(), node) == nodes.end()) nodes.push_back(node);
  }
}

bool all_streams_joined(const Capture& capture) {
  const std::set<cudaGraphNode_t> joined = with_ancestors(capture.streams.front()->frontier);
  return std::all_of(capture.streams.begin(), capture.streams.end(), [&](const auto& member) {
    return std::all_of(member->frontier.begin(), member->frontier.end(),
                       [&](cudaGraphNode_t node) { return joined.contains(node); });
  });
}

}  // namespace

std::uintptr_t next_handle() {
  static std::uintptr_t last = 0x1000;
  return last += 0x10;
}

Handles<cudaStream_t, StreamState>& streams() {
  static auto& streams = *new Handles<cudaStream_t, StreamState>("stream");
  return streams;
}

Handles<cudaEvent_t, EventState>& events() {
  static auto& events = *new Handles<cudaEvent_t, EventState>("event");
  return events;
}

std::shared_ptr<StreamState> stream_state(cudaStream_t handle) {
  if (handle == nullptr) handle = uses_per_thread_stream() ? cudaStreamPerThread : cudaStreamLegacy;
  if (handle == cudaStreamLegacy) {
    static const auto& legacy =
        *new std::shared_ptr<StreamState>(new StreamState{device::Device::kLegacyStream});
    return legacy;
  }
  if (handle == cudaStreamPerThread) {
    // Never destroyed: the thread's other destructors may still make calls.
    thread_local const auto& own = *new std::shared_ptr<StreamState>(
        new StreamState{device().create_stream(device::Stream::Kind::kBlocking)});
    return own;
  }
  return streams().share(handle);
}

device::Stream uncaptured_stream(cudaStream_t handle) {
  const auto state = stream_state(handle);
  require_legacy_is_free(*state);
  if (state->capture) {
    spoil(*state->capture, cudaErrorStreamCaptureUnsupported,
          "the call isn't allowed on a stream that is being captured");
  }
  return state->stream;
}

cudaStreamCaptureMode& thread_capture_mode() {
  thread_local cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  return mode;
}

void require_no_capture() {
  if (thread_capture_mode() == cudaStreamCaptureModeRelaxed) return;
  for (const auto& capture : captures()) {
    if (capture->thread == std::this_thread::get_id() &&
        capture->mode != cudaStreamCaptureModeRelaxed) {
      spoil(*capture, cudaErrorStreamCaptureUnsupported,
            "the call isn't allowed while a stream is being captured");
    }
  }
}

void enqueue(cudaStream_t handle, Node node) {
  const auto state = stream_state(handle);
  if (!state->capture) {
    require_legacy_is_free(*state);
    device().submit(state->stream, std::move(node.command));
    return;
  }
  if (state->capture->invalidated) {
    fail(cudaErrorStreamCaptureInvalidated, "an earlier call spoiled the stream's capture");
  }
  state->frontier = {add_node(state->capture->graph, state->frontier, std::move(node))};
}

void record_event(cudaEvent_t event, cudaStream_t handle, bool external) {
  const auto state = stream_state(handle);
  EventState& target = events()[event];
  if (state->capture && external)
    return enqueue(handle, event_node(cudaGraphNodeTypeEventRecord, event));
  target.capture = state->capture;
  target.frontier = state->frontier;
  target.recorded = state->capture ? nullptr : device().submit(uncaptured_stream(handle), {});
}

void wait_for_event(cudaStream_t handle, cudaEvent_t event, bool external) {
  const auto state = stream_state(handle);
  const EventState& source = events()[event];
  if (state->capture && external)
    return enqueue(handle, event_node(cudaGraphNodeTypeWaitEvent, event));
  const std::shared_ptr<Capture> capture = source.capture.lock();
  if (!capture) {
    if (!source.recorded) return;
    if (state->capture) {
      spoil(*state->capture, cudaErrorStreamCaptureIsolation,
            "a captured stream can't wait for an event from outside its capture");
    }
    device().submit(uncaptured_stream(handle), {}, {&source.recorded, 1});
    return;
  }
  if (state->stream.kind == device::Stream::Kind::kLegacy) {
    spoil(*capture, cudaErrorStreamCaptureImplicit, "the default stream can't join a capture");
  }
  if (!state->capture) {
    state->capture = capture;
    capture->streams.push_back(state);
  } else if (state->capture != capture) {
    spoil(*capture, cudaErrorStreamCaptureMerge, "two captures can't be merged");
  }
  add_missing(state->frontier, source.frontier);
}

void synchronize(cudaStream_t handle) {
  const device::Stream stream = uncaptured_stream(handle);
  unlocked([&] { device().wait(stream); });
}

void synchronize_device() {
  require_no_capture();
  unlocked([] { device().wait_for_all(); });
}

void begin_capture(cudaStream_t handle, cudaGraph_t graph, cudaStreamCaptureMode mode) {
  const auto state = stream_state(handle);
  if (state->stream.kind == device::Stream::Kind::kLegacy) {
    fail(cudaErrorStreamCaptureUnsupported, "the default stream can't be captured");
  }
  if (state->capture) fail(cudaErrorIllegalState, "the stream is being captured already");
  state->capture = std::make_shared<Capture>(Capture{
      .graph = graph != nullptr ? graph : graphs().add(), .mode = mode, .streams = {state}});
  captures().push_back(state->capture);
}

cudaGraph_t end_capture(cudaStream_t handle) {
  const auto state = stream_state(handle);
  const std::shared_ptr<Capture> capture = state->capture;
  if (!capture) fail(cudaErrorIllegalState, "the stream is not being captured");
  if (capture->streams.front() != state) {
    spoil(*capture, cudaErrorStreamCaptureUnmatched, "the capture began on another stream");
  }
  const bool joined = all_streams_joined(*capture);
  for (const auto& member : std::exchange(capture->streams, {})) {
    member->capture = nullptr;
    member->frontier.clear();
  }
  std::erase(captures(), capture);
  if (capture->invalidated) {
    fail(cudaErrorStreamCaptureInvalidated, "an earlier call spoiled the capture");
  }
  if (!joined) {
    fail(cudaErrorStreamCaptureUnjoined, "a stream that joined the capture was not waited for");
  }
  return capture->graph;
}

}  // namespace gridlock::cudart
