// Happens-before, by the PTX memory model (PTX ISA, section 8), with the departures that
// docs/model.md lists. A block has one clock, which its barriers, warp syncs and releases advance.
#pragma once

#include <array>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/paged_map.h"
#include "check/races/knowledge.h"
#include "machine/observer.h"

namespace gridlock::check {

using isa::Async;
using machine::Access;
using machine::Actor;

class HappensBefore {
  using Node = Knowledge::Node;

  // A block, a cluster and the whole GPU.
  static constexpr u32 kLevels = 3;
  using Versions = std::array<Node, kLevels>;

  // What a release passes on.
  struct Offer {
    u32 lanes_before = 0;  // 0 if there is none
    u32 warp_before = 0;
    u32 block_before = 0;
    Node known = 0;
    bool operator==(const Offer&) const = default;
  };

  struct Thread {
    Node known = 0;      // beside what its block knows
    Versions pending{};  // read strongly, and not yet acquired
    u64 last_read = 0;
    Versions last_versions{};
    std::array<Offer, kLevels> fenced{};
    u64 last_released = 0;
    u32 released_level = 0;
    Offer released{};
  };

  // The releases whose values a location holds or has passed on.
  struct Location {
    Node wide = 0;
    std::vector<std::pair<u32, Node>> narrow{};  // by block or cluster
  };

  using Locations = PagedMap<Location>;

  // What barriers hand from thread to thread, for a fence.sc to count in another than its own.
  struct Relay {
    Node fences = 0;  // what came before them; a strong write releases it
    Node reads = 0;   // what was read strongly; such a fence acquires it
  };

  struct Phases {
    Node current = 0;
    Node ended = 0;
    Relay current_relay{};
    Relay ended_relay{};
  };

  // The copies that some lanes issued in [from, before) are over.
  struct Completion {
    LaneMask lanes;
    Async kind;
    u32 from;
    u32 before;
    u32 at;      // when a wait saw to it
    Node phase;  // or else the mbarrier's version
  };

  struct Copies {
    std::vector<Completion> completions;
    std::array<std::vector<std::pair<LaneMask, u32>>, 2> commits;  // in flight, and when made
    isa::Plane bulk_attached{};
  };

 public:
  struct WarpState {
    u32 synced = 0;
    std::vector<isa::Plane> pairs;  // [lane][other]: after syncs of part of the warp
    std::vector<Thread> threads;    // empty until one of them needs it
    LaneMask knowing = 0;
    LaneMask offering = 0;
    Relay own;      // since the block's last barrier
    Relay relayed;  // to all its lanes
  };

  struct BlockState {
    u32 id = 0;
    u32 clock = 1;
    u32 shared_barrier = 0;
    u32 global_barrier = 0;
    u32 proxy_fence = 0;
    Node known = 0;
    std::vector<WarpState> warps;
    Relay relay;
    Locations locations;  // in its shared memory
    FlatMap<Phases> meetings;
  };

  // A warp that is about to touch shared or global memory.
  struct Viewer {
    const BlockState* block;
    const WarpState* state;
    u32 warp;
    u32 barrier;
  };

  void begin(const machine::Run& run, bool isolated, u32 last_clock);
  void start_block(const machine::Block& block);
  void end_block(const machine::Block& block);

  Viewer viewer(const machine::Warp& warp, bool shared) const {
    const BlockState& block = *blocks_[warp.block->slot];
    return {&block, &block.warps[warp.index], warp.index,
            shared ? block.shared_barrier : block.global_barrier};
  }

  // Whether a barrier or a whole warp's sync puts the accesses before every lane.
  static bool before_warp(const Stamp& stamp, const Viewer& viewer) {
    return stamp.block == viewer.block->id &&
           (stamp.clock < viewer.barrier ||
            (stamp.warp == viewer.warp && stamp.clock < viewer.state->synced));
  }
  // Likewise, or program order or a sync of part of the warp, for one thread's access and one lane.
  static bool before_lane(const Stamp& stamp, const Viewer& viewer, u32 lane) {
    if (before_warp(stamp, viewer)) return true;
    if (stamp.block != viewer.block->id || stamp.warp != viewer.warp) return false;
    const u32 other = isa::first_lane(stamp.lanes);
    return other == lane ||
           (!viewer.state->pairs.empty() && stamp.clock < viewer.state->pairs[lane][other]);
  }
  bool block_acquired(const Stamp& stamp, const Viewer& viewer) {
    return knowledge_.covers(viewer.block->known, stamp);
  }
  bool before(const Stamp& stamp, const Viewer& viewer, u32 lane);
  // For an asynchronous copy that was issued at `stamp`.
  bool ended_before(const Stamp& stamp, Async kind, const Viewer& viewer, u32 lane);

  void fence(const Actor& actor);
  void sync_warp(const Actor& actor);
  void whole_barrier(const machine::Block& block, u32 spaces);
  void arrive(const Actor& actor, const machine::BarrierId& meeting);
  void end_phase(const machine::BarrierId& meeting, bool forgets);
  void wait(const Actor& actor, const machine::BarrierId& meeting);

  // False if neither read_strongly nor write_strongly would do anything for this access.
  bool may_synchronize(const Access& access) const;
  void read_strongly(const Access& access, u32 lane);
  void write_strongly(const Access& access, u32 lane);

  void commit_copies(const Actor& actor, Async kind);
  void await_copies(const Actor& actor, Async kind, u32 left_in_flight);
  void attach_copies(const Actor& actor, Async kind, const machine::BarrierId& meeting);

 private:
  BlockState& block_of(const Actor& actor) { return *blocks_[actor.warp->block->slot]; }
  WarpState& warp_of(const Actor& actor) { return block_of(actor).warps[actor.warp->index]; }
  Thread& thread_of(const Actor& actor, u32 lane);
  Phases& phases_of(const machine::BarrierId& meeting);
  Copies& copies_of(const Actor& actor);
  Locations& locations_for(const Access& access);

  u32 tick(BlockState& block);
  void learn(const Actor& actor, u32 lane, Node node);
  Offer offer_now(const Actor& actor, LaneMask lanes);
  Node publish(Node tip, const Actor& actor, LaneMask lanes, const Offer& offer, Node relayed = 0);
  u32 domain(const Actor& actor, u32 level) const;
  void forget_ended_blocks(Location& location) const;

  Relay join(const Relay& a, const Relay& b);
  void relay_fence(const Actor& actor);
  void relay_at_barrier(BlockState& block);

  const machine::Run* run_ = nullptr;
  bool isolated_ = false;
  bool synchronizes_ = false;
  bool acquires_narrowly_ = false;
  bool relays_ = false;
  u32 last_clock_ = 0;
  u32 resident_ = 0;
  Knowledge knowledge_;
  std::vector<std::unique_ptr<BlockState>> blocks_;  // by slot
  Locations locations_;                              // in global memory
  std::unordered_map<u64, Copies> copies_;           // by block and warp
};

}  // namespace gridlock::check
