// Finds the footprints that conflict with another, in time that does not grow with the rest.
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

  u64 ranges() const { return ranges_; }

 private:
  using Entry = std::tuple<u64, u64, u64>;  // the two ends of a range, and its footprint's number
  // By the bit width of their length, which bounds how far before a byte one that holds it starts.
  using Ranges = std::map<u32, std::set<Entry>>;

  std::map<std::pair<const memory::Allocation*, bool>, Ranges> touched_;  // true if written
  u64 ranges_ = 0;
};

}  // namespace gridlock::check
