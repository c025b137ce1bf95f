// Notes the exact bytes of global memory that each source line touches, so that the device can
// tell whether a launch races with work in other streams. Where the launch can release or acquire,
// it also notes how single accesses stand to that.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/arena.h"
#include "base/flat_map.h"
#include "check/streams/launch_clocks.h"
#include "machine/observer.h"
#include "memory/footprint.h"

namespace gridlock::check {

class FootprintRecorder final : public machine::Observer {
 public:
  static bool keeps_clocks(const machine::Run& run) {
    return LaunchClocks::may_use_flags(run) || LaunchClocks::controls_dependents(run);
  }
  // `host` is null if the host can't meet the run.
  void begin(const machine::Run& run, const memory::HostClock* host);

  void on_block_start(const machine::Block& block) override;
  void on_block_end(const machine::Block& block) override;
  void on_access(const Access& access) override;
  bool allows_tlb_entry(const Access& access, memory::Range&) override {
    return !access.is_global();
  }
  bool needs_order_of_requests() const override { return clocks_ != nullptr; }
  void on_dependency_wait(const Actor& actor) override { clocks_->control_dependency(actor); }
  void on_fence(const Actor& actor) override;
  void on_warp_sync(const Actor& actor) override;
  void on_barrier(const machine::Block& block, const machine::Barrier& barrier,
                  bool whole) override;
  void on_arrive(const Actor& actor, const machine::BarrierId& barrier) override;
  void on_phase_end(const machine::BarrierId& barrier, bool forgets) override;
  void on_wait(const Actor& actor, const machine::BarrierId& barrier) override;

  // One for each launch of the run, from the recorders that shared it.
  static std::vector<memory::Footprint> collect(std::span<const FootprintRecorder* const> recorders,
                                                const machine::Run& run);

 private:
  static constexpr u64 kPageBytes = 4096;

  struct Sampled {
    memory::Range bytes;
    LaunchClocks::Moment moment;
  };
  struct Scattered {
    u32 source;
    u32 size;
    LaneMask lanes;
    u64 base;
    isa::Plane offsets;

    u64 first() const { return base + offsets[isa::first_lane(lanes)]; }
  };
  // A source line in one allocation. Its unrolled copies share it.
  struct Source {
    const memory::Allocation* allocation;
    u32 site;
    bool early;
    std::shared_ptr<std::vector<Sampled>> samples{};
  };
  class SampledOrder;

  u32 source_of(const Access& access, bool early);
  void record(const Access& access, bool early);
  void note_observed(const Access& access);
  void mark(u64 source, u64 offset, u64 length);
  void sample(const Access& access, LaneMask lanes, u32 source);
  void add_flags(memory::Footprint& footprint) const;

  std::vector<Source> sources_;
  FlatMap<u32> by_site_;              // an index into sources_, plus one
  std::vector<Scattered> scattered_;  // the first few, which would take a page for each lane
  FlatMap<u64*> pages_;               // by source and page: a bit for each byte
  Arena arena_;

  // If launches run side by side: those that have written each word strongly, and by launch, those
  // whose writes it has then read.
  std::span<const machine::Grid> grids_;
  FlatMap<memory::LaunchSet> writers_;
  std::vector<memory::LaunchSet> observed_;

  std::shared_ptr<LaunchClocks> clocks_;  // null if the run has no use for them
  u32 samples_of_block_ = 0;              // for each source; 0 if none are taken
  u32 sampled_block_stride_ = 1;
  std::vector<FlatMap<u32>> sample_counts_;  // by a block's slot, and by site and allocation
};

}  // namespace gridlock::check
