#include "machine/scheduler/timing.h"

#include <algorithm>
#include <utility>

#include "isa/addresses.h"

namespace gridlock::machine {
namespace {

// In cycles of half a nanosecond, rounded from what recent GPUs take. All models share them.
constexpr u32 kArithmetic = 4;
constexpr u32 kNearMemory = 30;  // shared memory, or a hit in L1
constexpr u32 kL2 = 280;
constexpr u32 kGlobalAtomic = 350;
constexpr u32 kDeviceFence = 600;
constexpr u32 kBarrier = 20;
constexpr u32 kBlockStart = 100;  // the spread among blocks that start together
constexpr u32 kBetweenBlocks = 2;
constexpr u32 kBetweenWarps = 2;
constexpr u32 kSchedulersPerSm = 4;

bool has_site(const Op& op) { return op.flow == isa::Flow::kOwn || op.control > Control::kGuarded; }

u64& ready_time(Execution& x, Slot slot) {
  std::vector<u64>& ready = x.warp->pace.ready;
  const u32 plane = x.group->first_plane() + plane_of(slot);
  if (ready.size() <= plane) ready.resize(plane + 1);
  return ready[plane];
}

// An access has its address as its first source.
bool is_global(const Execution& x, const Op& op, const Site& site) {
  if (site.space != ptx::Space::kGeneric) return site.space == ptx::Space::kGlobal;
  return op.sources != 0 && x.program->planes_of(op, op.destinations) == 2 &&
         x.planes(op[op.destinations])[1][first_lane(x.active)] < isa::kSharedWindow;
}

}  // namespace

void Timing::begin(Execution& x) {
  *this = {};
  issue_slots_.resize(std::size_t{x.context->gpu.sms} * kSchedulersPerSm);
  x.queue.runnable.log_to(&released_);
}

void Timing::start(Execution& x, Block& block) {
  next_block_ = std::max(next_block_, now_) + kBetweenBlocks;
  const u64 start = next_block_ + kBarrier + x.random.below(kBlockStart);
  for (Warp& warp : block.warps) warp.pace = {.due = start + u64{kBetweenWarps} * warp.index};
}

void Timing::enqueue(Warp& warp, u64 time) {
  if (std::exchange(warp.pace.is_queued, true)) return;
  warp.pace.due = std::max(warp.pace.due, time);
  queue_.push({warp.pace.due, serial_++, &warp});
}

Warp& Timing::take_earliest() {
  for (Warp* const warp : released_) {
    if (warp->runnable_at != Warp::kNowhere) enqueue(*warp, now_ + kBarrier);
  }
  released_.clear();
  const Entry first = queue_.top();
  queue_.pop();
  now_ = first.time;
  first.warp->pace.is_queued = false;
  return *first.warp;
}

void Timing::put_back(Warp& warp) {
  if (warp.runnable_at != Warp::kNowhere) {
    enqueue(warp, now_);
  } else if (warp.asleep_at != Warp::kNowhere) {
    enqueue(warp, now_ + std::max(warp.pace.poll_period, kNearMemory));
  }
}

bool Timing::issue(Execution& x, const Op& op) {
  Pace& pace = x.warp->pace;
  u64& slot = issue_slots_[x.block->sm * kSchedulersPerSm + x.warp->index % kSchedulersPerSm];
  const auto wait_for = [&](Slot source) {
    if (bank_of(source) == Bank::kFrame) pace.due = std::max(pace.due, ready_time(x, source));
  };
  pace.due = std::max(pace.due, slot);
  if (op.guarded) wait_for(op.guard);
  for (u32 index = 0; index < op.sources; ++index) wait_for(op[op.destinations + index]);
  const bool only_steers = op.control >= Control::kBranch && op.control <= Control::kReturn;
  if (has_site(op) && !only_steers && pace.due > now_) return false;
  slot = std::max(slot, now_) + 1;
  pace.due += only_steers ? kArithmetic : 1;
  return true;
}

void Timing::run(Execution& x, const Op& op) {
  Pace& pace = x.warp->pace;
  const Site* const site = has_site(op) && !x.program->sites.empty() ? &x.sites[op.site] : nullptr;
  const Site::Kind kind = site != nullptr ? site->kind : Site::Kind::kOther;
  const bool reads = kind == Site::Kind::kLoad || kind == Site::Kind::kAtomic;
  // The result may overwrite the address.
  const bool goes_far = reads && is_global(x, op, *site);
  x.port.hit_l1 = false;
  op.run(x, op);

  u32 latency = reads || kind == Site::Kind::kWait ? kNearMemory : kArithmetic;
  if (goes_far && !x.port.hit_l1) {
    latency = kind == Site::Kind::kAtomic ? kGlobalAtomic : kL2;
    latency += x.random.below(latency / 4) - latency / 8;
  }
  if (latency > kArithmetic) pace.poll_period = latency;
  for (u32 index = 0; index < op.destinations; ++index)
    ready_time(x, op[index]) = pace.due + latency;
  if (kind == Site::Kind::kFence || (site != nullptr && site->releases()))
    pace.due += site->scope >= Scope::kGpu ? kDeviceFence : kBarrier;
}

}  // namespace gridlock::machine
