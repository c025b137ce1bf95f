// Observers that each answer one question about a replay, and stop it once they can.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "check/races/race.h"
#include "machine/observer.h"

namespace gridlock::diagnose {

// Does a barrier or warp sync that an amendment added open only because a thread that raced has
// exited instead of reaching it? An exit orders that thread's accesses here, but on no GPU.
// Or does a barrier for the threads that go round another open with none at that other? It then
// does more than fill that barrier up.
class DivergenceWatch final : public machine::Observer {
 public:
  explicit DivergenceWatch(const std::set<const ptx::Instruction*>& racing) : racing_(racing) {}

  void on_block_start(const machine::Block& block) override;
  void on_access(const machine::Access& access) override;
  void on_warp_sync(const machine::Actor& actor) override;
  void on_barrier(const machine::Block& block, const machine::Barrier& barrier, bool) override;
  void on_arrive(const machine::Actor& actor, const machine::BarrierId& at) override;
  void on_phase_end(const machine::BarrierId& at, bool) override;

 private:
  // The lanes that have run a racing instruction since they last met others.
  struct Unmet {
    isa::LaneMask in_warp = 0;
    isa::LaneMask in_block = 0;
  };
  Unmet& unmet(const machine::Warp& warp) { return unmet_[warp.block->slot][warp.index]; }

  const std::set<const ptx::Instruction*>& racing_;
  std::vector<std::vector<Unmet>> unmet_;
  std::map<u32, u32> cluster_arrivals_;  // by its first block: the threads at an added barrier
};

// Does a second thread read, change and write the bytes of a race, with no barrier between the two
// writes?
class WriterWatch final : public machine::Observer {
 public:
  explicit WriterWatch(const check::Race& race)
      : race_(race), writer_(race.second_wrote ? race.second : race.first) {}

  void on_access(const machine::Access& access) override;
  void on_barrier(const machine::Block& block, const machine::Barrier&, bool whole) override {
    if (whole && block.id == writer_.block) writer_has_written_ = other_has_written_ = false;
  }

 private:
  const check::Race& race_;
  machine::Place writer_;
  bool writer_has_written_ = false;
  bool other_has_written_ = false;  // of the same block
};

// Does one of these stores write the bytes of a fault?
class StoreWatch final : public machine::Observer {
 public:
  StoreWatch(const std::set<const ptx::Instruction*>& stores, const machine::Fault& fault)
      : stores_(stores), fault_(fault) {}

  void on_access(const machine::Access& access) override;

 private:
  const std::set<const ptx::Instruction*>& stores_;
  const machine::Fault& fault_;
};

// Do two asynchronous copies fill the bytes of a race before anything first reads them?
class RefillWatch final : public machine::Observer {
 public:
  explicit RefillWatch(const check::Race& race) : byte_(race.subject), block_(race.second.block) {
    byte_.size = 1;
  }

  void on_block_start(const machine::Block& block) override;
  void on_access(const machine::Access& access) override;
  void on_bulk_access(const machine::BulkAccess& access) override;

 private:
  void note(const isa::Site& site);

  machine::Subject byte_;
  u32 block_;
  u32 fills_ = 0;
  bool was_read_ = false;
};

bool includes(const machine::Actor& actor, const machine::Place& thread);

bool overlap(const machine::Subject& a, const machine::Subject& b);

// Whether a lane's part of an access overlaps the subject.
bool touches(const machine::Access& access, u32 lane, const machine::Subject& subject);

}  // namespace gridlock::diagnose
