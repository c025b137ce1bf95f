// The bytes of a warp's local memory that nothing has written since their function was called.
#pragma once

#include <vector>

#include "machine/port/access.h"

namespace gridlock::check {

class UnwrittenBytes {
 public:
  void reset() { bits_.clear(); }
  void enter(const isa::Routine& routine, u32 base, isa::LaneMask lanes);
  void write(const machine::LocalAccess& access);
  // Whether some lane reads such a byte.
  bool are_read_by(const machine::LocalAccess& access) const;

  bool has(u32 byte, u32 lane) const {
    return byte / kBytesPerPlane < bits_.size() &&
           (bits_[byte / kBytesPerPlane][lane] >> byte % kBytesPerPlane & 1) != 0;
  }

 private:
  // No aligned access lies across two.
  static constexpr u32 kBytesPerPlane = 32;

  void mark(u32 begin, u32 size, isa::LaneMask lanes, bool is_unwritten);
  template <class Visit>
  void for_each_plane(const machine::LocalAccess& access, Visit visit) const;

  std::vector<isa::Plane> bits_;  // one for each byte of each lane
};

}  // namespace gridlock::check
