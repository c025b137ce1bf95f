// Order that kernels make between streams, through flags in memory. A kernel that can acquire, and
// accessed a word strongly that other work wrote strongly, is taken to follow what preceded that
// work, and the work itself if that can release. Whether it really waited is not known.
#pragma once

#include <memory>
#include <vector>

#include "check/streams/ordered_operation.h"

namespace gridlock::check {

class FlagSync {
 public:
  // `writer` ran before `reader`, or beside it.
  void consider(const OrderedOperation& writer, const std::shared_ptr<OrderedOperation>& reader);
  bool orders(const OrderedOperation& earlier, const OrderedOperation& later) const;
  // Forgets the edges that order only work from before this serial.
  void prune(u64 oldest);

 private:
  // Of synchronizes-with.
  struct Edge {
    std::shared_ptr<const OrderedOperation> reader;
    StreamClock released;
  };

  std::vector<Edge> edges_;
};

}  // namespace gridlock::check
