// What the scheduler and the checks know of an instruction. Decoded once.
#pragma once

#include "machine/lanes.h"
#include "ptx/module.h"
#include "report/finding.h"

namespace gridlock::machine {

enum class Order : u8 { kWeak, kRelaxed, kAcquire, kRelease, kAcqRel };
enum class Scope : u8 { kBlock, kCluster, kGpu, kSystem };
enum class AtomicOp : u8 { kNone, kAdd, kMin, kMax, kAnd, kOr, kXor, kInc, kDec, kExch, kCas };

// What ends an asynchronous copy.
enum class Async : u8 { kNone, kGroup, kBulkGroup, kBulkBarrier };

struct Site {
  enum class Kind : u8 {
    kOther,
    kLoad,
    kStore,
    kAtomic,
    kFence,
    kProxyFence,
    kBarrier,
    kWarpSync,
    kCollective,  // shuffles, votes, mma
    kArrive,      // at an mbarrier or the cluster's barrier
    kWait,        // likewise
    kAsyncWait,
    kClock,
    kBranch,
    kCall,
  };

  Kind kind = Kind::kOther;
  ptx::Space space = ptx::Space::kGeneric;
  Order order = Order::kWeak;
  Scope scope = Scope::kGpu;
  AtomicOp atomic_op = AtomicOp::kNone;
  Async async = Async::kNone;
  ptx::Type type = ptx::Type::kB32;
  u8 size = 0;             // the bytes that one lane touches
  u8 element_size = 0;     // of a vector's element; else the same
  u8 unused_elements = 0;  // a bit for each of a vector load's that nothing reads

  bool is_volatile = false;
  bool read_only = false;    // ld.global.nc
  bool bypasses_l1 = false;  // .cg, .cv
  bool returns = false;      // atom, not red
  bool result_used = false;
  bool polled = false;             // a loop's exit depends on the value read
  bool updates = false;            // one half of a plain read, change and write of one address
  bool tests_then_writes = false;  // likewise, but the value read only decides whether to write
  bool guess = false;              // a plain load that only gives a cas its first value to compare
  bool ends_two_paths = false;     // a last store, of a value that depends on the path taken
  bool aligned = false;            // all lanes of a warp must run this very instruction
  bool sequential = false;         // fence.sc
  bool inserted = false;           // by an amendment

  const ptx::Module* module = nullptr;
  const ptx::Body* body = nullptr;
  const ptx::Instruction* instruction = nullptr;

  bool strong() const { return order != Order::kWeak; }
  bool is_plain_load() const { return kind == Kind::kLoad && !strong() && async == Async::kNone; }
  bool acquires() const { return order == Order::kAcquire || order == Order::kAcqRel; }
  bool releases() const { return order == Order::kRelease || order == Order::kAcqRel; }
  bool reads_strongly() const {
    return strong() && (kind == Kind::kLoad || kind == Kind::kWait || returns);
  }
  // What it reads could be another thread's signal.
  bool may_wait() const { return reads_strongly() && (result_used || polled); }
  bool writes_strongly() const {
    return strong() && (kind == Kind::kStore || kind == Kind::kAtomic || kind == Kind::kArrive);
  }
};

// The user's line for an instruction of the site's function. Code that the compiler merged from
// several lines has none of its own, and takes the nearest one before it.
report::Location locate(const Site& site, const ptx::Instruction& instruction);
inline report::Location locate(const Site& site) { return locate(site, *site.instruction); }

}  // namespace gridlock::machine
