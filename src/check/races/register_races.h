// Races on the registers of wgmma. The decoder has put a probe wherever some path has one (see
// isa/analysis/product_registers.h), and this follows each warp's groups and fences to tell whether
// its own path does.
#pragma once

#include <vector>

#include "check/races/race_rules.h"

namespace gridlock::check {

class RegisterRaces {
 public:
  RegisterRaces(const RecordLayout& layout, RaceRules& rules) : layout_(layout), rules_(rules) {}

  void start_block(const machine::Block& block);
  void fence(const Actor& actor);
  void commit(const Actor& actor);
  void await(const Actor& actor, u32 left_in_flight);
  void probe(const Actor& actor, isa::RegisterProbe probe);

 private:
  struct WarpState {
    u64 fences = 0;
    u64 committed = 0;  // groups
    u64 ended = 0;
    // By site, for its latest run: the group of a wgmma, or the fences before a write.
    FlatMap<u64> marks;
  };

  // Null in a kernel with no wgmma.mma_async.
  WarpState* state_of(const Actor& actor);

  const RecordLayout& layout_;
  RaceRules& rules_;
  std::vector<std::vector<WarpState>> blocks_;  // by slot
};

}  // namespace gridlock::check
