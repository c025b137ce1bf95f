// Finds the footprints that conflict with another, in time that does not grow with the rest.
//
// A column or a tile of a matrix is thousands of ranges, evenly spaced. Seen as rows of that pitch,
// the allocation holds them in one rectangle, which is all that the index keeps.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "memory/footprint.h"

namespace gridlock::check {

class FootprintIndex {
 public:
  // `device` is that of the launch. Strong accesses of one device never race with each other.
  void add(u64 number, const memory::Touch& touch, u32 device);
  void remove(u64 number, const memory::Touch& touch, u32 device);
  // The numbers, rising, of those that may race with it, and of those whose strong writes it
  // observes. If it `has_waited`, any strong read of its own may be observing.
  std::vector<u64> rivals_of(const memory::Footprint& footprint, u32 device, bool has_waited) const;

  u64 entries() const { return entries_; }

 private:
  struct Rectangle {
    memory::Range rows;
    memory::Range columns;
  };

  class Rectangles {
   public:
    // Both are false if they change nothing.
    bool add(const Rectangle& rectangle, u64 number);
    bool remove(const Rectangle& rectangle, u64 number);
    void find(const Rectangle& wanted, std::vector<u64>& numbers) const;

   private:
    // The band of rows in which it starts, the ends of its columns and of its rows, and its number.
    using Entry = std::tuple<u64, u64, u64, u64, u64, u64>;
    using Size = std::pair<u32, u32>;

    static Size size_of(const Rectangle& rectangle);
    static Entry entry_of(const Rectangle& rectangle, u64 number);

    // By the bit widths of their height and width, which bound how far before a byte one that holds
    // it starts. A band is as high as that bound.
    std::map<Size, std::set<Entry>> by_size_;
  };
  using ByPitch = std::map<u64, Rectangles>;
  // All that decides whether a touch races. Touches of one footprint that are alike in this may
  // share an entry, which goes with the first to be removed.
  struct Use {
    bool writes;
    std::optional<u32> strong_on;  // the device
    bool system_wide;

    auto operator<=>(const Use&) const = default;
  };

  static Use use_of(const memory::Touch& touch, u32 device);
  // Calls visit(rectangles, rectangle) for where the touch belongs.
  template <class Visit>
  void place(const memory::Touch& touch, u32 device, Visit visit);
  template <class Visit>
  static void for_each_rectangle(std::span<const memory::Range> series, u64 pitch, Visit visit);

  std::map<const memory::Allocation*, std::map<Use, ByPitch>> touched_;
  u64 entries_ = 0;
};

}  // namespace gridlock::check
