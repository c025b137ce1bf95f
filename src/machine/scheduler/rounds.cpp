#include "machine/scheduler/rounds.h"

#include <algorithm>
#include <utility>

namespace gridlock::machine {
namespace {

// A round lasts as long as its busiest thread, and a cluster needs a while to fill the CPU's cache.
// So clusters with much work to do sit out the short rounds, in which the others talk, and then all
// have a long one. Its length, for all seats together, bounds what the checks keep.
constexpr u64 kShortQuantumPerWarp = 128;
constexpr u64 kLongRound = 1 << 21;
constexpr u32 kMostShortRounds = 32;

constexpr u64 kWorkPerAccess = 8;
constexpr u64 kCostOfRound = 64;
constexpr u64 kWastePerProgress = 4;
constexpr u64 kLeastWaste = 1 << 17;

// Threads that retry an atomic get in each other's way, and fewer of them then do more. This many
// clusters still keep 16 cores busy.
constexpr u32 kLeastOpenSeats = 16;

// After so many rounds with no progress, more clusters start; after so many, none can help.
constexpr u32 kIdleRoundsUntilMore = 2;
constexpr u32 kMostIdleRounds = 64;
// Only an interleaved run can prove that a loop never ends.
constexpr u64 kMostWorkWithoutExit = u64{1} << 29;

}  // namespace

Rounds::Rounds(const RunContext& context, std::span<SeatRunner* const> runners)
    : runners_(runners) {
  const Grid& grid = context.run.grids()[0];
  clusters_ = grid.blocks / grid.cluster_blocks;
  most_seats_ = std::min(clusters_, grid.resident_clusters);
  add_seats(context.schedule.first_clusters);
  short_quantum_ = round_.quantum = kShortQuantumPerWarp * grid.warps * grid.cluster_blocks;
}

void Rounds::fill(u32 seat) {
  if (seat >= open_seats_) return vacant_.push_back(seat);
  if (started_ < clusters_) runners_[seat % runners_.size()]->seat_cluster(seat, started_++);
}

void Rounds::add_seats(u32 count) {
  open_seats_ = std::min(open_seats_ + count, most_seats_);
  for (const u32 seat : std::exchange(vacant_, {})) fill(seat);
  while (round_.seats < open_seats_) fill(round_.seats++);
}

void Rounds::follow_contention() {
  if (recent_.ended < open_seats_ / 2) return;
  if (recent_.retries > recent_.progress && open_seats_ >= 2 * kLeastOpenSeats) {
    open_seats_ /= 2;
  } else if (4 * recent_.retries < recent_.progress) {
    add_seats(std::min(open_seats_, round_.seats - open_seats_));
  }
  recent_ = {};
}

Rounds::State Rounds::after_round() {
  RoundTally& all = tally_;
  all.freed_seats.clear();
  all = {.freed_seats = std::move(all.freed_seats)};
  for (const SeatRunner* const runner : runners_) {
    const RoundTally& own = runner->tally();
    all.work += own.work;
    all.useful_work += own.useful_work;
    all.changes += own.changes;
    all.repeated_polls += own.repeated_polls;
    all.retries += own.retries;
    all.requesting_seats += own.requesting_seats;
    all.busy_seats += own.busy_seats;
    all.warps_ended += own.warps_ended;
    all.freed_seats.insert(all.freed_seats.end(), own.freed_seats.begin(), own.freed_seats.end());
  }
  ended_ += all.freed_seats.size();
  if (ended_ == clusters_) return State::kFinished;
  std::ranges::sort(all.freed_seats);
  const u64 progress = all.useful_work / kWorkPerAccess + all.changes;
  recent_.ended += all.freed_seats.size();
  recent_.retries += all.retries;
  recent_.progress += progress;
  follow_contention();
  for (const u32 seat : all.freed_seats) fill(seat);

  progress_ += progress;
  waste_ += all.repeated_polls + kCostOfRound + (round_.seats - vacant_.size()) / 4;
  work_since_exit_ = all.warps_ended != 0 ? 0 : work_since_exit_ + all.work;
  const bool is_idle = all.useful_work + all.changes + all.warps_ended == 0;
  idle_rounds_ = is_idle && (round_.is_long || all.busy_seats == 0) ? idle_rounds_ + 1 : 0;
  if (idle_rounds_ >= kIdleRoundsUntilMore) add_seats(round_.seats);
  if (idle_rounds_ > kMostIdleRounds || work_since_exit_ > kMostWorkWithoutExit ||
      waste_ > kWastePerProgress * progress_ + kLeastWaste) {
    return State::kUnsuited;
  }
  ++round_.number;
  round_.wakes_all = idle_rounds_ != 0;
  short_rounds_ = round_.is_long ? 0 : short_rounds_ + 1;
  const bool others_go_on = !is_idle && (all.requesting_seats != 0 || !all.freed_seats.empty());
  round_.is_long = all.busy_seats != 0 && (!others_go_on || 8 * all.busy_seats >= 7 * open_seats_ ||
                                           short_rounds_ >= kMostShortRounds);
  round_.quantum =
      round_.is_long ? std::max(kLongRound / open_seats_, short_quantum_) : short_quantum_;
  return State::kRunning;
}

}  // namespace gridlock::machine
