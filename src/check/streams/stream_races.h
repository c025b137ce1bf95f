// Races between operations. Two race when no stream, event or wait of the host orders them, and
// their footprints share a byte that one writes, unless both accesses are strong or both write the
// same value, or a flag orders the two accesses (flag_sync.h).
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "check/streams/flag_sync.h"
#include "check/streams/footprint_index.h"
#include "memory/address_space.h"

namespace gridlock::check {

class StreamRaces {
 public:
  StreamRaces(memory::AddressSpace& memory, ConflictSink& sink) : memory_(memory), sink_(sink) {}

  // Whether an operation that has run is unordered with this one.
  bool concerns(const OrderedOperation& operation) const;
  // Takes operations that have just run side by side, with their footprints.
  void check(std::span<const std::shared_ptr<OrderedOperation>> group);
  StreamClock heard_by(const OrderedOperation& reader) const { return flags_.heard_by(reader); }
  // The launch with this serial read uninitialized bytes. They may only have been waiting for a
  // racing write which has yet to run. `settle` is told, once that is clear, whether the read is a
  // fault of its own.
  void defer_uninitialized_read(u64 serial, const machine::Subject& bytes,
                                std::function<void(bool)> settle);
  // Forgets the operations that precede all serials from this one on.
  void prune(u64 oldest_pending);
  // Nothing more will run.
  void flush();

 private:
  static constexpr std::size_t kRecent = 64;

  struct Past {
    std::shared_ptr<OrderedOperation> operation;
    std::vector<std::vector<std::byte>> written;  // by touch; empty where not kept
    u64 number;                                   // rises
    // By touch, or null: a later operation that stands for it in the index. What is ordered after
    // that one's accesses to these bytes is ordered after this one's.
    std::vector<std::shared_ptr<const OrderedOperation>> successors{};
    FlagSync::WritersClocks clocks{};
  };
  struct DeferredRead {
    u64 serial;
    machine::Subject bytes;
    std::function<void(bool)> settle;
  };
  // An operation gets one race for each allocation, with the latest other operation, and one more
  // that is suppressed.
  struct Reported {
    bool error = false;
    bool suppressed = false;
  };
  using ReportedByAllocation = std::map<const memory::Allocation*, Reported>;

  // Those that are unordered with it, and may conflict; the oldest first.
  std::vector<Past*> rivals_of(const OrderedOperation& operation);
  std::vector<Past*> superseded_rivals_of(const OrderedOperation& operation);
  void link(Past& writer, const std::shared_ptr<OrderedOperation>& reader);
  // Both are true if there are conflicting accesses that nothing orders, even if that is no race.
  bool compare_with_all(std::span<Past* const> rivals, const OrderedOperation& later);
  bool compare(const Past& past, const OrderedOperation& later, ReportedByAllocation& reported);
  void drop_reads_explained_by(const Past& reader, const memory::Touch& read,
                               const memory::Touch& write);
  void settle_reads(bool stands, const std::function<bool(const DeferredRead&)>& test);
  void define_results(const OrderedOperation& reader);
  void forget_repeated(const OrderedOperation& operation);
  void supersede_in_stream(const std::shared_ptr<OrderedOperation>& operation);
  using StandsFor = bool (*)(const memory::Footprint& later, const memory::Touch& touch);
  void supersede(Past& past, const std::shared_ptr<OrderedOperation>& operation,
                 StandsFor stands_for);
  std::span<Past> recent() { return std::span(history_).last(std::min(history_.size(), kRecent)); }
  void forget(const Past& past);
  Past remember(const std::shared_ptr<OrderedOperation>& operation);

  memory::AddressSpace& memory_;
  ConflictSink& sink_;
  std::vector<Past> history_;  // in the order in which they ran
  u64 remembered_ = 0;
  FootprintIndex index_;  // of the history below `unindexed_`
  u64 unindexed_ = 0;
  FlagSync flags_;
  std::vector<DeferredRead> deferred_;
  u64 bytes_kept_ = 0;
};

}  // namespace gridlock::check
