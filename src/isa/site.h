// What the scheduler and the checks know of an instruction. Decoded once.
#pragma once

#include "base/location.h"
#include "isa/analysis/site_facts.h"
#include "isa/lanes.h"
#include "ptx/module.h"
#include "report/sources.h"

namespace gridlock::isa {

enum class Order : u8 { kWeak, kRelaxed, kAcquire, kRelease, kAcqRel };
enum class Scope : u8 { kBlock, kCluster, kGpu, kSystem };
enum class AtomicOp : u8 { kNone, kAdd, kMin, kMax, kAnd, kOr, kXor, kInc, kDec, kExch, kCas };

constexpr bool is_commutative(AtomicOp operation) {
  using enum AtomicOp;
  return operation == kAdd || operation == kMin || operation == kMax || operation == kAnd ||
         operation == kOr || operation == kXor;
}

// What ends an asynchronous access. An operation has a site for each of its reads and writes.
enum class Async : u8 {
  kNone,
  kGroup,      // cp.async.wait_group
  kBulkGroup,  // cp.async.bulk.wait_group
  kBulkRead,   // the same, also with .read
  kBarrier,    // the phase of an mbarrier
  kProduct,    // wgmma.wait_group, in any warp of the warpgroup
};

// The way by which an access reaches memory. It sees a write of another way only after a fence.
enum class Proxy : u8 { kGeneric, kAsync, kTensorMap };

// ldmatrix and stmatrix: a lane gives the address of a row, but other lanes hold its elements.
enum class MatrixRows : u8 { kNone, kStraight, kTransposed };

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
    kAsyncCommit,
    kAsyncWait,
    kProduct,        // wgmma's work on registers
    kProductFence,   // wgmma.fence
    kRegisterProbe,  // see analysis/product_registers.h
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
  Proxy proxy = Proxy::kGeneric;  // of a proxy fence, the one that it leads to
  MatrixRows matrix = MatrixRows::kNone;
  ptx::Type type = ptx::Type::kB32;
  u8 size = 0;          // the bytes that one lane touches
  u8 element_size = 0;  // of a vector's element; else the same

  bool is_volatile = false;
  bool read_only = false;          // ld.global.nc
  bool bypasses_l1 = false;        // .cg, .cv
  bool returns = false;            // atom, not red
  bool aligned = false;            // all lanes of a warp must run this very instruction
  bool counted = false;            // a barrier that gives a count of threads
  bool needs_whole_block = false;  // a barrier that no thread may miss, not even by exiting
  bool group_copy = false;  // a barrier whose last source, its digest, all threads must share
  bool sequential = false;  // fence.sc
  bool inserted = false;    // by an amendment
  bool initializes_barrier = false;  // mbarrier.init, and the fence that releases only that

  const SiteFacts* facts = nullptr;  // in Program::facts
  const ptx::Module* module = nullptr;
  const report::Sources* sources = nullptr;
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
  bool may_wait() const { return reads_strongly() && (facts->result_used || facts->polled); }
  // Blocks may do these in any order, and leave the same memory and registers.
  bool commutes() const {
    return kind == Kind::kAtomic && !facts->result_used && !ptx::is_float(type) &&
           is_commutative(atomic_op);
  }
  // An asynchronous reduction is atomic, but no signal.
  bool may_synchronize() const { return strong() && async == Async::kNone; }
  bool writes_strongly() const {
    return may_synchronize() &&
           (kind == Kind::kStore || kind == Kind::kAtomic || kind == Kind::kArrive);
  }
};

// The user's line for an instruction of the site's function. Code that the compiler merged from
// several lines has none of its own, and takes the nearest one before it. An asm statement of
// several lines has its first.
Location locate(const Site& site, const ptx::Instruction& instruction);
inline Location locate(const Site& site) { return locate(site, *site.instruction); }

}  // namespace gridlock::isa
