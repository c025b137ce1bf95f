// Order that kernels make between streams, through flags in memory. A read of a word observes the
// strong writes that other launches have made before it. From there PTX's rules hold: an
// access must be released through that word, and the other must follow its acquire. A launch's
// start releases all that precedes the launch, and its end acquires for all that follows it.
//
// What it can miss. A third launch is taken to hand on all that the first one released, through
// whichever flag. A flag's values are not told apart, nor are the scopes of acquires.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "check/streams/ordered_operation.h"

namespace gridlock::check {

class FlagSync {
 public:
  struct Clocks {
    // Each covers the one above it.
    StreamClock whole;    // the work that precedes the writes of some flags
    StreamClock relayed;  // the launches whose released accesses do
    StreamClock heard;    // those of which at least the observed strong writes do

    void join(const Clocks& other);
    bool operator==(const Clocks&) const = default;
  };
  // Those of one writer. They are worked out for the first reader, and kept for the others.
  using WritersClocks = std::shared_ptr<const Clocks>;

  // `writer` ran before `reader`, or beside it.
  void consider(const OrderedOperation& writer, WritersClocks& clocks,
                const std::shared_ptr<OrderedOperation>& reader);
  // For launches that ran side by side, once each has been considered with earlier writers.
  void consider_each_other(std::span<const std::shared_ptr<OrderedOperation>> group);
  // The first bytes on which no flag orders two touches that conflict on `shared`, and maybe more.
  std::optional<memory::Range> unordered_bytes(const OrderedOperation& earlier,
                                               const memory::Touch& first,
                                               const OrderedOperation& later,
                                               const memory::Touch& second, memory::Range shared);
  // The work that flags order before the end of the launch, in whole or in part.
  StreamClock heard_by(const OrderedOperation& reader) const;
  // Forgets the edges that order only work from before this serial.
  void prune(u64 oldest);

 private:
  using Flags = std::vector<memory::Address>;

  // Of synchronizes-with.
  struct Edge {
    u64 writer = 0;  // its serial
    WritersClocks clocks{};
    bool polled = false;           // the reader waited for one of the flags
    bool crosses_devices = false;  // so a release needs the system's scope
    Flags released{};    // of the flags between the two, those that the writer released through
    Flags acquirable{};  // and those that the reader may have acquired
    Flags both{};

    const StreamClock& handed_on() const {
      return released.empty() ? clocks->relayed : clocks->heard;
    }
    void add_to(Clocks& sum) const;
  };
  struct Reader {
    std::shared_ptr<const OrderedOperation> operation;
    std::vector<Edge> edges{};
    Clocks before{};  // the sum of the edges of earlier readers in its stream
    Clocks after{};   // with its own
  };
  using Readers = std::vector<Reader>;

  static std::span<const Reader> preceding(const Readers& readers, const OrderedOperation& later);
  const std::vector<std::span<const Reader>>& all_preceding(const OrderedOperation& later);
  Clocks clocks_of(const OrderedOperation& writer) const;
  void add(Edge edge, const std::shared_ptr<OrderedOperation>& operation);

  std::map<u64, Readers> readers_;  // by stream, in its order
  // The writes that another operation has read: the writer's serial, and its touch.
  std::set<std::pair<u64, const memory::Touch*>> observed_;
  // The last answer of all_preceding(), which is asked for each rival of one operation.
  std::optional<u64> asked_for_;
  std::vector<std::span<const Reader>> all_preceding_;
};

}  // namespace gridlock::check
