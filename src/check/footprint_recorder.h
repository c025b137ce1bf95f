// Notes the exact bytes of global memory that each source line touches, so that the device can
// tell whether a launch races with work in other streams.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "machine/observer.h"
#include "memory/arena.h"
#include "memory/footprint.h"

namespace gridlock::check {

class FootprintRecorder final : public machine::Observer {
 public:
  void clear();
  void on_access(const machine::Access& access) override;
  bool minds_more_loads(const machine::Access& access) override { return access.owner == nullptr; }
  void on_barrier(const machine::Block& block, const machine::Barrier& barrier,
                  bool whole) override;

  // One for each launch of the run, from the recorders that shared it.
  static std::vector<memory::Footprint> collect(std::span<const FootprintRecorder* const> recorders,
                                                const machine::Run& run);

 private:
  static constexpr machine::u64 kPageBytes = 4096;

  // A source line in one allocation. Its unrolled copies share it.
  struct Source {
    const memory::Allocation* allocation;
    machine::u32 site;
    bool early;
  };

  machine::u32 source_of(const machine::Access& access, bool early);

  std::vector<Source> sources_;
  memory::FlatMap<machine::u32> by_site_;  // an index into sources_, plus one
  memory::FlatMap<machine::u64*> pages_;   // by source and page: a bit for each byte
  memory::FlatMap<bool> awaited_;          // blocks that are past griddepcontrol.wait
  memory::Arena arena_;
};

}  // namespace gridlock::check
