// Streams and events, and the capture of their work into graphs.
#pragma once

#include <driver_types.h>

#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "api/cudart/state/graph.h"
#include "api/cudart/state/handles.h"
#include "device/stream.h"

namespace gridlock::cudart {

struct StreamState;

struct Capture {
  cudaGraph_t graph = nullptr;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  std::thread::id thread = std::this_thread::get_id();
  std::vector<std::shared_ptr<StreamState>> streams{};  // the first began it
  bool invalidated = false;
};

struct StreamState {
  device::Stream stream{};
  unsigned flags = cudaStreamDefault;
  int priority = 0;
  std::map<cudaLaunchAttributeID, cudaLaunchAttributeValue> attributes{};
  std::shared_ptr<Capture> capture{};
  std::vector<cudaGraphNode_t> frontier{};          // what the next captured node depends on
  std::vector<cudaGraphEdgeData> frontier_edges{};  // lent out by cudaStreamGetCaptureInfo

  cudaStreamCaptureStatus capture_status() const {
    if (!capture) return cudaStreamCaptureStatusNone;
    return capture->invalidated ? cudaStreamCaptureStatusInvalidated
                                : cudaStreamCaptureStatusActive;
  }
};

struct EventState {
  unsigned flags = cudaEventDefault;
  device::Event recorded{};
  // If it was last recorded in a capture.
  std::weak_ptr<Capture> capture{};
  std::vector<cudaGraphNode_t> frontier{};
};

Handles<cudaStream_t, StreamState>& streams();
Handles<cudaEvent_t, EventState>& events();

// Also knows the default streams.
std::shared_ptr<StreamState> stream_state(cudaStream_t handle);
// For a call that can't be captured: fails it, and the capture, if one is going on there.
device::Stream uncaptured_stream(cudaStream_t handle);
// For a call that may wait for the whole device, which no capture of this thread allows.
void require_no_capture();
cudaStreamCaptureMode& thread_capture_mode();

// Submits the node's work to the stream, or adds it to the stream's capture.
void enqueue(cudaStream_t handle, Node node);
void record_event(cudaEvent_t event, cudaStream_t handle, bool external);
void wait_for_event(cudaStream_t handle, cudaEvent_t event, bool external);
void synchronize(cudaStream_t handle);
void synchronize_device();

void begin_capture(cudaStream_t handle, cudaGraph_t graph, cudaStreamCaptureMode mode);
cudaGraph_t end_capture(cudaStream_t handle);

}  // namespace gridlock::cudart
