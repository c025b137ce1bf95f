#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "memory/footprint.h"

namespace gridlock::check {

// Makes a rising list of any ranges, cut off at `size`.
void sort_and_merge(std::vector<memory::Range>& ranges, u64 size);

// The first range of bytes that two rising lists share.
std::optional<memory::Range> first_overlap(std::span<const memory::Range> a,
                                           std::span<const memory::Range> b);

// Likewise for two touches, if one of them writes.
std::optional<memory::Range> conflicting_bytes(const memory::Touch& a, const memory::Touch& b);

// Calls visit(range) for all the bytes that two rising lists share.
template <class Visit>
void for_each_overlap(std::span<const memory::Range> a, std::span<const memory::Range> b,
                      Visit visit) {
  while (const std::optional<memory::Range> shared = first_overlap(a, b)) {
    visit(*shared);
    const auto is_past = [&](const memory::Range& range) { return range.end <= shared->end; };
    a = {std::ranges::partition_point(a, is_past), a.end()};
    b = {std::ranges::partition_point(b, is_past), b.end()};
  }
}

// The part of a rising list of flags that lies in a range of addresses.
std::span<const memory::Address> flags_within(std::span<const memory::Address> flags,
                                              memory::Range addresses);

// Calls test(sample) for the touch's samples that reach into the bytes, until it returns true.
template <class Test>
bool any_sample_within(const memory::Touch& touch, memory::Range bytes, Test test) {
  using memory::FlagOrder;
  const std::span<const FlagOrder::Sample> all = touch.order->samples();
  auto next = std::ranges::partition_point(all, [&](const FlagOrder::Sample& sample) {
    return sample.bytes.begin + FlagOrder::kLongestSample <= bytes.begin;
  });
  for (; next != all.end() && next->bytes.begin < bytes.end; ++next) {
    if (next->bytes.end > bytes.begin && test(*next)) return true;
  }
  return false;
}

// Searches lists of flags for one that orders an access. Neighbouring accesses have the same flag
// or the next, so a search starts where the last one ended. So that its cost stays in proportion,
// it is allowed a number of tests for each search, and assumes order once they are spent.
class FlagSearch {
 public:
  template <class Test>
  bool any_of(std::span<const memory::Address> flags, Test test) {
    tests_left_ += is_spent() ? 0 : kTestsForEachSearch;
    for (std::size_t i = 0; i < flags.size(); ++i) {
      if (is_spent()) return true;
      --tests_left_;
      const std::size_t at = (last_ + i) % flags.size();
      if (!test(flags[at])) continue;
      last_ = at;
      return true;
    }
    return false;
  }
  bool is_spent() const { return tests_left_ == 0; }

 private:
  static constexpr std::size_t kTestsForEachSearch = 4;

  std::size_t tests_left_ = std::size_t{1} << 20;
  std::size_t last_ = 0;
};

}  // namespace gridlock::check
