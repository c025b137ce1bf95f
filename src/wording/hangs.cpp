#include <fmt/core.h>

#include "machine/block.h"
#include "wording/narrator.h"

namespace gridlock::wording {
namespace {

using Waiters = machine::Hang::Waiters;
using report::Cause;

constexpr std::size_t kMaxLocations = 8;

Location describe(const Narrator& narrator, const Waiters& waiters) {
  const std::string who = waiters.threads == 1
                              ? narrator.who(waiters.first)
                              : fmt::format("{} (first: {})", narrator.threads(waiters.threads),
                                            narrator.who(waiters.first));
  switch (waiters.kind) {
    case Waiters::Kind::kSpinning:
      return narrator.at(waiters.first, "spin",
                         waiters.polled.kind == machine::Subject::Kind::kNone
                             ? fmt::format("{} looping here", who)
                             : fmt::format("{} polling {}, which holds {}", who,
                                           narrator.name(waiters.polled, waiters.first).element(),
                                           waiters.polled_value));
    case Waiters::Kind::kAtBarrier:
      return narrator.at(waiters.first, "barrier",
                         waiters.barrier == machine::Block::kBarriers
                             ? fmt::format("{} waiting at the cluster's barrier", who)
                         : narrator.opencl()
                             ? fmt::format("{} waiting at this barrier", who)
                             : fmt::format("{} waiting at barrier {}", who, waiters.barrier));
    case Waiters::Kind::kAtWarpSync:
      return narrator.at(waiters.first, "wait",
                         fmt::format("{} waiting for lanes of their mask", who));
    case Waiters::Kind::kAtWarpgroup:
      return narrator.at(waiters.first, "wait",
                         fmt::format("{} waiting for the rest of their warpgroup", who));
    default:
      return narrator.at(waiters.first, "wait", fmt::format("{} held up by their own warp", who));
  }
}

// Who could have released them, and what to do about it.
std::pair<std::string, std::string> story(const Narrator& narrator, const machine::Hang& hang,
                                          Cause cause) {
  const std::string_view gpu = narrator.gpu().name, block = narrator.block(),
                         thread = narrator.thread();
  const Waiters& first = hang.waiters[0];
  if (first.kind == Waiters::Kind::kAtWarpgroup) {
    return {"A wgmma needs all 128 threads of four warps in a row, the first a multiple of four.",
            "have the whole warpgroup reach the wgmma"};
  }
  if (cause == Cause::kBarrierDeadlock) {
    return {narrator.gpu().barrier_awaits_exited_warps && hang.warps_exited != 0
                ? fmt::format("On {} a barrier also waits for warps that have exited, as {} have.",
                              gpu, hang.warps_exited)
                : fmt::format("Each barrier waits for {}s that wait elsewhere, or have exited.",
                              thread),
            fmt::format("have all the {}s that a barrier counts reach that barrier", thread)};
  }
  if (cause == Cause::kLockstepSpin) {
    return {
        fmt::format("On {} a warp runs in lockstep, so the {} that could end the spin waits for "
                    "the spinning lanes of its own warp. With independent warps the launch ends.",
                    gpu, thread),
        "use an atomic in place of the lock, or let one lane of a warp take it at a time"};
  }
  if (cause == Cause::kNotResident) {
    return {fmt::format("{0} holds {1} of these {2}s at a time. They wait for the other {3}, which "
                        "can't start until one of them ends.",
                        gpu, hang.blocks_resident, block, hang.blocks_unstarted),
            fmt::format("launch no more {}s than are resident, and loop over the work", block)};
  }
  if (first.polled.kind == machine::Subject::Kind::kNone && hang.cycles) {
    return {fmt::format("The {}s come back to the same state again and again, and memory does not "
                        "change, so nothing can end the loop.",
                        thread),
            "bound the loop, or see that its condition can turn false"};
  }
  if (first.polled.kind == machine::Subject::Kind::kNone) {
    return {
        "Nothing in the loop can end it. If it is meant to wait on a plain read, the compiler has "
        "moved that read out of the loop.",
        "wait with an atomic or volatile read"};
  }
  return {fmt::format("Every {} that could change that value waits too, or has exited.", thread),
          "make sure that the awaited value is written, and stays until every waiter has seen it"};
}

}  // namespace

report::Finding describe_hang(const Narrator& narrator, const machine::Hang& hang, Cause cause) {
  report::Finding finding = narrator.finding(hang.proved ? "hang" : "suspected hang");
  finding.cause = cause;
  for (std::size_t i = 0; i < std::min(hang.waiters.size(), kMaxLocations); ++i) {
    finding.locations.push_back(describe(narrator, hang.waiters[i]));
  }
  if (cause != Cause::kNone) {
    auto [why, fix] = story(narrator, hang, cause);
    finding.notes.push_back(std::move(why));
    finding.fix = advice(std::move(fix), finding.locations[0]);
  }
  if (!hang.proved) {
    finding.notes.emplace_back(
        "The loop counts or reads a clock, so this is not proved: it polled the same values "
        "millions "
        "of times while nothing else ran.");
  }
  return finding;
}

}  // namespace gridlock::wording
