// A kernel and the functions that it calls, decoded to flat operations.
#pragma once

#include <compare>
#include <string>
#include <vector>

#include "isa/native/compiled_rows.h"
#include "isa/op.h"
#include "isa/site.h"

namespace gridlock::isa {

constexpr u32 planes_for(ptx::Type type) {
  using enum ptx::Type;
  return type == kB128 ? 4 : type == kB64 || type == kU64 || type == kS64 || type == kF64 ? 2 : 1;
}

// The first planes of Bank::kBlock and Bank::kWarp. An index has three, for x, y and z.
enum BlockPlane : u32 {
  kCtaid = 0,
  kClusterId = 3,
  kClusterCtaid = 6,
  kClusterRank = 9,
  kSmId,
  kBlockPlanes,
};
enum WarpPlane : u32 {
  kTid = 0,
  kLaneId = 3,
  kWarpId,
  kLanemaskEq,
  kLanemaskLt,
  kLanemaskLe,
  kLanemaskGt,
  kLanemaskGe,
  kWarpPlanes,
};

// One plane of Bank::kLaunch: the same in every lane for a whole launch.
struct Constant {
  enum class Kind : u8 {
    kLiteral,
    kComputed,     // by Program::per_launch
    kArgument,     // `bytes` at the offset `index`, sign-extended if `value` is 1
    kSharedArray,  // the address of the array `index`, plus `value`
    kBlockSize,    // this and the next three: along the axis `index`
    kGridSize,
    kClusterSize,
    kClusterCount,
    kClusterBlocks,
    kExplicitCluster,
    kSms,
    kEnvironment,
    kDynamicSharedBytes,
    kTotalSharedBytes,
  };
  Kind kind = Kind::kLiteral;
  u32 value = 0;
  u32 index = 0;
  u32 bytes = 4;
  auto operator<=>(const Constant&) const = default;
};

struct SharedArray {
  enum class Kind : u8 { kStatic, kDynamic, kReserved };
  Kind kind = Kind::kStatic;
  std::string name{};
  u32 size = 0;
  u32 element_size = 0;
  // The compiler splits a small structure or array into its scalars. These indexes lead to this
  // one.
  std::vector<u32> part{};
};

// A parameter or result, in the local memory of a call.
struct LocalRange {
  u32 offset = 0;
  u32 size = 0;
};

struct Routine {
  const ptx::Function* function = nullptr;
  u64 address = 0;
  u32 entry = 0;
  u32 frame_planes = 0;
  u32 unset_planes = 0;  // the first planes hold what may be read before it is written
  u32 local_bytes = 0;
  std::vector<LocalRange> results{};
  std::vector<LocalRange> parameters{};
  std::vector<LocalRange> variables{};  // its own in local memory, which start unwritten
  u32 variable_bytes = 0;
};

struct Call {
  std::vector<LocalRange> results{};
  std::vector<LocalRange> arguments{};
  const ptx::Function* callee = nullptr;  // of a direct call
  std::vector<u32> loads_of_arguments{};  // the sites that load through a pointer that it passes
};

struct Loop {
  u32 begin = 0;  // its operations are contiguous
  u32 end = 0;
  u32 site = 0;                // what it polls, or else its branch
  bool polls = false;          // its exit depends on a strong or repeated read, or a clock
  bool endless = false;        // nothing in it can change whether it ends
  bool counted = false;        // its exit depends on a counter too
  std::vector<u32> carried{};  // the frame's planes that one iteration hands to the next
  // The planes that decide all that the outermost loop around it goes on to do. Sums and counters
  // that are only used afterwards are not among them.
  std::vector<u32> steering{};
  bool steered_by_memory = false;  // or by other lanes, a clock or a call
};

// What is the same for a whole launch, for a block, or for the same warp of every block. It is
// computed once, into planes at the end of that bank.
struct Invariants {
  u32 planes = 0;  // of the whole bank
  std::vector<std::pair<Op, std::vector<Slot>>> steps{};

  void compute(Plane* bank, const Plane* constants) const;
};

struct Program {
  Program() = default;
  Program(const Program&) = delete;  // operations point into `operands`
  Program& operator=(const Program&) = delete;

  std::vector<Op> ops;
  std::vector<Slot> operands;
  std::vector<ptx::Type> operand_types;  // beside `operands`
  std::vector<u8> ending_planes;  // likewise: those of a register that nothing needs afterwards
  std::vector<Site> sites;
  std::vector<SiteFacts> facts;   // beside `sites`
  std::vector<Routine> routines;  // the kernel first
  std::vector<Call> calls;
  std::vector<Loop> loops;
  std::vector<Constant> constants;
  Invariants per_launch;
  Invariants per_block{kBlockPlanes};
  Invariants per_warp{kWarpPlanes};
  std::vector<SharedArray> shared_arrays;
  std::vector<std::string> refusals;  // why an operation stops the check
  mutable CompiledRows compiled_rows;

  // What the sites hold, so that a check can skip what no thread will ask for.
  bool releases = false;
  bool acquires = false;
  bool acquires_narrowly = false;    // at the scope of a block or a cluster
  bool acquires_by_reading = false;  // and not only with a fence
  bool fences_sequentially = false;
  bool sets_bits = false;    // with an atomic or
  bool clears_bits = false;  // with an atomic and
  bool has_local_variables = false;
  bool stack_is_unbounded = false;   // it recurses, or calls through a pointer
  bool launches_dependents = false;  // it lets the next launch start early
  bool uses_device_runtime = false;  // it may launch kernels itself
  bool meets = false;                // at barriers or warp syncs
  bool is_asynchronous = false;      // it has such accesses, or barriers that it only arrives at
  bool has_products = false;         // wgmma

  // The site of the operation, or of the first one after it that has a site.
  u32 site_from(u32 pc) const {
    while (ops[pc].flow != Flow::kOwn && ops[pc].control <= Control::kGuarded) ++pc;
    return ops[pc].site;
  }
  ptx::Type type_of(const Op& op, u32 operand) const {
    return operand_types[op.operands - operands.data() + operand];
  }
  u32 planes_ending_at(const Op& op, u32 operand) const {
    return ending_planes[op.operands - operands.data() + operand];
  }
  u32 planes_of(const Op& op, u32 operand) const { return planes_for(type_of(op, operand)); }
};

// A branch keeps its target in the low half of its immediate, and a loop its index in the high.
constexpr u32 target_of(const Op& op) { return static_cast<u32>(op.immediate); }
constexpr u32 loop_of(const Op& op) { return static_cast<u32>(op.immediate >> 32); }

// Whether some path of one function leads from the operation `from` to `to`.
bool leads_to(const Program& program, u32 from, u32 to);

}  // namespace gridlock::isa
