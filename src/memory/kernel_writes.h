// Which bytes a launch has written, of memory that the host can write too. Undo puts back only
// those, since the host may have changed the rest of their pages meanwhile.
#pragma once

#include <cstddef>
#include <cstdint>

#include "memory/allocation.h"

namespace gridlock::memory {

// Its state follows the stamps in Allocation::saved_in.
class KernelWrites {
 public:
  // Of all of `saved_in`.
  static std::size_t bytes_needed(std::uint64_t size, bool host_visible);

  explicit KernelWrites(const Allocation& allocation);

  void on_page_saved(std::uint64_t page, std::byte* copy) const { copies_[page] = copy; }
  // Before a write to pages that are saved. If no other thread runs blocks, the host may have run,
  // so the bytes' values are saved anew.
  void mark(std::uint64_t offset, std::uint64_t end, bool is_alone) const;
  void undo(std::uint64_t page) const;
  void forget(std::uint64_t page) const;

 private:
  const Allocation& allocation_;
  std::byte** copies_;   // by page
  std::uint64_t* bits_;  // one for each byte
};

}  // namespace gridlock::memory
