#include "machine/scheduler/scheduler.h"

#include <algorithm>
#include <utility>

#include "machine/float_environment.h"
#include "machine/instructions/instruction_set.h"
#include "machine/interpreter/interpreter.h"
#include "machine/scheduler/spin.h"

namespace gridlock::machine {
namespace {

// A loop that also counts to a limit gets 32 times as many idle turns, since it will probably end.
constexpr u64 kCountedLoopCredit = 32;
// Warps that poll without ever looking idle may still wait for a block that hasn't started.
constexpr u64 kPollsUntilMoreBlocks = 1 << 16;
// Small enough that differences of the 32-bit clock stay meaningful.
constexpr u64 kLargestClockStep = 1 << 24;

// In work. Checkpoints come at twice the work each time, and then at even steps.
constexpr u64 kFirstCheckpoint = 1 << 16;
constexpr u64 kLongestBetweenCheckpoints = 1 << 22;
// Each search for cycles is twice as long as the last, and together they take a small share of a
// run.
constexpr u64 kShortestSearch = 1 << 14;
constexpr u64 kWorkPerSearch = 16;

template <class T>
T& take_spare(std::vector<T*>& spare, std::vector<std::unique_ptr<T>>& all) {
  if (spare.empty()) return *all.emplace_back(std::make_unique<T>());
  T* const taken = spare.back();
  spare.pop_back();
  return *taken;
}

void connect(Execution& x, std::span<Observer* const> observers) {
  Listeners& listeners = x.listeners;
  listeners.observers = observers;
  listeners.of_loads.clear();
  listeners.of_writes.clear();
  listeners.of_exchange.clear();
  listeners.values = nullptr;
  listeners.cycles = nullptr;
  for (Observer* const observer : observers) {
    observer->attach(x);
    if (observer->watches_loads()) listeners.of_loads.push_back(observer);
    if (observer->watches_writes()) listeners.of_writes.push_back(observer);
    if (observer->needs_order_of_requests()) listeners.of_exchange.push_back(observer);
    if (ValueTracker* const values = observer->value_tracker()) listeners.values = values;
  }
}

}  // namespace

void Scheduler::begin(RunContext& context, std::span<Observer* const> observers, HangJudge& judge,
                      const Checkpoint& checkpoint) {
  x_.context = &context;
  static_cast<ExitRequest&>(x_) = {};
  judge_ = &judge;
  judge.cycle_finder().begin_search();
  checkpoint_ = &checkpoint;
  next_checkpoint_ = kFirstCheckpoint;
  search_ = {.length = kShortestSearch,
             .next_step = context.checked && !context.schedule.rounds
                              ? kShortestSearch * kWorkPerSearch
                              : kNoWorkLimit};
  next_milestone_ = counted_work_ = 0;
  connect(x_, observers);
  x_.lockstep = context.gpu.lockstep && !context.schedule.independent_warps;
  x_.queue.runnable.clear();
  x_.queue.asleep.clear();
  x_.queue.runnable.log_to(nullptr);
  x_.timing = context.schedule.timed ? &timing_ : nullptr;
  if (x_.timing != nullptr) timing_.begin(x_);
  x_.random = Random(context.schedule.seed);
  x_.outcome = {};
  x_.port.l1.assign(context.schedule.l1 && context.gpu.l1_fill_bytes != 0 ? context.gpu.sms : 0,
                    {});
  x_.port.tlb.flush();
  x_.now = context.start_time;
  x_.polls = 0;
  x_.port.polled_host_memory = false;
  x_.port.requests = nullptr;
  spare_blocks_.clear();
  spare_clusters_.clear();
  for (u32 slot = blocks_.size(); slot-- > 0;) {
    blocks_[slot]->cluster = nullptr;
    blocks_[slot]->slot = slot;
    spare_blocks_.push_back(blocks_[slot].get());
  }
  for (const auto& cluster : clusters_) spare_clusters_.push_back(cluster.get());
  resident_ = 0;
  by_priority_ = context.schedule.seed % 2 == 0;
  end_stall();
}

void Scheduler::run() {
  const DefaultFloatEnvironment environment;
  if (x_.context->schedule.isolated) return run_isolated();
  progress_.assign(x_.context->run.grids().size(), {});
  start_more(x_.context->schedule.first_clusters);
  run_resident();
}

void Scheduler::count_work() {
  const u64 work = x_.work - std::exchange(counted_work_, x_.work);
  if (work != 0) x_.program->compiled_rows.add_work(*x_.program, work, formulas);
}

Outcome Scheduler::end() {
  count_work();
  x_.outcome.work = x_.work;
  x_.outcome.interruption = x_.interruption;
  return std::move(x_.outcome);
}

void Scheduler::run_isolated() {
  RunContext& context = *x_.context;
  const Grid& grid = context.run.grids()[0];
  const u32 clusters = grid.blocks / grid.cluster_blocks;
  // Neighbouring blocks touch neighbouring memory, so each thread takes long stretches of them:
  // shorter towards the end, so that all finish together.
  for (u32 first = context.next_cluster; first < clusters && !context.cancelled;) {
    const u32 count = std::max((clusters - first) / (2 * context.workers), 1U);
    if (!context.next_cluster.compare_exchange_weak(first, first + count)) continue;
    for (u32 cluster = first; cluster < first + count && !context.cancelled; ++cluster) {
      x_.random = Random(Random::mix(context.schedule.seed) + cluster);
      x_.now = context.start_time;
      start_cluster(grid, cluster);
      run_resident();
    }
    first = context.next_cluster;
  }
}

void Scheduler::run_resident() {
  end_stall();
  next_sleeper_ = 0;
  std::atomic<bool>& cancelled = x_.context->cancelled;
  while (resident_ != 0 && !x_.stopped && !cancelled.load(std::memory_order_relaxed)) {
    if (x_.queue.runnable.empty()) {
      if (!unblock() && !wait_for_host()) hang(true);
      continue;
    }
    Warp& warp = x_.timing == nullptr ? choose() : choose_by_time();
    if (x_.listeners.cycles == nullptr) [[likely]] {
      run_turn(x_, warp);
    } else {
      watch_turn(warp);
    }
    if (!x_.stopped) after_turn(warp);
    if (x_.work >= next_milestone_ && !x_.stopped && resident_ != 0) [[unlikely]]
      pass_milestone(warp);
  }
  if (x_.stopped) cancelled = true;
}

void Scheduler::pass_milestone(const Warp& warp) {
  const RunContext& context = *x_.context;
  if (x_.work >= context.work_limit) return x_.interrupt(Interruption::kOutOfWork);
  count_work();
  if (x_.work >= next_checkpoint_ && warp.live != 0) {
    next_checkpoint_ = x_.work + std::min(x_.work, kLongestBetweenCheckpoints);
    const Group& group = warp.groups[0];
    const Grid& grid = *warp.block->grid;
    x_.outcome.work = x_.work;
    (*checkpoint_)(x_.outcome, {grid.first_site + grid.program->site_from(group.pc), warp.block->id,
                                warp.index * kWarpSize + first_lane(group.lanes)});
  }
  if (x_.work >= search_.next_step) step_cycle_search();
  next_milestone_ = std::min({context.work_limit, next_checkpoint_, search_.next_step});
}

void Scheduler::step_cycle_search() {
  CycleFinder& finder = judge_->cycle_finder();
  const bool was_searching = std::exchange(x_.listeners.cycles, nullptr) != nullptr;
  const bool progressed = std::exchange(search_.warps_ended, 0) != 0;
  bool searches = !was_searching && !progressed;
  if (was_searching) {
    const CycleFinder::Verdict verdict = finder.verdict(resident_blocks(), x_.lockstep);
    if (verdict == CycleFinder::Verdict::kEndless) return hang_in_cycle();
    if (verdict == CycleFinder::Verdict::kUnlessMemoryChanges) {
      if (!x_.may_see_other_blocks()) return;
      if (!wake_any() && !start_more(~0U) && !wait_for_host()) return hang_in_cycle();
      searches = true;
    }
    search_.length *= searches ? 1 : 2;
  } else if (progressed) {
    search_.length = kShortestSearch;
  }
  finder.begin_search();
  if (searches) x_.listeners.cycles = &finder;
  search_.next_step = x_.work + search_.length * (searches ? 1 : kWorkPerSearch);
}

void Scheduler::watch_turn(Warp& warp) {
  ask_if_quiet(warp, true);
  run_turn(x_, warp);
  if (!warp.is_quiet) x_.listeners.cycles->on_memory_change();
  ask_if_quiet(warp, false);
}

std::vector<const Block*> Scheduler::resident_blocks() const {
  std::vector<const Block*> resident;
  for (const auto& block : blocks_) {
    if (block->cluster != nullptr) resident.push_back(block.get());
  }
  std::ranges::sort(resident, {}, &Block::id);
  return resident;
}

// With an odd seed every runnable warp has the same chance. With an even one, some race ahead.
Warp& Scheduler::choose() {
  constexpr u32 kCandidates = 8, kTurnsPerPriority = 64;
  const auto& runnable = x_.queue.runnable;
  Warp* best = &runnable[x_.random.below(runnable.size())];
  if (!by_priority_ || stall_.turns != 0) return *best;
  for (u32 i = 1; i < kCandidates; ++i) {
    Warp& other = runnable[x_.random.below(runnable.size())];
    if (other.priority > best->priority) best = &other;
  }
  if (x_.random.below(kTurnsPerPriority) == 0) best->priority = x_.random.next();
  return *best;
}

Warp& Scheduler::choose_by_time() {
  for (;;) {
    Warp& warp = timing_.take_earliest();
    x_.now = std::max(x_.now, x_.context->start_time + timing_.nanoseconds());
    if (warp.asleep_at != Warp::kNowhere) wake(warp);
    if (warp.runnable_at != Warp::kNowhere) return warp;
    timing_.put_back(warp);
  }
}

void Scheduler::after_turn(Warp& warp) {
  // A sleeper is woken late and at random. Waking all at each change would make a grid barrier
  // quadratic in blocks. Where many sleep, they mostly wait for each other, and are woken in vain.
  constexpr u64 kTurnsPerLook = 16, kFewSleepers = 32;
  const auto& asleep = x_.queue.asleep;
  ++x_.outcome.turns;
  if (x_.timing != nullptr) [[unlikely]] {
    timing_.put_back(warp);
  } else {
    x_.now += kNanosecondsPerTurn;
    if (!asleep.empty() && x_.random.below(kTurnsPerLook * (1 + asleep.size() / kFewSleepers)) == 0)
      wake(asleep[x_.random.below(asleep.size())]);
  }
  if (warp.live == 0 || warp.spins.empty()) {
    end_stall();
    search_.warps_ended += warp.live == 0 ? 1 : 0;
    if (warp.block->cluster->live_threads == 0) end_cluster(*warp.block->cluster);
    return;
  }
  if (x_.polls > kPollsUntilMoreBlocks) {
    x_.polls = 0;
    start_more(resident_ / 4 + 1);
  }
  count_stall(warp);
}

void Scheduler::end_stall() {
  stall_ = {};
  x_.clock_step = 1;
  x_.listeners.hangs = nullptr;
}

void Scheduler::count_stall(const Warp& warp) {
  const SpinLoop* const spin = idle_spin(warp, x_.lockstep);
  if (spin == nullptr) return end_stall();
  const auto& runnable = x_.queue.runnable;
  ++stall_.turns;
  if (x_.listeners.hangs != nullptr && (!spin->repeats || !spin->quiet)) judge_->on_change();
  stall_.spent += spin->loop->counted ? 1 : kCountedLoopCredit;
  if (stall_.turns < stall_.next_look + runnable.size() + 8) return;
  stall_.next_look = stall_.turns;
  // Spins with a barrier in them never sleep. They are proved once every one has gone round a few
  // times, its whole block with it, while nothing changed anywhere.
  bool proved = true;
  for (std::size_t i = 0; i < runnable.size(); ++i) {
    const SpinLoop* const other = idle_spin(runnable[i], x_.lockstep);
    if (other == nullptr) return;
    proved &= x_.listeners.hangs != nullptr && judge_->is_endless(runnable[i], *other);
  }
  if (runnable.empty() || unblock()) return;
  const bool polls_global =
      spin->polled != nullptr && spin->polled->kind != memory::Allocation::Kind::kShared;
  if (polls_global && !x_.may_see_other_blocks()) return;
  if (std::exchange(x_.listeners.hangs, judge_) == nullptr) judge_->on_change();
  // Only time passes, so let it pass quickly: a delay or a timeout then ends.
  x_.clock_step = std::min(2 * x_.clock_step, kLargestClockStep);
  if (!proved && stall_.spent < x_.context->idle_turns * kCountedLoopCredit) return;
  if (!wait_for_host()) hang(proved);
}

// True if the host may have changed what the warps poll.
bool Scheduler::wait_for_host() {
  return x_.port.polled_host_memory && x_.context->wait_for_host && x_.may_see_other_blocks() &&
         x_.context->wait_for_host();
}

bool Scheduler::unblock() { return wake_any() || start_more(resident_ / 4 + 1); }

bool Scheduler::wake(Warp& warp) {
  if (!wake_if_changed(warp)) return false;
  x_.queue.runnable.add(warp);
  if (std::ranges::count(warp.groups, Group::State::kAsleep, &Group::state) == 0) {
    x_.queue.asleep.remove(warp);
  }
  return true;
}

bool Scheduler::wake_any() {
  const auto& asleep = x_.queue.asleep;
  for (std::size_t left = asleep.size(); left > 0; --left) {
    next_sleeper_ = (next_sleeper_ + 1) % asleep.size();
    if (wake(asleep[next_sleeper_])) return true;
  }
  return false;
}

void Scheduler::hang(bool proved) {
  // Other blocks might have found more, and the replay that names the cause needs them all.
  if (!x_.may_see_other_blocks()) return;
  Hang& hang = x_.outcome.hang.emplace(judge_->describe(resident_blocks()));
  hang.proved = proved;
  hang.in_lockstep = x_.lockstep;
  for (std::size_t i = 0; i < progress_.size(); ++i) {
    const Grid& grid = x_.context->run.grids()[i];
    hang.blocks_unstarted += grid.blocks - progress_[i].started * grid.cluster_blocks;
  }
  x_.notify(&Observer::on_hang, Observer::WouldGoOn([this](const Warp& warp, u32 lane, u64 value) {
    return would_go_on(const_cast<Warp&>(warp), lane, value);
  }));
  x_.halt(Ending::kHung);
}

bool Scheduler::would_go_on(Warp& warp, u32 lane, u64 value) {
  constexpr u32 kMostTurns = 64;
  const SpinLoop* const spin = spin_of(warp, lane);
  if (spin == nullptr || spin->polled == nullptr) return false;
  const Loop* const loop = spin->loop;
  const LaneMask lanes = spin->lanes;
  const auto has_left = [&](u32 any) {
    const SpinLoop* const now = spin_of(warp, any);
    return now == nullptr || now->loop != loop;
  };
  std::byte* const word = spin->polled->data + spin->polled_offset;
  const u32 size = polled_bytes(*warp.block->grid->program, *spin);
  const u64 held = Watchpoint::read(word, size);
  std::memcpy(word, &value, size);
  x_.timing = nullptr;
  bool goes_on = false;
  for (u32 turn = 0; turn < kMostTurns && !goes_on && !x_.stopped; ++turn) {
    wake(warp);
    if (warp.runnable_at == Warp::kNowhere) break;
    run_turn(x_, warp);
    for (const u32 any : lanes_of(lanes)) goes_on |= has_left(any);
  }
  std::memcpy(word, &held, size);
  return goes_on;
}

void Scheduler::hang_in_cycle() {
  hang(true);
  if (x_.outcome.hang) x_.outcome.hang->cycles = true;
}

bool Scheduler::start_more(u32 clusters) {
  const RunContext& context = *x_.context;
  if (context.schedule.isolated) return false;
  bool any = false;
  for (std::size_t i = 0; i < progress_.size(); ++i) {
    const Grid& grid = context.run.grids()[i];
    Progress& progress = progress_[i];
    for (u32 n = 0; n < clusters && progress.started < grid.blocks / grid.cluster_blocks; ++n) {
      if (progress.resident == grid.resident_clusters && !context.schedule.all_resident) break;
      ++progress.resident;
      start_cluster(grid, progress.started++);
      any = true;
    }
  }
  return any;
}

void Scheduler::start_cluster(const Grid& grid, u32 index, std::optional<u32> seat) {
  const RunContext& context = *x_.context;
  Cluster& cluster = take_spare(spare_clusters_, clusters_);
  cluster.blocks.clear();
  cluster.live_threads = cluster.arrived_threads = 0;
  ++resident_;
  for (u32 rank = 0; rank < grid.cluster_blocks; ++rank) {
    const u32 id = grid.first_block + index * grid.cluster_blocks + rank;
    u32 sm = id % context.gpu.sms;
    // Once the GPU has been full, a block takes the place of one that has ended.
    if (context.schedule.is_interleaved() && index >= grid.resident_clusters) {
      std::deque<u32>& free_sms = progress_[&grid - context.run.grids().data()].free_sms;
      if (!free_sms.empty()) {
        sm = free_sms.front();
        free_sms.pop_front();
      }
    }
    const bool is_new = spare_blocks_.empty();
    Block& block = take_spare(spare_blocks_, blocks_);
    if (is_new) block.slot = blocks_.size() - 1;
    if (seat) block.slot = *seat * grid.cluster_blocks + rank;
    reset(block, grid, id, sm);
    block.cluster = &cluster;
    cluster.blocks.push_back(&block);
    for (Warp& warp : block.warps) {
      if (warp.live == 0) continue;
      cluster.live_threads += std::popcount(warp.live);
      renew_slice(x_, warp);
      warp.priority = x_.random.next();
      if (seat) fill(warp.last_polled, ~0U);
      x_.queue.runnable.add(warp);
    }
    if (x_.timing != nullptr) timing_.start(x_, block);
    block.instrumented =
        x_.listeners.values != nullptr && x_.listeners.values->follows_every_block();
    x_.notify(&Observer::on_block_start, block);
  }
}

void Scheduler::end_cluster(Cluster& cluster) {
  constexpr u32 kBlocksPerReport = 64;
  RunContext& context = *x_.context;
  const Grid& grid = *cluster.blocks[0]->grid;
  Progress* const progress =
      context.schedule.is_interleaved() ? &progress_[&grid - context.run.grids().data()] : nullptr;
  for (Block* const block : cluster.blocks) {
    x_.notify(&Observer::on_block_end, *block);
    if (progress != nullptr) progress->free_sms.push_back(block->sm);
    block->cluster = nullptr;
    spare_blocks_.push_back(block);
    if (context.progress && block->id % kBlocksPerReport == kBlocksPerReport - 1) {
      context.progress(context.blocks_done += kBlocksPerReport, context.run.blocks());
    }
  }
  spare_clusters_.push_back(&cluster);
  --resident_;
  if (progress == nullptr) return;
  --progress->resident;
  x_.polls = 0;
  if (progress->resident < context.schedule.first_clusters) start_more(1);
}

}  // namespace gridlock::machine
