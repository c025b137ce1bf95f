// Finds races within a run: it routes the machine's events to the order and to the shadow, and
// keeps the common cases cheap. A warp's regular access is one comparison for each line, and reads
// of memory that nothing writes meanwhile never reach the shadow at all.
#pragma once

#include <memory>
#include <vector>

#include "check/race_rules.h"
#include "check/speculation.h"

namespace gridlock::check {

class RaceDetector final : public machine::Observer {
 public:
  void begin(const machine::Run& run, bool isolated, Speculation& speculation);
  std::vector<Race> races() const { return rules_.races(); }
  const GlobalShadow& global_shadow() const { return global_; }
  void release_memory() { global_.clear(); }

  void on_block_start(const machine::Block& block) override;
  void on_block_end(const machine::Block& block) override { order_.end_block(block); }
  void on_access(const Access& access) override;
  void on_fence(const Actor& actor) override { order_.fence(actor); }
  void on_warp_sync(const Actor& actor) override { order_.sync_warp(actor); }
  void on_barrier(const machine::Block& block, const machine::Barrier& barrier,
                  bool whole) override;
  void on_arrive(const Actor& actor, const machine::Meeting& at) override {
    order_.arrive(actor, at);
  }
  void on_phase_end(const machine::Meeting& at, bool forgets) override {
    order_.end_phase(at, forgets);
  }
  void on_wait(const Actor& actor, const machine::Meeting& at) override { order_.wait(actor, at); }
  void on_copies_committed(const Actor& actor, Async kind) override {
    order_.commit_copies(actor, kind);
  }
  void on_copies_awaited(const Actor& actor, Async kind, u32 left) override {
    order_.await_copies(actor, kind, left);
  }
  void on_copies_attached(const Actor& actor, Async kind, const machine::Meeting& at) override {
    order_.attach_copies(actor, kind, at);
  }

 private:
  // What the shadow needs of an access.
  struct Pattern {
    Pattern(const Access& access, Record lane_zero)
        : offsets(access.offsets),
          record(lane_zero),
          lanes(access.lanes),
          follows(access.follows),
          repeats(access.repeats),
          size(access.size) {}

    machine::Plane offsets;
    Record record;
    LaneMask lanes;
    LaneMask follows;
    LaneMask repeats;
    u32 size;
  };

  // Between two barriers, an array's accesses are only listed for as long as they are all of one
  // harmless use. The next barrier drops the list.
  struct SharedShadow {
    static constexpr u32 kUntouched = ~u32{0};

    u32 use = kUntouched;  // 0 once they are recorded
    bool always_recorded = false;
    bool has_lines = false;
    std::vector<Pattern> deferred;
    std::vector<Line> lines;
  };

  struct BlockShadow {
    std::vector<SharedShadow> arrays;
    memory::Arena arena;
  };

  // Where an access goes, and on whose behalf.
  struct Target {
    Line* shared_lines;
    u32 allocation;
    u64 base;
    memory::Arena& arena;
    HappensBefore::Viewer viewer;
    const Access* access;  // null for one that was deferred, and so needs no check
  };

  Record record_of(const Access& access) const;
  Line& line_at(const Target& target, u64 position);
  void record_shared(SharedShadow& array, const Access& access);
  void record(const Target& target, const Access& access);
  void record_plain(const Target& target, const Pattern& pattern);
  bool add_span(Line& line, const Span& span, const Target& target);
  void use_cells(Line& line, u32 shift, memory::Arena& arena) const;
  void record_lane(const Target& target, const machine::Plane& offsets, u32 size, u32 piece,
                   Record record, bool remembers = true);

  RecordLayout layout_;
  HappensBefore order_;
  RaceRules rules_{order_};
  Speculation* speculation_ = nullptr;
  GlobalShadow global_;
  std::vector<std::unique_ptr<BlockShadow>> blocks_;  // by slot
};

}  // namespace gridlock::check
