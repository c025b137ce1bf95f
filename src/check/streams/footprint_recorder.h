// Notes the exact bytes of global memory that each source line touches, so that the device can
// tell whether a launch races with work in other streams.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/arena.h"
#include "base/flat_map.h"
#include "machine/observer.h"
#include "memory/footprint.h"

namespace gridlock::check {

class FootprintRecorder final : public machine::Observer {
 public:
  void clear();
  void on_access(const machine::Access& access) override;
  bool allows_tlb_entry(const machine::Access& access, memory::Range&) override {
    return !access.is_global();
  }
  void on_dependency_wait(const machine::Actor& actor) override;
  void on_barrier(const machine::Block& block, const machine::Barrier& barrier,
                  bool whole) override;

  // One for each launch of the run, from the recorders that shared it.
  static std::vector<memory::Footprint> collect(std::span<const FootprintRecorder* const> recorders,
                                                const machine::Run& run);

 private:
  static constexpr u64 kPageBytes = 4096;

  // A source line in one allocation. Its unrolled copies share it.
  struct Source {
    const memory::Allocation* allocation;
    u32 site;
    bool early;
  };

  bool has_awaited(const machine::Warp& warp) const;
  u32 source_of(const machine::Access& access, bool early);

  std::vector<Source> sources_;
  FlatMap<u32> by_site_;  // an index into sources_, plus one
  FlatMap<u64*> pages_;   // by source and page: a bit for each byte
  FlatMap<u32> awaited_;  // by block: a bit for each warp that is past griddepcontrol.wait
  Arena arena_;
};

}  // namespace gridlock::check
