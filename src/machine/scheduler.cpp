#include "machine/scheduler.h"

#include <algorithm>

#include "machine/float_environment.h"
#include "machine/hang.h"
#include "machine/interpreter.h"
#include "machine/spin.h"

namespace gridlock::machine {
namespace {

// A loop that also counts to a limit gets 32 times as many idle turns, since it will probably end.
constexpr u64 kCountedLoopCredit = 32;
constexpr u32 kLapsOfProof = 16;
// Warps that poll without ever looking idle may still wait for a block that hasn't started.
constexpr u64 kPollsUntilMoreBlocks = 1 << 16;
// Small enough that differences of the 32-bit clock stay meaningful.
constexpr u64 kLargestClockStep = 1 << 24;

template <class T>
T& take_spare(std::vector<T*>& spare, std::vector<std::unique_ptr<T>>& all) {
  if (spare.empty()) return *all.emplace_back(std::make_unique<T>());
  T* const taken = spare.back();
  spare.pop_back();
  return *taken;
}

// The probe of the idle loop that the warp's running lanes are in, or null if any are at work.
const Probe* idle_probe(const Warp& warp, bool lockstep) {
  const Probe* idle = nullptr;
  bool works = false;
  for (const Group& group : warp.groups) {
    const Probe* const probe = probe_around(warp, group);
    if (probe != nullptr && probe->idle) {
      if (idle == nullptr || !probe->repeats) idle = probe;
    } else {
      works |= group.state == Group::State::kReady;
    }
  }
  // In lockstep the other lanes may be ready, but never get a turn.
  return works && !lockstep ? nullptr : idle;
}

}  // namespace

Outcome Scheduler::run(Stage& stage, std::span<Observer* const> observers) {
  const DefaultFloatEnvironment environment;
  x_.stage = &stage;
  x_.observers = observers;
  x_.access_observers.assign(observers.begin(), observers.end());
  std::erase_if(x_.access_observers, std::not_fn(&Observer::watches_accesses));
  x_.lockstep = stage.gpu.lockstep && !stage.schedule.independent_warps;
  x_.queue.runnable.clear();
  x_.queue.asleep.clear();
  x_.random = Random(stage.schedule.seed);
  x_.outcome = {};
  x_.l1.assign(stage.schedule.l1 && stage.gpu.l1_fill_bytes != 0 ? stage.gpu.sms : 0, {});
  x_.undefined_origins.clear();
  x_.recent = {};
  x_.untold = {};
  x_.now = stage.start_time;
  x_.polls = 0;
  x_.polled_host_memory = false;
  spare_blocks_.clear();
  spare_clusters_.clear();
  for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
    (*block)->cluster = nullptr;
    spare_blocks_.push_back(block->get());
  }
  for (const auto& cluster : clusters_) spare_clusters_.push_back(cluster.get());
  resident_ = 0;
  by_priority_ = stage.schedule.seed % 2 == 0;
  try {
    if (stage.schedule.isolated) {
      run_isolated();
    } else {
      progress_.assign(stage.run.grids().size(), {});
      start_more(stage.schedule.first_clusters);
      run_resident();
    }
  } catch (const LaunchEnds& end) {
    x_.outcome.ending = end.ending;
    stage.cancelled = true;
  }
  return std::move(x_.outcome);
}

void Scheduler::run_isolated() {
  Stage& stage = *x_.stage;
  const Grid& grid = stage.run.grids()[0];
  const u32 clusters = grid.blocks / grid.cluster_blocks;
  // Neighbouring blocks touch neighbouring memory, so each thread takes long stretches of them:
  // shorter towards the end, so that all finish together.
  for (u32 first = stage.next_cluster; first < clusters && !stage.cancelled;) {
    const u32 count = std::max((clusters - first) / (2 * stage.workers), 1U);
    if (!stage.next_cluster.compare_exchange_weak(first, first + count)) continue;
    for (u32 cluster = first; cluster < first + count && !stage.cancelled; ++cluster) {
      x_.random = Random(Random::mix(stage.schedule.seed) + cluster);
      x_.now = stage.start_time;
      start_cluster(grid, cluster);
      run_resident();
    }
    first = stage.next_cluster;
  }
}

void Scheduler::run_resident() {
  end_stall();
  next_sleeper_ = 0;
  const std::atomic<bool>& cancelled = x_.stage->cancelled;
  while (resident_ != 0 && !cancelled.load(std::memory_order_relaxed)) {
    if (x_.queue.runnable.empty()) {
      if (!unblock() &&
          !(x_.polled_host_memory && x_.stage->wait_for_host && x_.stage->wait_for_host())) {
        hang(true);
      }
      continue;
    }
    Warp& warp = choose();
    run_turn(x_, warp);
    after_turn(warp);
  }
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

void Scheduler::after_turn(Warp& warp) {
  // A sleeper is woken late and at random. Waking all at each change would make a grid barrier
  // quadratic in blocks. Where many sleep, they mostly wait for each other, and are woken in vain.
  constexpr u64 kTurnsPerLook = 16, kFewSleepers = 32;
  x_.now += kNanosecondsPerTurn;
  const auto& asleep = x_.queue.asleep;
  ++x_.outcome.turns;
  if (!asleep.empty() && x_.random.below(kTurnsPerLook * (1 + asleep.size() / kFewSleepers)) == 0) {
    wake(asleep[x_.random.below(asleep.size())]);
  }
  if (warp.live == 0 || warp.probes.empty()) {
    end_stall();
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
  ++x_.calm;
}

void Scheduler::count_stall(const Warp& warp) {
  const Probe* const probe = idle_probe(warp, x_.lockstep);
  if (probe == nullptr) return end_stall();
  const auto& runnable = x_.queue.runnable;
  ++stall_.turns;
  if (!probe->repeats || !probe->quiet) ++x_.calm;
  stall_.spent += probe->loop->counted ? 1 : kCountedLoopCredit;
  if (stall_.turns < stall_.next_look + runnable.size() + 8) return;
  stall_.next_look = stall_.turns;
  // Spins with a barrier in them never sleep. They are proved once every one has gone round a few
  // times, its whole block with it, while nothing changed anywhere.
  bool proved = true;
  for (std::size_t i = 0; i < runnable.size(); ++i) {
    const Probe* const other = idle_probe(runnable[i], x_.lockstep);
    if (other == nullptr) return;
    proved &= other->calm == x_.calm && other->calm_laps >= kLapsOfProof;
  }
  if (runnable.empty() || unblock()) return;
  if (probe->polled != nullptr && probe->polled->kind != memory::Allocation::Kind::kShared) {
    x_.leave_isolation();
  }
  // Only time passes, so let it pass quickly: a delay or a timeout then ends.
  x_.clock_step = std::min(2 * x_.clock_step, kLargestClockStep);
  if (!proved && stall_.spent < x_.stage->idle_turns * kCountedLoopCredit) return;
  if (x_.polled_host_memory && x_.stage->wait_for_host && x_.stage->wait_for_host()) return;
  hang(proved);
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
  x_.leave_isolation();
  std::vector<const Block*> resident;
  for (const auto& block : blocks_) {
    if (block->cluster != nullptr) resident.push_back(block.get());
  }
  std::ranges::sort(resident, {}, &Block::id);
  Hang& hang = x_.outcome.hang.emplace(describe_hang(resident));
  hang.proved = proved;
  hang.in_lockstep = x_.lockstep;
  for (std::size_t i = 0; i < progress_.size(); ++i) {
    const Grid& grid = x_.stage->run.grids()[i];
    hang.blocks_unstarted += grid.blocks - progress_[i].started * grid.cluster_blocks;
  }
  throw LaunchEnds{Ending::kHung};
}

bool Scheduler::start_more(u32 clusters) {
  const Stage& stage = *x_.stage;
  if (stage.schedule.isolated) return false;
  bool any = false;
  for (std::size_t i = 0; i < progress_.size(); ++i) {
    const Grid& grid = stage.run.grids()[i];
    Progress& progress = progress_[i];
    for (u32 n = 0; n < clusters && progress.started < grid.blocks / grid.cluster_blocks; ++n) {
      if (progress.resident == grid.resident_clusters && !stage.schedule.all_resident) break;
      ++progress.resident;
      start_cluster(grid, progress.started++);
      any = true;
    }
  }
  return any;
}

void Scheduler::start_cluster(const Grid& grid, u32 index) {
  const Stage& stage = *x_.stage;
  Cluster& cluster = take_spare(spare_clusters_, clusters_);
  cluster.blocks.clear();
  cluster.live_threads = grid.cluster_blocks * grid.threads;
  cluster.arrived_threads = 0;
  ++resident_;
  for (u32 rank = 0; rank < grid.cluster_blocks; ++rank) {
    const u32 id = grid.first_block + index * grid.cluster_blocks + rank;
    u32 sm = id % stage.gpu.sms;
    // Once the GPU has been full, a block takes the place of one that has ended.
    if (!stage.schedule.isolated && index >= grid.resident_clusters) {
      std::deque<u32>& free_sms = progress_[&grid - stage.run.grids().data()].free_sms;
      if (!free_sms.empty()) {
        sm = free_sms.front();
        free_sms.pop_front();
      }
    }
    const bool is_new = spare_blocks_.empty();
    Block& block = take_spare(spare_blocks_, blocks_);
    if (is_new) block.slot = blocks_.size() - 1;
    reset(block, grid, id, sm);
    block.cluster = &cluster;
    cluster.blocks.push_back(&block);
    for (Warp& warp : block.warps) {
      renew_slice(x_, warp);
      warp.priority = x_.random.next();
      x_.queue.runnable.add(warp);
    }
    x_.tell(&Observer::on_block_start, block);
  }
}

void Scheduler::end_cluster(Cluster& cluster) {
  constexpr u32 kBlocksPerReport = 64;
  Stage& stage = *x_.stage;
  const Grid& grid = *cluster.blocks[0]->grid;
  Progress* const progress =
      stage.schedule.isolated ? nullptr : &progress_[&grid - stage.run.grids().data()];
  for (Block* const block : cluster.blocks) {
    x_.tell(&Observer::on_block_end, *block);
    if (progress != nullptr) progress->free_sms.push_back(block->sm);
    block->cluster = nullptr;
    spare_blocks_.push_back(block);
    if (stage.progress && block->id % kBlocksPerReport == kBlocksPerReport - 1) {
      stage.progress(stage.blocks_done += kBlocksPerReport, stage.run.blocks());
    }
  }
  spare_clusters_.push_back(&cluster);
  --resident_;
  if (progress == nullptr) return;
  --progress->resident;
  x_.polls = 0;
  if (progress->resident < stage.schedule.first_clusters) start_more(1);
}

}  // namespace gridlock::machine
