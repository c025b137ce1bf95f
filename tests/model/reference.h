// A slow happens-before checker that follows section 8 of the PTX ISA to the letter. It keeps every
// event with the set of all events before it, and compares every pair of accesses. It shares no
// code with src/check, and has none of its leniencies. An asynchronous operation is a thread of its
// own, whose events come before nothing until a wait or a phase takes them in.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "machine/observer.h"
#include "machine/outcome.h"

namespace gridlock::model {

class Reference : public machine::Observer {
 public:
  struct Race {
    machine::Place first;  // in the order in which they ran
    machine::Place second;
  };

  const std::vector<Race>& races() const { return races_; }

  void on_block_start(const machine::Block& block) override;
  void on_access(const machine::Access& access) override;
  void on_bulk_access(const machine::BulkAccess& access) override;
  void on_copies_committed(const machine::Actor& actor, isa::Async kind) override;
  void on_copies_awaited(const machine::Actor& actor, isa::Async kind, u32 left) override;
  void on_copies_attached(const machine::Actor& actor, isa::Async kind,
                          std::span<const machine::BarrierId> barriers) override;
  void on_fence(const machine::Actor& actor) override;
  void on_warp_sync(const machine::Actor& actor) override;
  void on_barrier(const machine::Block& block, const machine::Barrier& barrier,
                  bool whole) override;
  void on_arrive(const machine::Actor& actor, const machine::BarrierId& meeting) override;
  void on_phase_end(const machine::BarrierId& meeting, bool forgets) override;
  void on_wait(const machine::Actor& actor, const machine::BarrierId& meeting) override;

 private:
  using Id = u32;  // an index into events_

  class Set {
   public:
    bool has(Id id) const { return id / 64 < words_.size() && (words_[id / 64] >> id % 64 & 1); }
    void add(Id id);
    void add(const Set& other);

   private:
    std::vector<u64> words_;
  };

  // One thread's fence, or its access to one element; or a barrier, which belongs to no thread.
  struct Event {
    machine::Place place{};
    u32 cluster = 0;
    const isa::Site* site = nullptr;
    u64 address = 0;
    u32 size = 0;  // 0 if it is no access
    bool writes = false;
    std::vector<Id>
        issued_after{};  // if asynchronous: the last event of each thread that issued it
    Set before{};
    std::vector<Id> observed{};   // the writes that this read observes
    std::vector<Id> observers{};  // the reads that observe this write
    std::vector<Id> releases{};   // the first events of the release patterns that end here
  };

  struct Thread {
    std::optional<Id> last;
    std::vector<Id> releases;  // fences and writes
    std::vector<Id> strong_reads;
    std::vector<Id> barrier_inits;
    std::vector<Id> fenced_inits;
    std::map<isa::Async, std::vector<Id>> issued;               // and in no group or phase yet
    std::map<isa::Async, std::vector<std::vector<Id>>> groups;  // oldest first
  };

  struct Phases {
    std::vector<Id> arrivals;
    Id ended = 0;
  };

  Thread& thread_of(const machine::Warp& warp, u32 lane);
  Id add_event(const machine::Actor& actor, u32 lane);
  void add_edge(Id from, Id to);
  void arrive(const machine::Warp& warp, isa::LaneMask lanes, std::vector<Id>& arrivals);
  Id join(const std::vector<Id>& arrivals);
  void leave(const machine::Warp& warp, isa::LaneMask lanes, Id barrier);

  void issue(const machine::Actor& actor, u32 named_thread, u64 address, u32 size);
  bool is_fenced(Id write, Id access) const;
  void check_and_remember(Id id);
  void access_element(Id id, Thread& thread);
  void observe(Id read, const std::vector<Id>& history);
  void acquire(Id id, const Thread& thread);
  bool precedes(Id earlier, Id later) const;

  static bool in_each_others_scope(const Event& a, const Event& b);
  static bool overlap(const Event& a, const Event& b);
  static bool morally_strong(const Event& a, const Event& b);

  std::vector<Event> events_;
  std::map<std::pair<u32, u32>, Thread> threads_;   // by block and thread
  std::map<std::pair<u32, u32>, Phases> meetings_;  // by block and address
  std::map<u64, std::vector<Id>> accesses_;         // by 16 bytes, which no element lies across
  std::vector<Id> proxy_fences_;
  std::vector<Race> races_;
};

}  // namespace gridlock::model
