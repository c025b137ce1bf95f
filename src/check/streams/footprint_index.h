// Finds the footprints that conflict with another, in time that does not grow with the rest.
//
// A column or a tile of a matrix is thousands of ranges, evenly spaced. Seen as rows of that pitch,
// the allocation holds them in one rectangle, which is all that the index keeps.
#pragma once

#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "memory/footprint.h"

namespace gridlock::check {

class FootprintIndex {
 public:
  void add(u64 number, const memory::Footprint& footprint);
  // The numbers, rising, of those that share a byte with it, which one of the two writes.
  std::vector<u64> conflicting_with(const memory::Footprint& footprint) const;

  u64 entries() const { return entries_; }

 private:
  struct Rectangle {
    memory::Range rows;
    memory::Range columns;
  };

  class Rectangles {
   public:
    void add(const Rectangle& rectangle, u64 number);
    void find(const Rectangle& wanted, std::vector<u64>& numbers) const;

   private:
    // The band of rows in which it starts, the ends of its columns and of its rows, and its number.
    using Entry = std::tuple<u64, u64, u64, u64, u64, u64>;
    // By the bit widths of their height and width, which bound how far before a byte one that holds
    // it starts. A band is as high as that bound.
    std::map<std::pair<u32, u32>, std::set<Entry>> by_size_;
  };
  using ByPitch = std::map<u64, Rectangles>;

  template <class Visit>
  static void for_each_rectangle(std::span<const memory::Range> series, u64 pitch, Visit visit);

  std::map<std::pair<const memory::Allocation*, bool>, ByPitch> touched_;  // true if written
  u64 entries_ = 0;
};

}  // namespace gridlock::check
