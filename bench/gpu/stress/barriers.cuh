// Scenarios for grid_barrier, neighbour_sync, neighbour_exchange and last_block.
#pragma once

#include <gridlock/grid_barrier.cuh>
#include <gridlock/last_block.cuh>
#include <gridlock/neighbour_sync.cuh>

#include "scenario.cuh"

// Each thread writes a word, and after the barrier checks one that another thread of block
// partner(round) wrote. Every third round uses the split form.
template <class Barrier, class Partner>
__device__ void pass_words(Barrier& barrier, unsigned rounds, unsigned* words, Partner partner) {
  const unsigned mine = block_rank() * block_size() + thread_rank();
  for (unsigned round = 0; round < rounds; ++round) {
    unsigned* const buffer = words + round % 2 * grid_size() * block_size();
    dawdle(round);
    buffer[mine] = scramble(round, mine);
    if (round % 3 == 1) {
      barrier.arrive();
      barrier.wait();
    } else {
      barrier.sync();
    }
    const unsigned theirs = partner(round) * block_size() + block_size() - 1 - thread_rank();
    expect(buffer[theirs] == scramble(round, theirs));
  }
}

__device__ gridlock::grid_barrier::state barrier_state;

__global__ void barrier_rounds(unsigned rounds, unsigned* words) {
  gridlock::grid_barrier barrier(barrier_state);
  pass_words(barrier, rounds, words,
             [](unsigned round) { return (block_rank() + 1 + round / 4) % grid_size(); });
}

inline void stress_barrier(const Settings& settings) {
  const DeviceArray<unsigned> words(2 * settings.blocks() * settings.threads());
  run_resident(settings, barrier_rounds, words.data());
}

__global__ void reduce_rounds(unsigned rounds) {
  gridlock::grid_barrier barrier(barrier_state);
  for (unsigned round = 1; round <= rounds; ++round) {
    dawdle(round);
    const unsigned mine = round + block_rank() * block_size() + thread_rank();
    const Span all = barrier.sync_reduce(Span{mine, mine + 1}, Join{});
    expect(all.begin == round && all.end == round + grid_size() * block_size());
  }
}

inline void stress_reduce(const Settings& settings) { run_resident(settings, reduce_rounds); }

__device__ gridlock::neighbour_sync::state neighbour_state;

// The block that is `index` + choice - 1 along one dimension, or `index` at an open edge.
__device__ inline unsigned beside(unsigned index, unsigned choice, unsigned size, bool periodic) {
  const unsigned moved = index + choice % 3 - 1;
  return moved < size ? moved : periodic ? (moved + size) % size : index;
}

__global__ void neighbour_rounds(unsigned rounds, unsigned* words, gridlock::edges kind) {
  gridlock::neighbour_sync neighbours(neighbour_state, kind);
  pass_words(neighbours, rounds, words, [periodic = kind == gridlock::edges::periodic](unsigned) {
    const unsigned choice = thread_rank();
    return beside(blockIdx.x, choice, gridDim.x, periodic) +
           gridDim.x * (beside(blockIdx.y, choice / 3, gridDim.y, periodic) +
                        gridDim.y * beside(blockIdx.z, choice / 9, gridDim.z, periodic));
  });
}

template <gridlock::edges kKind>
void stress_neighbours(const Settings& settings) {
  const DeviceArray<unsigned> words(2 * settings.blocks() * settings.threads());
  run_resident(settings, neighbour_rounds, words.data(), kKind);
}

// Two words, which must not tear.
struct Message {
  unsigned sender, stamp;
};

__device__ gridlock::neighbour_exchange<Message>::state exchange_state;

__global__ void exchange_rounds(unsigned rounds, gridlock::edges kind) {
  gridlock::neighbour_exchange<Message> halo(exchange_state, kind);
  const unsigned threads = grid_size() * block_size();
  const unsigned me = block_rank() * block_size() + thread_rank();
  unsigned partner = thread_rank() == 0 ? me - 1 : thread_rank() == block_size() - 1 ? me + 1 : me;
  if (partner >= threads) partner = kind == gridlock::edges::open ? me : threads - 1 - me;
  for (unsigned round = 0; round < rounds; ++round) {
    dawdle(round);
    const Message mine{me + round, scramble(round, me)};
    halo.send(mine);
    const Message got = halo.receive(mine);
    expect(got.sender == partner + round && got.stamp == scramble(round, partner));
  }
}

template <gridlock::edges kKind>
void stress_exchange(const Settings& settings) {
  run_resident(settings, exchange_rounds, kKind);
}

// The last block checks all words and starts the next round. If none or two were last, the blocks'
// own counts of the rounds would differ from that one.
__global__ void last_block_round(gridlock::last_block* finish, unsigned* words, unsigned* round) {
  const unsigned now = *round, mine = block_rank() * block_size() + thread_rank();
  dawdle(now);
  expect(words[mine]++ == now);
  if (!finish->arrive()) return;
  for (unsigned block = 0; block < grid_size(); ++block) {
    expect(words[(block + 1) * block_size() - 1 - thread_rank()] == now + 1);
  }
  if (thread_rank() == 0) ++*round;
}

struct LastBlockSubject {
  explicit LastBlockSubject(const Settings& chosen)
      : settings(chosen), words(chosen.blocks() * chosen.threads()) {}

  void enqueue_round(cudaStream_t stream) {
    last_block_round<<<settings.grid, settings.block, 0, stream>>>(finish.data(), words.data(),
                                                                   round.data());
    check(cudaGetLastError());
  }

  Settings settings;
  DeviceArray<gridlock::last_block> finish;
  DeviceArray<unsigned> words, round;
};
