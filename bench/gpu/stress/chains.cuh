// Scenarios for turnstile and look_back, whose blocks wait for those that started before them. A
// round is a launch, and the grid may be larger than the GPU.
#pragma once

#include <gridlock/look_back.cuh>
#include <gridlock/turnstile.cuh>

#include "scenario.cuh"

constexpr unsigned kTiles = 2;

struct Gates {
  gridlock::start_order order, other_order;
  gridlock::turnstile of_tile[kTiles];
};

// As in stream-K, a block ends one tile and may begin the next. A tile's words count its turns, and
// change hands between threads, as well as between blocks.
__global__ void turnstile_round(Gates* gates, unsigned* words) {
  const unsigned rank = gates->order.take_rank(), middle = grid_size() / 2;
  expect(gates->other_order.take_rank() < grid_size());
  dawdle(rank + 15);
  const auto pass = [&](unsigned tile, unsigned turn, unsigned turns) {
    gates->of_tile[tile].in_turn(turn, turns, [&] {
      unsigned& word = words[tile * block_size() + (thread_rank() + turn) % block_size()];
      expect(word++ % turns == turn);
    });
  };
  if (rank <= middle) pass(0, rank, middle + 1);
  if (rank >= middle) pass(1, rank - middle, grid_size() - middle);
}

struct TurnstileSubject {
  explicit TurnstileSubject(const Settings& chosen)
      : settings(chosen), words(kTiles * chosen.threads()) {}

  void enqueue_round(cudaStream_t stream) {
    turnstile_round<<<settings.grid, settings.block, 0, stream>>>(gates.data(), words.data());
    check(cudaGetLastError());
  }

  Settings settings;
  DeviceArray<Gates> gates;
  DeviceArray<unsigned> words;
};

// A span has two words, which must not tear, and differs from that of the launch before.
template <class Scan>
__global__ void look_back_round(typename Scan::state* state, unsigned start) {
  Scan blocks(*state);
  dawdle(blocks.rank() + 15);
  const unsigned mine = start + blocks.rank();
  const Span before = blocks.exclusive_scan({mine, mine + 1}, {1, start}, Join{});
  expect(before.begin == 1 && before.end == mine);
}

// Every third launch is smaller: the state is never reset.
struct LookBackSubject {
  using Scan = gridlock::look_back<Span, 8192>;

  explicit LookBackSubject(const Settings& chosen) : settings(chosen) {}

  void enqueue_round(cudaStream_t stream) {
    const dim3 grid = ++launches % 3 == 2 ? dim3((settings.blocks() + 1) / 2) : settings.grid;
    look_back_round<Scan><<<grid, settings.block, 0, stream>>>(state.data(), launches);
    check(cudaGetLastError());
  }

  Settings settings;
  DeviceArray<Scan::state> state;
  unsigned launches = 0;
};

// A full launch, many of one block, and a full one with the first one's number, which must not take
// that launch's values for its own. The number is the second word of the state.
inline void stress_look_back_wrap(const Settings& settings) {
  constexpr unsigned kBlocks = 16, kWrapped = 1u << 30;
  using Scan = gridlock::look_back<Span, kBlocks>;
  const DeviceArray<Scan::state> state;
  look_back_round<Scan><<<kBlocks, settings.block>>>(state.data(), 1);
  for (unsigned i = 0; i < kBlocks; ++i) look_back_round<Scan><<<1, 1>>>(state.data(), 2);
  check(cudaMemcpy(reinterpret_cast<unsigned*>(state.data()) + 1, &kWrapped, sizeof kWrapped,
                   cudaMemcpyHostToDevice));
  look_back_round<Scan><<<kBlocks, settings.block>>>(state.data(), 3);
  check(cudaGetLastError());
}
