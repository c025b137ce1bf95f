#include "device/handovers.h"

#include <algorithm>
#include <utility>

#include "device/overlap.h"

namespace gridlock::device {
namespace {

bool synchronizes(const Work& work) {
  return work.kernel() != nullptr && work.kernel()->synchronizes;
}

// A kernel that had to be postponed did wait, so any write may have been its flag.
bool sets_flag_of(const Work& writer, const Work& reader) {
  for (const memory::Touch& read : reader.footprint) {
    if (!read.strong) continue;
    for (const memory::Touch& write : writer.footprint) {
      if (write.writes && (write.strong || reader.was_postponed) && conflict(write, read))
        return true;
    }
  }
  return false;
}

void merge(Clock& clock, const Clock& other) {
  for (const Clock::Entry& entry : other.entries()) clock.raise(entry.stream, entry.serial);
}

}  // namespace

void Handovers::consider(const Work& writer, const Event& reader) {
  if (!(synchronizes(*reader) || reader->was_postponed) || !sets_flag_of(writer, *reader)) return;
  const bool releases_itself = writer.kernel() == nullptr || synchronizes(writer);
  Clock released;
  for (const Clock::Entry& entry : writer.clock.entries()) {
    const bool is_left_out = entry.stream == writer.stream && !releases_itself;
    released.raise(entry.stream, entry.serial - (is_left_out ? 1 : 0));
  }
  for (const Handover& before : handovers_) {
    if (before.reader->precedes(writer)) merge(released, before.released);
  }
  if (handovers_.empty() || handovers_.back().reader != reader) handovers_.push_back({reader, {}});
  merge(handovers_.back().released, released);
}

bool Handovers::order(const Work& earlier, const Work& later) const {
  return std::any_of(handovers_.rbegin(), handovers_.rend(), [&](const Handover& handover) {
    return earlier.is_in(handover.released) && handover.reader->precedes(later);
  });
}

void Handovers::prune(std::uint64_t oldest) {
  std::erase_if(handovers_, [&](const Handover& handover) {
    const auto& entries = handover.released.entries();
    return std::all_of(entries.begin(), entries.end(),
                       [&](const Clock::Entry& entry) { return entry.serial < oldest; });
  });
}

}  // namespace gridlock::device
