// Random programs of streams, events, graphs and host threads, and a slow reference for them: every
// command keeps the set of all commands that the program orders before it.
#pragma once

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

namespace gridlock::test {

// Of one cell of device memory. Accesses are numbered from 1, and write their number.
struct CellAccess {
  unsigned number = 0;
  unsigned cell = 0;
  bool writes = false;
  bool by_kernel = false;
  std::vector<unsigned> after{};  // in a graph: the indexes of the nodes that it depends on
};

struct StreamStep {
  enum class Kind : std::uint8_t {
    kAccess,
    kGraph,
    kRecord,
    kWaitForEvent,
    kSynchronizeStream,
    kSynchronizeEvent,
    kSynchronizeContext,
    kPollStream,
    kSignal,  // to another thread
    kAwait,
  };

  Kind kind;
  unsigned thread = 0;
  unsigned stream = 0;
  unsigned object = 0;  // an event or a signal; each is set once
  std::vector<CellAccess> accesses{};
};

struct StreamProgram {
  static constexpr unsigned kCells = 3;
  // Thread t uses streams 3t to 3t + 2. With one thread, 0 is the legacy stream and 1 blocks with
  // it.
  static constexpr unsigned kStreamsOfThread = 3;

  unsigned threads = 1;
  unsigned objects = 0;
  std::vector<StreamStep> steps{};
  std::set<std::pair<unsigned, unsigned>> races{};  // the lower number first
};

// At most one access races with earlier ones, so that no race can stand in for another.
StreamProgram random_stream_program(std::uint64_t seed, unsigned threads);

}  // namespace gridlock::test
