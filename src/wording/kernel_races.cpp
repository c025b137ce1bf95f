#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "diagnose/advice.h"
#include "wording/asynchrony.h"
#include "wording/narrator.h"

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
      return "use a plain load";
  }
}

std::string describe_advice(const Narrator& narrator, const Diagnosis& diagnosis) {
  switch (advice_for(narrator.symptom(), diagnosis)) {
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
      return "split the kernel into two launches, or use a grid barrier";
    case Advice::kUseTheAtomicsResult:
      return "use the value that the atomic returns, or read it in a later launch";
    case Advice::kInitializeBeforeLaunch:
      return "set the first value before the launch, or write it with an atomic too";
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
        defect.severity() == report::Severity::kWarning
            ? "volatile may make this work on today's GPUs, but it orders nothing."
            : "volatile only keeps a read from being stale. It orders nothing, and makes nothing "
              "atomic.");
  }
  if (defect.stale_read) finding.notes.push_back(describe_stale_read(narrator, *defect.stale_read));
  if (!diagnosis.remedies.empty()) {
    finding.fix = describe_remedies(narrator, diagnosis.remedies);
  } else if (has_cause) {
    finding.fix = advice(describe_advice(narrator, diagnosis), finding.locations[0]);
  }
  if (defect.trace) finding.timelines = describe_trace(narrator, *defect.trace, diagnosis.remedies);
  return finding;
}

}  // namespace gridlock::wording
