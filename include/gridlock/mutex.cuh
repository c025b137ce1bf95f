// A fair lock for the threads of one GPU.
//
//   __device__ gridlock::mutex lock;
//
//   lock.with_lock([&] { queue[length++] = item; });
//
// The section is a callable because lock() and unlock() can't be made safe: where a warp runs in
// lockstep, the lane that holds the lock would wait for the lanes that spin on it.
//
// Orders: each section before the next one of the same mutex. The scope is the GPU. The data that
//         it guards needs no volatile and no fence.
// Hangs:  if a section waits for another thread, or takes another lock. Blocks need not be
//         resident, and launches may overlap.
#pragma once

#include "detail/spin.cuh"
#include "detail/threads.cuh"

namespace gridlock {

namespace detail {

// Lanes of one warp that want the same lock. The first takes it once for them all.
struct lane_team {
  __device__ u32 place() const { return __popc(lanes & ((1u << lane()) - 1)); }
  __device__ bool leads() const { return place() == 0; }

  // Runs the section in each lane, after what the leader has done and before what it does next.
  template <class Section>
  __device__ void take_turns(Section& section) const {
    const u32 mine = place(), size = __popc(lanes);
#pragma unroll 1
    for (u32 turn = 0; turn < size; ++turn) {
      if (turn == mine) section();
      __syncwarp(lanes);
    }
  }

  u32 lanes;
};

// Called by the lanes of `callers`. The least value that the lanes of `among` hold.
__device__ inline u32 least(u32 callers, u32 among, u32 value) {
  u32 result = ~0u;
  for (; among != 0; among &= among - 1) {
    result = min(result, __shfl_sync(callers, value, __ffs(among) - 1));
  }
  return result;
}

}  // namespace detail

// A ticket lock: first come, first served. Lives in global memory and starts as zero bytes.
class mutex {
  using u32 = detail::u32;

 public:
  // Runs section() in this thread, under the lock.
  // Called by: any threads, in divergent code too. Lanes of a warp may name different mutexes.
  template <class Section>
  __device__ void with_lock(Section&& section) {
    const u32 callers = __activemask();
    if (__popc(callers) > 1) return with_lock_together(callers, section);
    const u32 ticket = lock();
    section();
    unlock(ticket);
  }

  // Runs section() in all threads of the block at once, under the lock. It may use __syncthreads().
  // Called by: every thread of the block, on the same mutex, where it could call __syncthreads().
  template <class Section>
  __device__ void with_block_lock(Section&& section) {
    const bool leads = detail::thread_rank() == 0;
    const u32 ticket = leads ? lock() : 0;
    __syncthreads();
    section();
    __syncthreads();
    if (leads) unlock(ticket);
  }

 private:
  friend class mutex_cohort;

  static constexpr u32 kNotWaiting = ~0u;

  // The callers loop together, so that no team's spin keeps another from its section.
  template <class Section>
  __device__ void with_lock_together(u32 callers, Section& section) {
    const detail::lane_team team{__match_any_sync(callers, reinterpret_cast<detail::u64>(this))};
    const bool leads = team.leads();
    const u32 leaders = __ballot_sync(callers, leads);
    const u32 ticket = leads ? take_ticket() : 0;
    detail::spin polls;
    for (u32 waiting = callers; waiting != 0;) {
      const u32 ahead = leads && (waiting & team.lanes) ? tickets_ahead(ticket) : kNotWaiting;
      const u32 granted = __ballot_sync(callers, ahead == 0);
      if (granted == 0) {
        polls.again();
        detail::back_off(detail::least(callers, leaders, ahead));
        continue;
      }
      const bool ours = granted & team.lanes;
      if (ours) {
        if (leads) detail::acquire(&serving_);
        team.take_turns(section);
        if (leads) unlock(ticket);
      }
      waiting &= ~__ballot_sync(callers, ours);
    }
  }

  // Tickets wrap at 2^31. The compiler would put a vote and a shuffle around an atomicAdd.
  static constexpr u32 kLastTicket = ~0u >> 1;

  __device__ u32 take_ticket() { return atomicInc(&next_, kLastTicket); }
  __device__ u32 tickets_ahead(u32 ticket) const {
    return (ticket - detail::load_relaxed(&serving_)) & kLastTicket;
  }

  __device__ u32 lock() {
    const u32 ticket = take_ticket();
    detail::wait_in_line(&serving_, ticket, kLastTicket);
    detail::acquire(&serving_);
    return ticket;
  }

  __device__ void unlock(u32 ticket) {
    detail::store_release(&serving_, (ticket + 1) & kLastTicket);
  }

  // On one cache line, new tickets would slow the handover.
  alignas(128) u32 next_;
  alignas(128) u32 serving_;
};

// A faster way to one mutex where several warps of a block contend. The block queues for the mutex
// once and passes it among its warps, which needs no GPU-wide fence. After 32 turns, or when no
// warp waits, it goes to the next in line. Others may use the mutex directly meanwhile.
//
//   __shared__ gridlock::mutex_cohort cohort;
//   cohort.init(lock);
//   cohort.with_lock([&] { queue[length++] = item; });
//
// Lives in shared memory.
class mutex_cohort {
  using u32 = detail::u32;

 public:
  // Called by: every thread of the block, once, where it could call __syncthreads().
  __device__ void init(mutex& lock) {
    if (detail::thread_rank() == 0) {
      mutex_ = &lock;
      next_ = baton_ = 0;
    }
    __syncthreads();
  }

  // Runs section() in this thread, under the lock.
  // Called by: any threads of the block, in divergent code too. Lanes that call together name the
  //            same cohort.
  template <class Section>
  __device__ void with_lock(Section&& section) {
    const detail::lane_team team{__activemask()};
    if (__popc(team.lanes) == 1) {
      const u32 baton = enter();
      section();
      return leave(baton);
    }
    const u32 baton = team.leads() ? enter() : 0;
    team.take_turns(section);
    if (team.leads()) leave(baton);
  }

 private:
  // The baton is place * kMostTurns + the turns since the block took the mutex. With no turns,
  // the block doesn't hold it.
  static constexpr u32 kMostTurns = 32;
  static constexpr u32 kIdlePauseNs = 256;

  __device__ u32 enter() {
    const u32 place = atomicAdd_block(&next_, kMostTurns);
    for (detail::spin polls;; polls.again()) {
      const u32 baton = detail::block_load_acquire(&baton_);
      const u32 turns = baton % kMostTurns;
      if (baton - turns == place) {
        if (turns == 0) ticket_ = mutex_->lock();
        return baton;
      }
      // While the block queues, leave the SM to the block that holds the mutex.
      if (turns == 0) __nanosleep(kIdlePauseNs);
    }
  }

  __device__ void leave(u32 baton) {
    const u32 next_place = baton - baton % kMostTurns + kMostTurns;
    const bool wanted = detail::block_load_relaxed(&next_) != next_place;
    const u32 turns = wanted ? (baton + 1) % kMostTurns : 0;
    if (turns == 0) mutex_->unlock(ticket_);
    detail::block_store_release(&baton_, next_place + turns);
  }

  mutex* mutex_;
  u32 next_, baton_;  // a ticket lock among the block's warps
  u32 ticket_;        // for the mutex
};

}  // namespace gridlock
