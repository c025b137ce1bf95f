#pragma once

#include "base/integers.h"

namespace gridlock::isa {

// What analysis finds out about a site from the code around it.
struct SiteFacts {
  bool result_used = false;
  bool polled = false;             // a loop's exit depends on the value read
  bool read_modify_write = false;  // one half of a plain read, change and write of one address
  bool check_then_act = false;     // likewise, but the value read only decides whether to write
  bool seeds_cas = false;          // a plain load that only gives a cas its first value to compare
  bool tail_merged = false;        // a last store, of a value that depends on the path taken
  // These two are for a barrier, and for a tail-merged store. See early_returns.h.
  bool function_may_return_early = false;
  bool may_precede_return = false;
  bool is_in_branch = false;  // a barrier that a thread can miss only by going round it
  bool only_decides = false;  // the value read reaches no memory and no address, but only branches
  bool is_fenced = false;     // a load with a fence on each side, and no other access between
  u8 unused_elements = 0;     // a bit for each of a vector load's that nothing reads
  // The local array that its address comes from, in its function's frame. The size is 0 if unknown.
  u32 array_offset = 0;
  u32 array_bytes = 0;
};

}  // namespace gridlock::isa
