#pragma once

#include <vector>

#include "base/random.h"
#include "machine/warp.h"

namespace gridlock::machine {

// An unordered set of warps, each of which knows its place in it.
template <u32 Warp::*kPlace>
class WarpList {
 public:
  void add(Warp& warp) {
    if (warp.*kPlace != Warp::kNowhere) return;
    warp.*kPlace = warps_.size();
    warps_.push_back(&warp);
    if (log_ != nullptr) [[unlikely]]
      log_->push_back(&warp);
  }
  void remove(Warp& warp) {
    if (warp.*kPlace == Warp::kNowhere) return;
    Warp* const last = warps_.back();
    warps_[warp.*kPlace] = last;
    last->*kPlace = warp.*kPlace;
    warps_.pop_back();
    warp.*kPlace = Warp::kNowhere;
  }
  void clear() { warps_.clear(); }
  // Each warp that is added goes there too, unless it is null.
  void log_to(std::vector<Warp*>* log) { log_ = log; }

  bool empty() const { return warps_.empty(); }
  std::size_t size() const { return warps_.size(); }
  Warp& operator[](std::size_t index) const { return *warps_[index]; }

 private:
  std::vector<Warp*> warps_;
  std::vector<Warp*>* log_ = nullptr;
};

struct RunQueue {
  WarpList<&Warp::runnable_at> runnable;
  WarpList<&Warp::asleep_at> asleep;  // with a group that waits for memory to change
};

}  // namespace gridlock::machine
