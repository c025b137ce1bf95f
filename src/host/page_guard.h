#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>

#include "memory/allocation.h"

namespace gridlock::host {

// Page protection, with a record of what it is meant to be. All pages given to it must otherwise
// be readable and writable.
class PageGuard {
 public:
  static std::uint64_t page_size();
  static bool is_mapped(memory::Address begin, memory::Address end);

  // Of all pages that hold part of the range.
  void forbid_writes(memory::Address begin, memory::Address end);
  void forbid_access(memory::Address begin, memory::Address end);
  void allow_all();
  // Only what `forbid` forbids stays so, and none of that is open to any thread meanwhile.
  void replace(const std::function<void()>& forbid);
  bool empty() const { return unwritable_.empty(); }
  bool guards(memory::Address begin, memory::Address end) const;

  // Lifts the protection of some pages, and puts it back.
  static void open(memory::Address begin, memory::Address end);
  // As open(), for those of the pages that are guarded.
  void lift(memory::Address begin, memory::Address end) const;
  void close(memory::Address begin, memory::Address end) const;

 private:
  using Intervals = std::map<memory::Address, memory::Address>;  // disjoint; begin to end

  Intervals unwritable_;
  Intervals unreadable_;               // a part of the above
  std::optional<Intervals> replaced_;  // during replace(), the pages that are really protected
};

}  // namespace gridlock::host
