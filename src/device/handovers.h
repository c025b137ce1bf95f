// Order that kernels make between streams, through flags in memory. A kernel that can acquire, and
// accessed a word strongly that other work wrote strongly, is taken to follow what preceded that
// work, and the work itself if that can release. Whether it really waited is not known.
#pragma once

#include <cstdint>
#include <vector>

#include "device/work.h"

namespace gridlock::device {

class Handovers {
 public:
  // `writer` ran before `reader`, or beside it.
  void consider(const Work& writer, const Event& reader);
  bool order(const Work& earlier, const Work& later) const;
  // Forgets those that order only work from before this serial.
  void prune(std::uint64_t oldest);

 private:
  struct Handover {
    Event reader;
    Clock released;
  };

  std::vector<Handover> handovers_;
};

}  // namespace gridlock::device
