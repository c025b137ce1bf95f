// Finds races within a run: it routes the machine's events to the order and to the shadow, which
// reads of memory that nothing writes meanwhile never reach.
#pragma once

#include <memory>
#include <vector>

#include "check/races/bulk_recorder.h"
#include "check/races/idle_reads.h"
#include "check/races/predictor.h"
#include "check/races/register_races.h"
#include "check/races/screen.h"
#include "check/races/staged_lines.h"
#include "machine/port/mail.h"
#include "machine/run_context.h"

namespace gridlock::check {

class RaceDetector final : public machine::Observer {
 public:
  // Without `shortcuts`, every access is recorded at once, cell by cell. `idle` may be null.
  void begin(const machine::Run& run, const machine::Schedule& schedule, Predictor& predictor,
             bool shortcuts, const IdleReads* idle);
  // After begin(): plain and asynchronous accesses to these shared arrays, a bit for each, go
  // unchecked once so much work is done.
  void waive(u64 arrays, u64 from_work) { waiver_ = {arrays, from_work}; }
  void count_only_first() { rules_.count_only_first(); }
  // For rounds on several threads of the host, after begin(); `first` joins first. Each then checks
  // global memory at its own addresses, in the exchanges. That finds whatever one thread would, and
  // may find more.
  void join_team(RaceDetector& first, machine::Mail& mail, u32 thread);
  std::vector<Race> races() const { return rules_.races(); }
  bool has_certain_race() const { return rules_.has_certain_race(); }
  const GlobalShadow& global_shadow() const { return global_; }
  void release_memory() { global_.clear(); }

  void on_block_start(const machine::Block& block) override;
  void on_block_end(const machine::Block& block) override;
  void on_access(const Access& access) override;
  void on_bulk_access(const machine::BulkAccess& access) override;
  bool allows_tlb_entry(const Access& access, memory::Range& range) override;
  void on_request(const Access& access) override;
  void before_serving(const Access& access, LaneMask lanes, Lookahead stage) override;
  void on_answer(const Access& access) override;
  void on_computation() override;
  void on_exchange() override;
  void on_fence(const Actor& actor) override;
  void on_map_acquired(const Actor& actor, u64 address) override {
    order_.fence_proxy(actor, address);
  }
  void on_register_probe(const Actor& actor, isa::RegisterProbe probe) override {
    registers_.probe(actor, probe);
  }
  void on_warp_sync(const Actor& actor) override { order_.sync_warp(actor); }
  void on_barrier(const machine::Block& block, const machine::Barrier& barrier,
                  bool whole) override;
  void on_arrive(const Actor& actor, const machine::BarrierId& at) override {
    order_.arrive(actor, at);
  }
  void on_phase_end(const machine::BarrierId& at, bool forgets) override {
    order_.end_phase(at, forgets);
  }
  void on_wait(const Actor& actor, const machine::BarrierId& at) override {
    order_.wait(actor, at);
  }
  void on_copies_committed(const Actor& actor, Async kind) override {
    order_.commit_copies(actor, kind);
    if (kind == Async::kProduct) registers_.commit(actor);
  }
  void on_copies_awaited(const Actor& actor, Async kind, u32 left) override {
    order_.await_copies(actor, kind, left);
    if (kind == Async::kProduct) registers_.await(actor, left);
  }
  void on_event_given(const Actor& actor, u64 event) override { order_.give_event(actor, event); }
  void on_event_awaited(const Actor& actor, u64 event) override {
    order_.await_event(actor, event);
  }
  void on_copies_attached(const Actor& actor, Async kind,
                          std::span<const machine::BarrierId> at) override {
    order_.attach_copies(actor, kind, at);
  }

 private:
  using Target = LineRecorder::Target;

  // Between two barriers, an array's accesses are only listed for as long as they are all of one
  // harmless use. The next barrier drops the list. Where such a phase starts at a site whose phases
  // have all been harmless so far, it is guessed to be so too, and is not even listed.
  struct SharedShadow {
    static constexpr u32 kUntouched = ~u32{0};

    u32 use = kUntouched;  // 0 once they are recorded
    u32 first_site = 0;    // of this phase
    bool guessed = false;
    bool always_recorded = false;
    bool has_lines = false;
    std::vector<Pattern> deferred;
    Screen screen;  // a screened run uses it instead of the lines
    std::vector<Line> lines;
    BulkShadow bulk;
    StagedLines staged;  // once a cp.async has written it
  };

  struct Waiver {
    u64 arrays = 0;
    u64 from_work = 0;
  };

  enum class PhaseHistory : u8 { kUnknown, kHarmless, kMixed };

  struct BlockShadow {
    std::vector<SharedShadow> arrays;
    Arena arena;
    const machine::Grid* grid = nullptr;  // of its latest block in this run
  };

  // An access to global memory on its way to the thread that has its addresses.
  struct Posted : Access {
    Record record;
    WarpView view;
  };

  bool is_waived(const memory::Allocation& array) const {
    return array.id < 64 && (waived_ >> array.id & 1) != 0;
  }
  void take(const Access& access);
  void prefetch_shadow(const Access& access, LaneMask lanes, Lookahead stage);
  void post(const Access& access);
  Target global_target(const Access& access, const WarpView& view);
  void take_used_lanes(const Access& access);
  Record record_of(const Actor& actor) const;
  bool defer(SharedShadow& array, const Access& access);
  void end_phase(SharedShadow& array);
  void note_mixed_phase(const SharedShadow& array);
  Target start_recording(SharedShadow& array, const memory::Allocation& memory,
                         const machine::Block& owner, bool keeps_list = false);
  void screen(SharedShadow& array, const Access& access);
  void synchronize(const Access& access);
  void take_staged(SharedShadow& array, const Access& access);
  void record_shared(SharedShadow& array, const Access& access, bool keeps_list = false);
  void record(const Target& target, const Access& access, Record first);

  RecordLayout layout_;
  HappensBefore order_;
  RaceRules rules_{order_};
  Predictor* predictor_ = nullptr;
  const IdleReads* idle_ = nullptr;
  Waiver waiver_;
  u64 waived_ = 0;  // its arrays, once it holds
  bool screens_ = false;
  bool shortcuts_ = true;
  machine::Mail* mail_ = nullptr;  // only in a team
  u32 thread_ = 0;
  bool is_in_rounds_ = false;
  bool is_exchange_ = false;
  Arena posted_;
  std::vector<PhaseHistory> phases_;  // by their first site
  GlobalShadow global_;
  LineRecorder lines_{layout_, order_, rules_, global_};
  BulkRecorder bulk_{layout_, order_, rules_, lines_};
  RegisterRaces registers_{layout_, rules_};
  std::vector<std::unique_ptr<BlockShadow>> blocks_;  // by slot
};

}  // namespace gridlock::check
