#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <span>

#include "machine/block.h"
#include "machine/mbarrier_state.h"
#include "wording/primitives.h"

namespace gridlock::wording {
namespace {

using Waiters = machine::Hang::Waiters;
using diagnose::Primitive;
using diagnose::WaitStory;
using report::Cause;

constexpr std::size_t kMaxLocations = 8;

bool is_at_mbarrier(const Narrator& narrator, const Waiters& waiters) {
  return waiters.polled.kind != machine::Subject::Kind::kNone &&
         narrator.symptom().site(waiters.first).kind == isa::Site::Kind::kWait;
}

machine::MbarrierState mbarrier_of(const Waiters& waiters) {
  return std::bit_cast<machine::MbarrierState>(waiters.polled_value);
}

std::string awaited_name(const Narrator& narrator, const Waiters& waiters) {
  return narrator.name(waiters.polled, waiters.first).element();
}

// PTX doesn't say whether a word is signed, but a count just below zero surely is.
std::string number(u64 value, const Waiters& waiters) {
  const s64 whole =
      waiters.polled.size == 4 ? s64{static_cast<s32>(value)} : static_cast<s64>(value);
  return whole < 0 && whole > -(1 << 16) ? std::to_string(whole) : std::to_string(value);
}

Location describe(const Narrator& narrator, const Waiters& waiters) {
  const std::string who = waiters.threads == 1
                              ? narrator.who(waiters.first)
                              : fmt::format("{} (first: {})", narrator.threads(waiters.threads),
                                            narrator.who(waiters.first));
  if (is_at_mbarrier(narrator, waiters)) {
    // A wait holds only while its parity is that of the phase in progress.
    return narrator.at(
        waiters.first, "spin",
        fmt::format("{} waiting on {} with parity {}", who, awaited_name(narrator, waiters),
                    u64{mbarrier_of(waiters).parity}));
  }
  switch (waiters.kind) {
    case Waiters::Kind::kSpinning:
      return narrator.at(
          waiters.first, "spin",
          waiters.polled.kind == machine::Subject::Kind::kNone
              ? fmt::format("{} looping here", who)
              : fmt::format("{} polling {}, which holds {}", who, awaited_name(narrator, waiters),
                            number(waiters.polled_value, waiters)));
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
      return narrator.at(waiters.first, "wait",
                         fmt::format("{} held up by other lanes of the warp", who));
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
  if (is_at_mbarrier(narrator, first)) {
    return {fmt::format("Every {} that could still arrive waits too, or has exited.", thread), ""};
  }
  return {
      fmt::format("Every {} that could change that value waits too, or has exited.", thread),
      diagnose::takes_lock(narrator.symptom().site(first.first))
          ? "release the lock on every path that takes it"
          : fmt::format("make sure that some {} writes the awaited value, on every path", thread)};
}

std::string counted(u64 count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// A note, and the fix that it suggests. The higher the rank, the likelier that is the right one.
struct MbarrierStory {
  std::string note;
  std::string fix;
  int rank;
};

MbarrierStory tell_of_mbarrier(const Narrator& narrator, const Waiters& waiters,
                               const WaitStory* story) {
  const machine::MbarrierState state = mbarrier_of(waiters);
  const std::string name = awaited_name(narrator, waiters);
  const s64 bytes = state.bytes;
  if (state.expected == 0) {
    return {
        fmt::format("{} expects no arrivals, so its phase never ends.", name),
        fmt::format("initialize {} with mbarrier.init, and pass a barrier before it is used", name),
        4};
  }
  std::string note = fmt::format(
      "{} is in {}, which still lacks {} of {} and {}.", name,
      story != nullptr ? fmt::format("phase {}, of parity {}", story->phases, u64{state.parity})
                       : fmt::format("a phase of parity {}", u64{state.parity}),
      u64{state.pending}, counted(state.expected, "arrival"),
      counted(std::max<s64>(bytes, 0), "byte"));
  if (bytes < 0)
    note += fmt::format(" Copies have brought {} more than it expects.", counted(-bytes, "byte"));
  const bool is_untouched = state.pending == state.expected && bytes == 0;
  if (story != nullptr && story->phases > story->phases_seen &&
      (is_untouched || story->phases > story->phases_seen + 1)) {
    return {note + fmt::format(" Phase {} has ended unseen by {}, whose parity may be out of step.",
                               story->phases - 1, narrator.who(waiters.first)),
            "flip each side's parity once for each phase that it waits for, and at no other time",
            3};
  }
  if (bytes != 0 && state.pending == 0)
    return {note,
            fmt::format("make the bytes that {} expects equal those that its copies bring", name),
            2};
  return {note,
          fmt::format(
              "make the arrivals at {} in each phase equal the count that it was initialized with",
              name),
          is_untouched ? 0 : 1};
}

void tell_of_mbarriers(const Narrator& narrator, std::span<const Waiters> all,
                       const std::vector<WaitStory>& stories, report::Finding& finding) {
  int best_rank = -1;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!is_at_mbarrier(narrator, all[i])) continue;
    MbarrierStory story =
        tell_of_mbarrier(narrator, all[i], i < stories.size() ? &stories[i] : nullptr);
    if (std::ranges::count(finding.notes, story.note) == 0) finding.notes.push_back(story.note);
    if (story.rank <= best_rank) continue;
    best_rank = story.rank;
    finding.fix = advice(std::move(story.fix), finding.locations[i]);
  }
}

// Of the flag whose awaited value was overwritten, or else of the first.
void tell_of_flag(const Narrator& narrator, std::span<const Waiters> all,
                  const std::vector<WaitStory>& stories, report::Finding& finding) {
  const auto lost =
      std::ranges::find_if(stories, [](const WaitStory& one) { return one.awaited.has_value(); });
  const std::size_t index = lost != stories.end() ? lost - stories.begin() : 0;
  if (index >= std::min(stories.size(), all.size())) return;
  const Waiters& waiters = all[index];
  const WaitStory& story = stories[index];
  if (waiters.polled.kind == machine::Subject::Kind::kNone || is_at_mbarrier(narrator, waiters))
    return;
  const std::string name = awaited_name(narrator, waiters);
  if (!story.write) {
    finding.notes.push_back(fmt::format("Nothing in this launch has changed {}.", name));
    return;
  }
  const machine::Place& writer = story.write->by;
  const bool is_taken = diagnose::takes_lock(narrator.symptom().site(writer));
  const bool was_lost = story.awaited && !is_taken;
  finding.locations.push_back(narrator.at(
      writer, "write",
      is_taken ? fmt::format("{} last taken by {}", name, narrator.who(writer))
               : fmt::format("{} {} {} by {}", name, was_lost ? "overwritten with" : "last set to",
                             number(story.write->value, waiters), narrator.who(writer))));
  if (!was_lost) return;
  finding.notes = {fmt::format(
      "{} held {}, which would have ended the wait of {}. It was overwritten before that {} saw "
      "it.",
      name, number(*story.awaited, waiters), narrator.who(waiters.first), narrator.thread())};
  finding.fix =
      advice(story.is_counter
                 ? "let the counter only rise, and wait until it has reached each round's total"
                 : "let the flag only rise, and wait until it has reached each round's number",
             finding.locations.back());
  if (waiters.polled.kind == machine::Subject::Kind::kGlobal) {
    offer_primitive(narrator, story.is_counter ? Primitive::kGridBarrier : Primitive::kSignal,
                    "replace the hand-made synchronization with", *finding.fix);
  }
}

}  // namespace

report::Finding describe_hang(const Narrator& narrator, const machine::Hang& hang,
                              const Diagnosis& diagnosis) {
  const Cause cause = diagnosis.cause;
  report::Finding finding = narrator.finding(hang.proved ? "hang" : "suspected hang");
  finding.cause = cause;
  const auto shown = std::span(hang.waiters).first(std::min(hang.waiters.size(), kMaxLocations));
  for (const Waiters& waiters : shown) finding.locations.push_back(describe(narrator, waiters));
  if (cause != Cause::kNone) {
    auto [why, fix] = story(narrator, hang, cause);
    finding.notes.push_back(std::move(why));
    finding.fix = advice(std::move(fix), finding.locations[0]);
    if (cause == Cause::kLockstepSpin)
      offer_primitive(narrator, Primitive::kMutex, "use", *finding.fix);
    if (cause == Cause::kNotResident) offer_resident_launch(narrator, *finding.fix);
  }
  if (cause == Cause::kNoProgress || cause == Cause::kNone) {
    tell_of_mbarriers(narrator, shown, diagnosis.stories, finding);
    tell_of_flag(narrator, shown, diagnosis.stories, finding);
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
