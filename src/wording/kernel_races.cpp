#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "diagnose/advice.h"
#include "wording/asynchrony.h"
#include "wording/narrator.h"
#include "wording/primitives.h"

namespace gridlock::wording {
namespace {

using check::Race;
using diagnose::Advice;
using report::Cause;

std::string on_lines(const Diagnosis& diagnosis, Remedy::Kind kind) {
  std::string text;
  for (const Remedy& remedy : diagnosis.remedies) {
    if (remedy.kind != kind) continue;
    const std::string line =
        remedy.location.file.empty()
            ? file_and_line({.file = remedy.line.file, .line = remedy.line.line})
            : fmt::format("line {}", remedy.line.line);
    text += fmt::format("{} {}", text.empty() ? " on" : " and", line);
  }
  return text;
}

std::string story_of_no_sync(const Narrator& narrator, const Diagnosis& diagnosis) {
  const std::string plain = on_lines(diagnosis, Remedy::Kind::kAtomicStore);
  if (!plain.empty()) {
    return fmt::format(
        "The signal is given by a plain store{}, which races with the {}s that wait "
        "for it, and hands nothing on to them.",
        plain, narrator.thread());
  }
  if (diagnosis.lost_update) {
    return fmt::format("Both {}s read, change and write it, so one update can be lost.",
                       narrator.thread());
  }
  if (clears_beside_atomics(narrator.symptom())) {
    return fmt::format(
        "Nothing makes the other {}s hold their atomics back until this store, so it can wipe out "
        "what they have added. A fence or an atomic store would not change that.",
        narrator.block());
  }
  return fmt::format("{}Nothing orders these two {}s, and {} does not span {}s.",
                     mixes_atomic_and_plain(narrator.symptom())
                         ? "An atomic is safe only against other atomics. "
                         : "",
                     narrator.block(), narrator.barrier(), narrator.block());
}

// The chain that nearly ordered the two accesses, and its missing link.
std::string story(const Narrator& narrator, const Diagnosis& diagnosis, const Race& race) {
  const std::string signal = on_lines(diagnosis, Remedy::Kind::kFenceBefore);
  const std::string wait = on_lines(diagnosis, Remedy::Kind::kFenceAfter);
  const std::string_view thread = narrator.thread(), block = narrator.block();
  if (diagnosis.remedies.empty() && mixes_sizes(narrator.symptom()))
    return "Atomic and volatile accesses are safe only against others of the same size.";
  if (diagnosis.refills_early) {
    return "A second copy fills these bytes before the data of the first has been read. A wait "
           "would "
           "only make sure that the reader gets the wrong data.";
  }
  switch (diagnosis.cause) {
    case Cause::kMissingAcquire:
      return fmt::format(
          "The first {0} released before it signalled, but the second did not acquire "
          "after it read the signal{1}.",
          thread, wait);
    case Cause::kMissingRelease:
      return fmt::format(
          "The second {0} acquired after it read the signal, but the first did not "
          "release before it signalled{1}.",
          thread, signal);
    case Cause::kMissingFences:
      return fmt::format(
          "One {} signals{} and the other reads the signal{}, but neither releases nor "
          "acquires, so the signal orders no other memory.",
          thread, signal, wait);
    case Cause::kNarrowScope:
      return fmt::format("The scope of the atomic or fence{} does not hold both {}s.",
                         on_lines(diagnosis, Remedy::Kind::kWiderScope), thread);
    case Cause::kMissingWarpSync:
      if (race.distance != Race::Distance::kWarp) {
        return "One lane signals for its warp without waiting for the others.";
      }
      return fmt::format(
          "The two {}s are in one warp, but nothing promises that a warp moves in "
          "step, and shuffles and votes order no memory.",
          thread);
    case Cause::kMissingBarrier:
      return race.distance == Race::Distance::kGrid
                 ? fmt::format(
                       "One {} signals or waits for its whole {}, but the others don't "
                       "meet it at a barrier.",
                       thread, block)
                 : fmt::format(
                       "The two {}s are in one {}, with no barrier for this memory between "
                       "their accesses.",
                       thread, block);
    case Cause::kMissingAsyncWait:
      return describe_async_gap(narrator.symptom()).story;
    case Cause::kReadOnlyLoad:
      return "The load goes through the read-only cache (__ldg, const __restrict__, or a texture), "
             "which need not see any write of the same launch.";
    default:
      return story_of_no_sync(narrator, diagnosis);
  }
}

std::string what_is_missing(const Narrator& narrator, Cause cause) {
  switch (cause) {
    case Cause::kMissingAcquire:
      return "acquire after reading the signal";
    case Cause::kMissingRelease:
      return "release before signalling";
    case Cause::kMissingFences:
      return "release before signalling, and acquire after reading the signal";
    case Cause::kNarrowScope:
      return fmt::format("use the scope of the {}", narrator.widest_scope());
    case Cause::kMissingWarpSync:
      return fmt::format("put {} between the two accesses", narrator.terms().warp_sync);
    case Cause::kMissingBarrier:
      return fmt::format("put {} between the two accesses, where all {}s reach it",
                         narrator.barrier(), narrator.thread());
    case Cause::kMissingAsyncWait:
      return describe_async_gap(narrator.symptom()).advice;
    default:
      return "use a plain load: take away the __ldg, or the pointer's __restrict__";
  }
}

std::string describe_advice(const Narrator& narrator, const Diagnosis& diagnosis) {
  switch (advice_for(narrator.symptom(), diagnosis)) {
    case Advice::kAddStage:
      return "give the buffer another stage, or issue the copy only after the last read of the "
             "data "
             "that it replaces";
    case Advice::kSplitTheStatement:
      return fmt::format(
          "split the statement: read into a variable, then {} where all {}s reach it, then write",
          diagnosis.cause == Cause::kMissingWarpSync ? narrator.terms().warp_sync
                                                     : narrator.barrier(),
          narrator.thread());
    case Advice::kUseOneSize:
      return "use one size for all accesses to it";
    case Advice::kLetOneThreadWrite:
      return fmt::format("let only one {} write each element, or use an atomic", narrator.thread());
    case Advice::kUpdateAtomically:
      return fmt::format("use an atomic, such as {}", narrator.terms().atomic_add);
    case Advice::kTestAndWriteAtomically:
      return fmt::format("use an atomic, such as {}", narrator.terms().atomic_test);
    case Advice::kSyncTheCluster:
      return "put cluster.sync() between the two accesses";
    case Advice::kSplitTheKernel:
      return "split the kernel into two launches, one for each access";
    case Advice::kUseTheAtomicsResult:
      return "use the value that the atomic returns, or read it in a later launch; to wait for a "
             "value, poll with an atomic or volatile read";
    case Advice::kInitializeBeforeLaunch:
      return fmt::format("set the value before this launch, with {} or in an earlier kernel",
                         narrator.opencl()                      ? "clEnqueueFillBuffer"
                         : narrator.dialect() == Dialect::kCuda ? "cudaMemsetAsync"
                                                                : "a fill");
    case Advice::kStoreAtomically:
      return fmt::format("write it with an atomic too, such as {}",
                         narrator.terms().atomic_exchange);
    case Advice::kSupplyWhatIsMissing:
      break;
  }
  return what_is_missing(narrator, diagnosis.cause);
}

std::string describe_stale_read(const Narrator& narrator, const machine::StaleRead& stale) {
  const isa::Site& site = narrator.symptom().site(stale.at);
  const auto value = [&](std::uint64_t bits) {
    if (site.type == ptx::Type::kF64) return fmt::format("{}", std::bit_cast<double>(bits));
    if (site.type != ptx::Type::kF32) return fmt::format("{}", bits);
    return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  };
  return fmt::format("On {}, {} read {} from a stale L1 line; memory held {}.", narrator.gpu().name,
                     narrator.who(stale.at), value(stale.read), value(stale.in_memory));
}

// Where a fence or two won't mend what was built by hand.
void offer_library(const Narrator& narrator, const Defect& defect, report::Fix& fix) {
  constexpr std::size_t kMostSmallEdits = 2;
  const Diagnosis& diagnosis = defect.diagnosis;
  const diagnose::Primitive own =
      defect.trace ? defect.trace->primitive : diagnose::Primitive::kNone;
  if (fix.verified && !fix.edits.empty() && diagnosis.remedies.size() <= kMostSmallEdits) return;
  const Advice kind = advice_for(narrator.symptom(), diagnosis);
  if (diagnosis.lost_update && own != diagnose::Primitive::kMutex) return;
  if (own != diagnose::Primitive::kNone && kind != Advice::kInitializeBeforeLaunch &&
      diagnosis.cause != Cause::kReadOnlyLoad) {
    offer_primitive(narrator, own, "replace the hand-made synchronization with", fix);
  } else if (kind == Advice::kSplitTheKernel && !fix.verified) {
    offer_primitive(narrator, diagnose::Primitive::kGridBarrier, "have the blocks meet at a", fix);
  }
}

}  // namespace

report::Finding describe_race(const Narrator& narrator, const Defect& defect) {
  const Diagnosis& diagnosis = defect.diagnosis;
  const Race& race = defect.symptom.races[0];
  check::Conflict conflict = defect.symptom.conflict();
  // Only between blocks can it matter whether they share an L1.
  if (defect.trace && defect.trace->sms && race.distance == Race::Distance::kGrid) {
    conflict.first.thread.value().sm = (*defect.trace->sms)[0];
    conflict.second.thread.value().sm = (*defect.trace->sms)[1];
  }
  const bool is_volatile = race.kind == Race::Kind::kVolatile;
  const bool has_cause = diagnosis.cause != Cause::kNone;
  const MemoryName memory = narrator.name(conflict.subject, race.second);
  report::Finding finding = narrator.finding(
      fmt::format("{} race on {}", is_volatile ? "volatile" : "data",
                  race.subject.kind == machine::Subject::Kind::kRegister ? "a register of wgmma"
                                                                         : memory.element()));
  finding.cause = diagnosis.cause;
  finding.locations = {describe_access(conflict.second), describe_access(conflict.first)};
  if (std::string extent = memory.extent(); !extent.empty())
    finding.notes.push_back(std::move(extent));
  if (has_cause) finding.notes.push_back(story(narrator, diagnosis, race));
  const auto is_fence = [](const Remedy& remedy) {
    return remedy.kind == Remedy::Kind::kFenceBefore || remedy.kind == Remedy::Kind::kFenceAfter;
  };
  if (diagnosis.cause == Cause::kMissingBarrier &&
      std::ranges::any_of(diagnosis.remedies, is_fence))
    finding.notes.emplace_back("The signal also lacks a release or an acquire.");
  if (is_volatile) {
    finding.notes.emplace_back(
        defect.severity() == report::Severity::kWarning || defect.leads_to_error
            ? "volatile may make this work on today's GPUs, but it orders nothing."
            : "volatile only keeps a read from being stale. It orders nothing, and makes nothing "
              "atomic.");
  }
  if (defect.symptom.ends_checks) {
    finding.notes.emplace_back(
        "The launch is long, and this race is all over it, so the rest of it was not searched for "
        "other races in this array.");
  }
  if (defect.stale_read) finding.notes.push_back(describe_stale_read(narrator, *defect.stale_read));
  if (!diagnosis.remedies.empty()) {
    finding.fix = describe_remedies(narrator, diagnosis.remedies);
  } else if (has_cause) {
    finding.fix = advice(describe_advice(narrator, diagnosis), finding.locations[0]);
  }
  if (finding.fix && !finding.fix->verified && diagnosis.cause == Cause::kNoSync &&
      diagnose::any_site(*defect.symptom.run, diagnose::takes_lock)) {
    finding.fix->text += "; if the kernel's lock guards it, make both accesses while holding that";
  }
  if (finding.fix) offer_library(narrator, defect, *finding.fix);
  if (defect.trace) finding.timelines = describe_trace(narrator, *defect.trace, diagnosis.remedies);
  return finding;
}

}  // namespace gridlock::wording
