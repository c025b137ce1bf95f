#include "check/streams/flag_sync.h"

#include <algorithm>

#include "check/streams/overlap.h"

namespace gridlock::check {
namespace {

// A kernel that had to be postponed did wait, so any write may have been its flag.
bool sets_flag_of(const OrderedOperation& writer, const OrderedOperation& reader) {
  for (const memory::Touch& read : reader.footprint()) {
    if (!read.strong) continue;
    for (const memory::Touch& write : writer.footprint()) {
      if (write.writes && (write.strong || reader.was_postponed) && conflicting_bytes(write, read))
        return true;
    }
  }
  return false;
}

void join(StreamClock& clock, const StreamClock& other) {
  for (const auto& [stream, serial] : other) clock[stream] = std::max(clock[stream], serial);
}

}  // namespace

void FlagSync::consider(const OrderedOperation& writer,
                        const std::shared_ptr<OrderedOperation>& reader) {
  if (!(reader->synchronizes() || reader->was_postponed) || !sets_flag_of(writer, *reader)) return;
  StreamClock released = writer.clock();
  const bool releases_itself = writer.launch == nullptr || writer.synchronizes();
  if (!releases_itself) released[writer.stream] = writer.serial - 1;
  for (const Edge& before : edges_) {
    if (before.reader->precedes(writer)) join(released, before.released);
  }
  if (edges_.empty() || edges_.back().reader != reader) edges_.push_back({reader, {}});
  join(edges_.back().released, released);
}

bool FlagSync::orders(const OrderedOperation& earlier, const OrderedOperation& later) const {
  return std::any_of(edges_.rbegin(), edges_.rend(), [&](const Edge& edge) {
    const auto released = edge.released.find(earlier.stream);
    return released != edge.released.end() && released->second >= earlier.serial &&
           edge.reader->precedes(later);
  });
}

void FlagSync::prune(u64 oldest) {
  std::erase_if(edges_, [&](const Edge& edge) {
    return std::ranges::all_of(edge.released,
                               [&](const auto& entry) { return entry.second < oldest; });
  });
}

}  // namespace gridlock::check
