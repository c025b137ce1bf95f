// What a finding is. Findings stay data until a writer turns them into text, JSON or SARIF.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/dim3.h"
#include "base/location.h"

namespace gridlock::report {

enum class Kind : std::uint8_t {
  kDataRace,
  kVolatileRace,
  kBarrierDivergence,
  kWarpMask,
  kHang,
  kOutOfBounds,  // misaligned and freed memory too
  kUninitializedRead,
  kApiError,
};

enum class Cause : std::uint8_t {
  kNone,
  kMissingRelease,
  kMissingAcquire,
  kMissingFences,
  kNarrowScope,
  kMissingBarrier,
  kMissingWarpSync,
  kMissingAsyncWait,
  kReadOnlyLoad,
  kStreamOrder,
  kNoSync,
  kBarrierDeadlock,
  kLockstepSpin,
  kNotResident,
  kNoProgress,
};

enum class Severity : std::uint8_t { kWarning, kError };

// Decides the words of a finding: block or work-group, __syncthreads or barrier.
enum class Language : std::uint8_t { kCuda, kOpenCl };

// One change to a line of source.
struct Edit {
  // kSplit puts the text between the reads and the write of an assignment, or of an `if` with one.
  enum class Action : std::uint8_t { kInsertBefore, kInsertAfter, kReplace, kSplit };
  Action action = Action::kInsertBefore;  // insertions go around the statement at line and column
  std::string file{};
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  std::string text{};      // the statement to insert, or the replacement
  std::string replaced{};  // for kReplace: the text on that line that gives way
};

struct Fix {
  std::string text{};  // "add __threadfence() after line 17"
  std::string file{};
  std::uint32_t line = 0;
  bool verified = false;  // a replay with the change lost the finding and gained none
  std::vector<Edit> edits{};
  std::vector<std::string> example{};  // lines of code that show a call of the library
};

// What one thread did around a finding, in its own order.
struct Timeline {
  struct Step {
    std::string action{};  // "write", "fence", "atomic", "barrier", "read", "wait", ...
    std::string file{};
    std::uint32_t line = 0;
    bool involved = false;  // one of the finding's own locations
    bool missing = false;   // did not happen; the fix adds it
  };
  std::string thread{};  // "block 3, thread 7"
  std::vector<Step> steps{};
};

struct Finding {
  Kind kind = Kind::kDataRace;
  Cause cause = Cause::kNone;
  Severity severity = Severity::kError;
  std::string kernel{};   // demangled, without parameters; empty for the host's own faults
  std::string message{};  // "data race on nodes[5312] in sum_upwards"
  std::uint64_t count = 1;
  std::vector<Location> locations{};
  std::vector<std::string> notes{};  // whole sentences that tell how it came about
  std::optional<Fix> fix{};
  std::optional<std::uint64_t> seed{};  // the seed that reproduces it, if not the run's own
  std::vector<Timeline> timelines{};
  std::string test{};  // the test of pytest in which it came about
  // Of a race: 0 within a warp, 1 within a block, 2 beyond. The fix of a wider one covers both.
  std::uint8_t reach = 0;
  // Only for --gpu all: what the launch showed with a real GPU's timing.
  bool is_unlucky = false;      // not this finding
  bool has_stale_read = false;  // one of its loads read a stale line
};

}  // namespace gridlock::report
