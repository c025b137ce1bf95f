#include "machine/scheduler/seats.h"

#include <utility>

#include "machine/float_environment.h"
#include "machine/interpreter/interpreter.h"
#include "machine/scheduler/spin.h"

namespace gridlock::machine {

void SeatRunner::begin(Scheduler& scheduler, Mail& mail, u32 thread, u32 threads) {
  scheduler_ = &scheduler;
  threads_ = threads;
  seats_.clear();
  arrivals_.clear();
  requests_.mail = &mail;
  requests_.sender = thread;
  requests_.ever_reduced.clear();
  scheduler.x_.port.requests = &requests_;
}

void SeatRunner::compute(const Round& round) {
  const DefaultFloatEnvironment environment;
  Execution& x = scheduler_->x_;
  tally_.freed_seats.clear();
  tally_ = {.freed_seats = std::move(tally_.freed_seats)};
  std::swap(answered_, requests_.made);
  std::swap(answered_arena_, requests_.arena);
  requests_.made.clear();
  requests_.arena.clear();
  requests_.mail->clear(requests_.sender);
  requests_.repeated_polls = requests_.retries = requests_.changes = 0;
  x.notify(&Observer::on_computation);

  seats_.resize((round.seats - 1) / threads_ + 1);
  for (const auto& [seat, cluster] : arrivals_) seats_[seat / threads_].arrival = cluster;
  arrivals_.clear();
  const u64 work_before = x.work;
  for (u32 index = 0; index < seats_.size() && !x.stopped; ++index) {
    Seat& seat = seats_[index];
    const bool sits_out = seat.is_busy && !round.is_long && seat.request_count == 0;
    if ((seat.is_taken && !sits_out) || seat.arrival)
      run_seat(seat, index * threads_ + requests_.sender, round);
    tally_.busy_seats += seat.is_busy ? 1 : 0;
  }
  tally_.work = x.work - work_before;
  tally_.repeated_polls = requests_.repeated_polls;
  tally_.retries = requests_.retries;
}

void SeatRunner::exchange() {
  const DefaultFloatEnvironment environment;
  Execution& x = scheduler_->x_;
  x.notify(&Observer::on_exchange);
  if (!x.stopped) port::serve_requests(x);
  tally_.changes = requests_.changes;
}

void SeatRunner::run_seat(Seat& seat, u32 number, const Round& round) {
  Execution& x = scheduler_->x_;
  std::swap(x.queue, seat.queue);
  x.random = seat.random;
  requests_.seat = number;
  requests_.reduced.clear();
  if (const std::optional<u32> cluster = std::exchange(seat.arrival, std::nullopt)) {
    x.random = Random(Random::mix(x.context->schedule.seed) + *cluster);
    scheduler_->start_cluster(x.context->run.grids()[0], *cluster, number);
    seat.is_taken = true;
  }
  for (std::size_t i = 0; i < seat.request_count; ++i) {
    const Request& request = *answered_[seat.first_request + i];
    x.warp = const_cast<Warp*>(request.warp);
    port::take_answer(x, request);
    x.queue.runnable.add(*x.warp);
  }
  seat.first_request = requests_.made.size();
  const std::size_t lines = x.outcome.output.size();
  run_turns(seat, round);
  for (auto& [place, text] : std::span(x.outcome.output).subspan(lines))
    place = round.number << 16 | number;
  seat.request_count = requests_.made.size() - seat.first_request;
  tally_.requesting_seats += seat.request_count != 0 ? 1 : 0;
  if (!seat.is_taken) tally_.freed_seats.push_back(number);
  seat.random = x.random;
  std::swap(x.queue, seat.queue);
}

bool SeatRunner::wake_sleepers() {
  Execution& x = scheduler_->x_;
  bool woke = false;
  for (std::size_t i = x.queue.asleep.size(); i-- > 0;) {
    Warp& warp = x.queue.asleep[i];
    if (!warp.awaits_answer) woke |= scheduler_->wake(warp);
  }
  return woke;
}

void SeatRunner::run_turns(Seat& seat, const Round& round) {
  Execution& x = scheduler_->x_;
  // So that a fast block can get ahead of a slow one, as faulty barriers need.
  if (!x.queue.asleep.empty() && (round.wakes_all || x.random.below(4) != 0)) wake_sleepers();
  seat.is_busy = false;
  // A round's reductions wait in memory, and should still be in the CPU's cache when they are
  // served.
  constexpr u64 kWorkPerReduction = 256;
  const auto load = [&] { return x.work + kWorkPerReduction * requests_.reductions; };
  const u64 end = load() + round.quantum;
  for (u32 idle_turns = 0;
       !x.queue.runnable.empty() && idle_turns <= 4 * x.queue.runnable.size();) {
    if (load() >= end) {
      seat.is_busy = true;
      return;
    }
    Warp& warp = scheduler_->choose();
    if (warp.awaits_answer) {  // a barrier has let other lanes of it go
      x.queue.runnable.remove(warp);
      continue;
    }
    const u64 work_before = x.work, polls_before = requests_.repeated_polls;
    run_turn(x, warp);
    if (x.stopped) return;
    ++x.outcome.turns;
    if (warp.awaits_answer) x.queue.runnable.remove(warp);
    const bool is_idle = requests_.repeated_polls != polls_before ||
                         (!warp.spins.empty() && idle_spin(warp, x.lockstep) != nullptr);
    idle_turns = is_idle ? idle_turns + 1 : 0;
    tally_.useful_work += is_idle ? 0 : x.work - work_before;
    if (warp.live == 0) {
      ++tally_.warps_ended;
      if (warp.block->cluster->live_threads == 0) {
        seat.is_taken = false;
        return scheduler_->end_cluster(*warp.block->cluster);
      }
    }
    if (x.work >= scheduler_->next_milestone_) [[unlikely]] {
      scheduler_->pass_milestone(warp);
      if (x.stopped) return;
    }
    if (x.queue.runnable.empty() && !is_idle) wake_sleepers();
  }
}

}  // namespace gridlock::machine
