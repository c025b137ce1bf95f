#include <fmt/core.h>

#include <algorithm>

#include "diagnose/narrator.h"

namespace gridlock::diagnose {
namespace {

using check::Race;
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

// The chain that nearly ordered the two accesses, and its missing link.
std::string story(const Narrator& narrator, const Diagnosis& diagnosis, const Race& race) {
  const std::string signal = on_lines(diagnosis, Remedy::Kind::kFenceBefore);
  const std::string wait = on_lines(diagnosis, Remedy::Kind::kFenceAfter);
  const std::string_view thread = narrator.thread(), block = narrator.block();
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
                 ? fmt::format("One {} signals for its {} without waiting for the others.", thread,
                               block)
                 : fmt::format(
                       "The two {}s are in one {}, with no barrier for this memory between "
                       "their accesses.",
                       thread, block);
    case Cause::kMissingAsyncWait:
      return race.kind == Race::Kind::kNoProxyFence
                 ? "A bulk copy sees plain writes only after a proxy fence."
                 : "The copy had been issued, but not waited for: it may still be in flight.";
    case Cause::kReadOnlyLoad:
      return "The load goes through the read-only cache (__ldg, or const __restrict__), which need "
             "not see any write of the same launch.";
    default:
      return diagnosis.lost_update
                 ? fmt::format("Both {}s read, change and write it, so one update can be lost.",
                               thread)
                 : fmt::format("Nothing orders these two {}s, and {} does not span {}s.", block,
                               narrator.barrier(), block);
  }
}

std::string general_advice(const Narrator& narrator, const Diagnosis& diagnosis) {
  const Race& race = narrator.symptom().races[0];
  const bool unordered = diagnosis.cause == Cause::kMissingWarpSync ||
                         diagnosis.cause == Cause::kMissingBarrier ||
                         diagnosis.cause == Cause::kNoSync;
  if (unordered && !diagnosis.lost_update && race.first.site == race.second.site) {
    return fmt::format("let only one {} write each element, or use an atomic", narrator.thread());
  }
  switch (diagnosis.cause) {
    case Cause::kMissingAcquire:
      return "acquire after reading the signal";
    case Cause::kMissingRelease:
      return "release before signalling";
    case Cause::kMissingFences:
      return "release before signalling, and acquire after reading the signal";
    case Cause::kNarrowScope:
      return "use the scope of the device";
    case Cause::kMissingWarpSync:
      return "put __syncwarp() between the two accesses";
    case Cause::kMissingBarrier:
      return fmt::format("put {} between the two accesses, where all {}s reach it",
                         narrator.barrier(), narrator.thread());
    case Cause::kMissingAsyncWait:
      return "wait for the copy before touching its memory";
    case Cause::kReadOnlyLoad:
      return "use a plain load";
    default:
      return diagnosis.lost_update
                 ? fmt::format("use an atomic, such as {}", narrator.say("atomicAdd", "atomic_add"))
                 : "split the kernel into two launches, or use a grid barrier";
  }
}

std::optional<std::string> stale_read(const Narrator& narrator, const machine::Outcome& replay) {
  for (const Race& race : narrator.symptom().races) {
    for (const machine::Place& place : {race.second, race.first}) {
      const auto found = replay.stale_reads.find(place.site);
      if (found == replay.stale_reads.end()) continue;
      const machine::StaleRead& stale = found->second;
      const machine::Site& site = narrator.symptom().site(stale.at);
      const auto value = [&](std::uint64_t bits) {
        if (site.type == ptx::Type::kF64) return fmt::format("{}", std::bit_cast<double>(bits));
        if (site.type != ptx::Type::kF32) return fmt::format("{}", bits);
        return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
      };
      return fmt::format("On {}, {} read {} from a stale L1 line; memory held {}.",
                         narrator.gpu().name, narrator.who(stale.at), value(stale.read),
                         value(stale.in_memory));
    }
  }
  return std::nullopt;
}

}  // namespace

report::Finding describe_race(const Narrator& narrator, const Diagnosis& diagnosis,
                              const machine::Outcome& replay) {
  const Race& race = narrator.symptom().races[0];
  const bool is_volatile = race.kind == Race::Kind::kVolatile;
  report::Finding finding =
      narrator.finding(fmt::format("{} race on {}", is_volatile ? "volatile" : "data",
                                   narrator.element(race.subject, race.second)));
  finding.cause = diagnosis.cause;
  finding.severity = is_volatile ? report::Severity::kWarning : report::Severity::kError;
  finding.locations = {narrator.access_at(race.second, race.second_wrote),
                       narrator.access_at(race.first, race.first_wrote)};
  if (std::string extent = narrator.extent(race.subject, race.second); !extent.empty()) {
    finding.notes.push_back(std::move(extent));
  }
  finding.notes.push_back(story(narrator, diagnosis, race));
  if (is_volatile) {
    finding.notes.emplace_back(
        "volatile may make this work on today's GPUs, but it orders nothing.");
  }
  if (auto stale = stale_read(narrator, replay)) finding.notes.push_back(std::move(*stale));
  finding.fix = diagnosis.remedies.empty()
                    ? advice(general_advice(narrator, diagnosis), finding.locations[0])
                    : describe_remedies(narrator, diagnosis.remedies);
  return finding;
}

}  // namespace gridlock::diagnose
