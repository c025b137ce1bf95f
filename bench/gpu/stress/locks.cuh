// Scenarios for mutex and mutex_cohort. A round is one turn of one warp, or of one block.
#pragma once

#include <gridlock/mutex.cuh>

#include "scenario.cuh"

// Two words on different cache lines that must agree.
struct Guarded {
  __device__ void update() {
    expect(stamp == scramble(count, 0));
    stamp = scramble(++count, 0);
  }

  gridlock::mutex lock;
  alignas(128) unsigned count;
  alignas(128) unsigned stamp;
};

// Lanes 0 to 2 of each warp contend, for one lock and for two in turn. With cohorts, one block in
// four still goes to the locks directly.
__global__ void lock_turns(Guarded* guarded, unsigned turns, bool with_cohort) {
  __shared__ gridlock::mutex_cohort cohort;
  if (with_cohort) cohort.init(guarded->lock);
  const unsigned lane = thread_rank() % 32;
  if (lane >= 3) return;
  for (unsigned turn = 0; turn < turns; ++turn) {
    if (with_cohort && block_rank() % 4 != 2) {
      cohort.with_lock([&] { guarded->update(); });
    } else {
      Guarded& chosen = guarded[turn % 2 * ((lane + block_rank()) % 2)];
      chosen.lock.with_lock([&] { chosen.update(); });
    }
  }
}

template <bool kWithCohort>
void stress_mutex(const Settings& settings) {
  const unsigned threads = settings.threads(), warps = settings.blocks() * ((threads + 31) / 32);
  const unsigned contenders = settings.blocks() * (threads / 32 * 3 + std::min(threads % 32, 3u));
  const unsigned turns = std::max((settings.rounds + warps - 1) / warps, 2u);
  const DeviceArray<Guarded> guarded(2);
  lock_turns<<<settings.grid, settings.block>>>(guarded.data(), turns, kWithCohort);
  check(cudaGetLastError());
  const std::vector<Guarded> result = guarded.read();
  require(result[0].count + result[1].count == turns * contenders, "a section was lost");
}

// A word changes hands between threads, as well as between blocks.
__global__ void block_lock_turns(gridlock::mutex* lock, unsigned* words, unsigned turns) {
  for (unsigned turn = 0; turn < turns; ++turn) {
    lock->with_block_lock([&] { ++words[(thread_rank() + block_rank() + turn) % block_size()]; });
  }
}

inline void stress_block_mutex(const Settings& settings) {
  const unsigned turns = std::max((settings.rounds - 1) / settings.blocks() + 1, 2u);
  const DeviceArray<gridlock::mutex> lock;
  const DeviceArray<unsigned> words(settings.threads());
  block_lock_turns<<<settings.grid, settings.block>>>(lock.data(), words.data(), turns);
  check(cudaGetLastError());
  require(words.read() == std::vector<unsigned>(settings.threads(), turns * settings.blocks()),
          "a block's section was lost");
}
