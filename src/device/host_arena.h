#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "memory/allocation.h"

namespace gridlock::device {

// Memory that both the host and the device can reach. It is mapped twice, so that the program's
// view can be protected while the model GPU works through the other.
class HostArena {
 public:
  explicit HostArena(memory::Address preferred_base) : preferred_base_(preferred_base) {}
  ~HostArena();
  HostArena(const HostArena&) = delete;
  HostArena& operator=(const HostArena&) = delete;

  // Zeroed whole pages, at an address in the program's view. Throws std::bad_alloc.
  memory::Address allocate(std::uint64_t size);
  void release(memory::Address address);

  // Protecting a range takes time for each page of it that the program has touched. This maps the
  // program's view anew, with none touched and no protection.
  void renew_view() const;

  bool contains(memory::Address address) const { return base_ != 0 && address - base_ < kSpan; }
  std::byte* device_view(memory::Address address) const { return alias_ + (address - base_); }

  bool empty() const { return blocks_.empty(); }
  // The least range that holds all live blocks, of which there must be one.
  memory::Address begin() const { return blocks_.begin()->first; }
  memory::Address end() const { return blocks_.rbegin()->second; }

 private:
  static constexpr std::uint64_t kSpan = std::uint64_t{1} << 37;

  void map();

  memory::Address preferred_base_;
  memory::Address base_ = 0;
  memory::Address next_ = 0;
  std::byte* alias_ = nullptr;
  std::map<memory::Address, memory::Address> blocks_;  // begin to end
};

}  // namespace gridlock::device
