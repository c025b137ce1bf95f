// Scenarios for signal. In a round one side writes words and publishes; the other waits, checks
// them, and publishes in turn that they may be written again.
#pragma once

#include <gridlock/signal.cuh>

#include "scenario.cuh"

template <gridlock::scope kScope>
struct Channel {
  gridlock::signal<kScope> full, empty;
  unsigned words[gridlock::detail::kLargestBlock];
};

// Both sides have the same number of threads. Steps go on from those of the launch before.
template <gridlock::scope kScope>
__device__ void send(Channel<kScope>& channel, unsigned step) {
  channel.empty.block_wait(step - 1);
  dawdle(step);
  channel.words[thread_rank()] = scramble(step, thread_rank());
  channel.full.block_publish(step);
}

template <gridlock::scope kScope>
__device__ void receive(Channel<kScope>& channel, unsigned step) {
  const unsigned theirs = block_size() - 1 - thread_rank();
  channel.full.block_wait(step);
  expect(channel.words[theirs] == scramble(step, theirs));
  channel.empty.block_publish(step);
}

// Between the first thread and the last, if they are in different warps.
__global__ void block_signal_rounds(unsigned rounds) {
  __shared__ Channel<gridlock::scope::block> channel;
  channel.full.init();
  channel.empty.init();
  if (block_size() <= 32) return;
  for (unsigned step = 1; step <= rounds; ++step) {
    if (thread_rank() == 0) {
      channel.words[0] = scramble(step, 0);
      expect(!channel.empty.try_wait(step));
      channel.full.publish(step);
      channel.empty.wait(step);
    } else if (thread_rank() == block_size() - 1) {
      expect(!channel.empty.try_wait(step));
      channel.full.wait(step);
      expect(channel.words[0] == scramble(step, 0));
      channel.empty.publish(step);
    }
  }
}

inline void stress_block_signal(const Settings& settings) {
  block_signal_rounds<<<settings.grid, settings.block>>>(settings.rounds);
  check(cudaGetLastError());
}

// The blocks stand in a ring, and each sends to the next.
template <gridlock::scope kScope>
__global__ void ring_rounds(Channel<kScope>* channels, unsigned first, unsigned last) {
  for (unsigned step = first; step <= last; ++step) {
    send(channels[(block_rank() + 1) % grid_size()], step);
    receive(channels[block_rank()], step);
  }
}

template <gridlock::scope kScope>
void stress_signal_ring(const Settings& settings) {
  const DeviceArray<Channel<kScope>> channels(settings.blocks());
  const auto run = [&](unsigned first, unsigned last) {
    check(gridlock::launch_resident(ring_rounds<kScope>, {settings.grid, settings.block},
                                    channels.data(), first, last));
  };
  run(1, settings.rounds);
  run(settings.rounds + 1, settings.rounds + 1);
}

template <gridlock::scope kScope>
__global__ void one_side_rounds(Channel<kScope>* out, Channel<kScope>* in, unsigned rounds) {
  for (unsigned step = 1; step <= rounds; ++step) {
    if (out) send(*out, step);
    if (in) receive(*in, step);
  }
}

// One kernel sends to another, which runs beside it on its own stream.
inline void stress_kernel_signal(const Settings& settings) {
  using GpuChannel = Channel<gridlock::scope::gpu>;
  const DeviceArray<GpuChannel> channel;
  GpuChannel* const none = nullptr;
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) check(cudaStreamCreate(&stream));
  one_side_rounds<<<1, settings.block, 0, streams[0]>>>(channel.data(), none, settings.rounds);
  one_side_rounds<<<1, settings.block, 0, streams[1]>>>(none, channel.data(), settings.rounds);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  for (const cudaStream_t stream : streams) check(cudaStreamDestroy(stream));
}

// A kernel on the second GPU sends to one on the first, through the first's memory.
inline void stress_peer_signal(const Settings& settings) {
  using PeerChannel = Channel<gridlock::scope::system>;
  const DeviceArray<PeerChannel> channel;
  PeerChannel* const none = nullptr;
  check(cudaDeviceSynchronize());
  check(cudaSetDevice(1));
  check(cudaDeviceEnablePeerAccess(0, 0));
  one_side_rounds<<<1, settings.block>>>(channel.data(), none, settings.rounds);
  check(cudaSetDevice(0));
  one_side_rounds<<<1, settings.block>>>(none, channel.data(), settings.rounds);
  check(cudaGetLastError());
  check(cudaSetDevice(1));
  check(cudaDeviceSynchronize());
  check(cudaDeviceDisablePeerAccess(0));
  check(cudaSetDevice(0));
  check(cudaDeviceSynchronize());
}

// A block sends to the host through pinned memory, and the host sends the words back.
inline void stress_host_signal(const Settings& settings) {
  using HostChannel = Channel<gridlock::scope::system>;
  HostChannel* channels;
  check(cudaMallocHost(&channels, 2 * sizeof(HostChannel)));
  HostChannel &in = channels[0] = {}, &out = channels[1] = {};
  one_side_rounds<<<1, settings.block>>>(&in, &out, settings.rounds);
  check(cudaGetLastError());
  for (unsigned step = 1; step <= settings.rounds; ++step) {
    in.full.wait(step);
    out.empty.wait(step - 1);
    std::copy_n(in.words, settings.threads(), out.words);
    in.empty.publish(step);
    out.full.publish(step);
  }
  check(cudaDeviceSynchronize());
  check(cudaFreeHost(channels));
}
