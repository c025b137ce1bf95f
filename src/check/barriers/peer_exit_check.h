// Finds blocks that may exit while a peer in their cluster still uses their shared memory, on
// whichever schedule. A block is safe once it has waited for a phase of the cluster's barrier that
// the peer reached after its access.
//
// Kernels that poll may keep a block alive in other ways, so there only the machine's own check
// applies: it sees an access that really comes after the exit.
#pragma once

#include <map>
#include <optional>

#include "machine/observer.h"
#include "machine/outcome.h"

namespace gridlock::check {

class PeerExitCheck final : public machine::Observer {
 public:
  // False if the run has nothing for it to watch.
  bool begin(const machine::Run& run);
  const machine::Faults& faults() const { return faults_; }

  void on_block_end(const machine::Block& block) override;
  void on_access(const machine::Access& access) override;
  void on_phase_end(const machine::BarrierId& meeting, bool forgets) override;
  void on_wait(const machine::Actor& actor, const machine::BarrierId& meeting) override;

 private:
  struct State {
    u32 ended_phases = 0;  // in a cluster's first block
    u32 awaited_phases = 0;
    u32 needed_phases = 0;
    std::optional<machine::Fault> access{};  // that needs them
  };

  u32& ended_phases(const machine::Block& block) {
    return blocks_[block.cluster->blocks[0]->id].ended_phases;
  }

  machine::Faults faults_;
  std::map<u32, State> blocks_;
};

}  // namespace gridlock::check
