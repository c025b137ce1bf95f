// The lanes of a load whose values go nowhere. Compilers make such reads: Triton loads a small tile
// in every warp, and stores it from one. They can do no harm, and so they race with nothing.
#pragma once

#include <map>

#include "base/flat_map.h"
#include "machine/port/access.h"

namespace gridlock::check {

class IdleReads {
 public:
  bool empty() const { return lanes_.empty(); }
  std::size_t size() const { return additions_; }

  // By instruction, since an amended program numbers its sites anew.
  void add(const isa::Site& load, u32 block, u32 warp, isa::LaneMask lanes) {
    lanes_[load.instruction][u64{block} << 32 | warp] |= lanes;
    ++additions_;
  }

  isa::LaneMask lanes(const isa::Site& load, u32 block, u32 warp) const {
    const auto of_load = lanes_.find(load.instruction);
    if (of_load == lanes_.end() || !load.is_plain_load()) return 0;
    const isa::LaneMask* const found = of_load->second.find(u64{block} << 32 | warp);
    return found != nullptr ? *found : 0;
  }

 private:
  std::map<const ptx::Instruction*, FlatMap<isa::LaneMask>> lanes_;
  std::size_t additions_ = 0;
};

}  // namespace gridlock::check
