// Order that kernels make between streams, through flags in memory. A read of a word observes the
// strong writes of the launches that ran before it, or beside it. From there PTX's rules hold: an
// access must be released through that word, and the other must follow its acquire. A launch's
// start releases all that precedes the launch, and its end acquires for all that follows it.
//
// What it can miss. Where order passes through a third launch, all of the first counts as released
// if anything was. A flag's values are not told apart, nor are the scopes of acquires.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "check/streams/ordered_operation.h"

namespace gridlock::check {

class FlagSync {
 public:
  // `writer` ran before `reader`, or beside it.
  void consider(const OrderedOperation& writer, const std::shared_ptr<OrderedOperation>& reader);
  // The first bytes on which no flag orders two touches that conflict on `shared`, and maybe more.
  std::optional<memory::Range> unordered_bytes(const OrderedOperation& earlier,
                                               const memory::Touch& first,
                                               const OrderedOperation& later,
                                               const memory::Touch& second,
                                               memory::Range shared) const;
  // The work that flags order before the end of the launch, in whole or in part.
  StreamClock heard_by(const OrderedOperation& reader) const;
  // Forgets the edges that order only work from before this serial.
  void prune(u64 oldest);

 private:
  using Flags = std::vector<memory::Address>;

  // Of synchronizes-with.
  struct Edge {
    std::shared_ptr<const OrderedOperation> reader;
    u64 writer = 0;                // its serial
    bool polled = false;           // the reader waited for one of the flags
    bool crosses_devices = false;  // so a release needs the system's scope
    StreamClock whole{};           // what precedes the writes of the flags
    StreamClock heard{};  // what a part of does: at least the strong writes that were observed
    Flags released{};     // of the flags between the two, those that the writer released through
    Flags acquirable{};   // and those that the reader may have acquired
    Flags both{};
  };

  void inherit(Edge& edge, const OrderedOperation& writer) const;

  std::vector<Edge> edges_;
};

}  // namespace gridlock::check
