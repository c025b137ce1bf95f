// The device's bookkeeping, each part against a naive twin on random input.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <map>
#include <random>
#include <set>
#include <vector>

#include "check/streams/footprint_index.h"
#include "check/streams/overlap.h"
#include "device/context_order.h"
#include "device/host_arena.h"
#include "device/work_queue.h"

namespace gridlock::device {
namespace {

using Bytes = std::bitset<64>;

template <std::size_t kSize>
std::vector<memory::Range> ranges_of(const std::bitset<kSize>& bytes) {
  std::vector<memory::Range> ranges;
  for (std::uint64_t at = 0; at < bytes.size(); ++at) {
    if (!bytes[at]) continue;
    if (ranges.empty() || ranges.back().end != at) ranges.push_back({at, at});
    ++ranges.back().end;
  }
  return ranges;
}

TEST(FirstOverlap, IsTheFirstRunOfSharedBytes) {
  std::mt19937_64 random(1);
  const auto sparse = [&] {
    Bytes bytes = random();
    for (int thinning = 0; thinning < 2; ++thinning) bytes &= random();
    return bytes;
  };
  for (int round = 0; round < 2000; ++round) {
    const Bytes a = sparse(), b = sparse();
    const std::vector<memory::Range> shared = ranges_of(a & b);
    const memory::Range expected = shared.empty() ? memory::Range{} : shared.front();
    const auto found = check::first_overlap(ranges_of(a), ranges_of(b)).value_or(memory::Range{});
    ASSERT_EQ(std::pair(found.begin, found.end), std::pair(expected.begin, expected.end));
  }
}

using Matrix = std::bitset<4096>;

// Mostly a tile of some pitch, which may wrap around the rows; else one range. And a byte beside
// it.
Matrix random_tile(std::mt19937_64& random) {
  constexpr std::array<u64, 6> kPitches{16, 24, 64, 64, 100, 128};
  const u64 pitch = kPitches[random() % kPitches.size()], first = random() % Matrix().size();
  const bool is_tile = random() % 4 != 0;
  const u64 rows = is_tile ? 1 + random() % 20 : 1, width = 1 + random() % (is_tile ? 6 : 400);
  Matrix bytes;
  for (u64 row = 0; row < rows; ++row)
    bytes |= ~Matrix() >> (bytes.size() - width) << (first + row * pitch);
  return bytes.set(random() % bytes.size());
}

TEST(FootprintIndex, FindsThoseThatShareAWrittenByte) {
  struct Use {
    const memory::Allocation* allocation;
    bool writes;
    bool strong;
    u32 device;
    Matrix bytes;
  };
  std::mt19937_64 random(1);
  const std::array<memory::Allocation, 4> allocations;
  check::FootprintIndex index;
  std::vector<Use> uses;
  for (int round = 0; round < 1500; ++round) {
    const Matrix bytes = random_tile(random);
    const Use use{&allocations[random() % allocations.size()], random() % 2 == 0, random() % 3 == 0,
                  static_cast<u32>(random() % 2), bytes};
    const bool observes = use.strong && random() % 2 == 0;
    std::vector<u64> expected;
    for (u64 i = 0; i < uses.size(); ++i) {
      const Use& old = uses[i];
      const bool are_atomic = old.strong && use.strong && old.device == use.device;
      const bool matters = are_atomic ? old.writes && observes : old.writes || use.writes;
      if (old.allocation == use.allocation && matters && (old.bytes & bytes).any())
        expected.push_back(i);
    }
    const memory::Footprint footprint{{.allocation = use.allocation,
                                       .writes = use.writes,
                                       .strong = use.strong,
                                       .ranges = ranges_of(bytes),
                                       .observes = observes}};
    ASSERT_EQ(index.rivals_of(footprint, use.device, false), expected);
    index.add(uses.size(), footprint[0], use.device);
    if (round % 5 == 0) index.remove(uses.size(), footprint[0], use.device);
    uses.push_back(use);
    if (round % 5 == 0) uses.back().bytes.reset();
  }
}

TEST(FootprintIndex, KeepsAColumnAsOneEntry) {
  const memory::Allocation matrix;
  memory::Footprint column{{.allocation = &matrix, .writes = true}};
  for (u64 row = 0; row < 4096; ++row)
    column[0].ranges.push_back({row * 1200 + 8, row * 1200 + 12});
  check::FootprintIndex index;
  index.add(0, column[0], 0);
  EXPECT_EQ(index.entries(), 1);
  index.remove(0, column[0], 0);
  EXPECT_EQ(index.entries(), 0);
}

TEST(FootprintIndex, KeepsANarrowAtomicWhenASystemWideOneOnItsWordIsRemoved) {
  memory::Allocation counter;
  const memory::Footprint narrow{
      {.allocation = &counter, .writes = true, .strong = true, .ranges = {{0, 4}}}};
  memory::Footprint wide = narrow;
  wide[0].system_wide = true;
  check::FootprintIndex index;
  index.add(7, narrow[0], 0);
  index.add(7, wide[0], 0);
  index.remove(7, wide[0], 0);
  EXPECT_EQ(index.rivals_of(wide, 1, false), std::vector<u64>{7});
}

TEST(WorkQueue, OrdersAsTheFullSetsOfAncestorsDo) {
  using Kind = Stream::Kind;
  const std::vector<Stream> streams{{0, Kind::kLegacy, 1},
                                    {1, Kind::kBlocking, 1},
                                    {2, Kind::kBlocking, 1},
                                    {3, Kind::kIndependent},
                                    {4, Kind::kIndependent}};
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    WorkQueue queue;
    ContextOrder order(queue);
    ASSERT_EQ(order.create_context(), 1);
    std::vector<Event> work;
    std::vector<std::set<std::size_t>> ancestors;  // with the work itself
    std::set<std::size_t> known;
    for (std::size_t next = 0; next < 40; ++next) {
      const Stream& stream = streams[random() % streams.size()];
      std::set<std::size_t> before = known;
      for (std::size_t i = 0; i < next; ++i) {
        const Stream& other = streams[work[i]->stream];
        const bool implicit =
            std::set{stream.kind, other.kind} == std::set{Kind::kLegacy, Kind::kBlocking};
        if (implicit || other.id == stream.id) before.merge(std::set(ancestors[i]));
      }
      Clock after;
      if (next > 0 && random() % 4 == 0) {
        const std::size_t awaited = random() % next;
        after = work[awaited]->clock;
        before.merge(std::set(ancestors[awaited]));
      }
      work.push_back(order.push(stream, {}, after));
      for (std::size_t i = 0; i < next; ++i) {
        ASSERT_EQ(work[i]->precedes(*work[next]), before.contains(i));
      }
      before.insert(next);
      ancestors.push_back(before);

      if (random() % 6 != 0) continue;
      const std::size_t awaited = random() % work.size();
      while (!queue.has_ended(work[awaited]->clock)) queue.mark_ended(*queue.ready_work().at(0));
      queue.learn(work[awaited]->clock);
      known.merge(std::set(ancestors[awaited]));
    }
  }
}

TEST(WorkQueue, KnowsWhatIsPendingBesideWorkInWhateverOrderItEnds) {
  std::mt19937 random(1);
  WorkQueue queue;
  std::vector<Event> pending;
  for (int round = 0; round < 2000; ++round) {
    if (pending.size() <= random() % 6) {
      const bool waits = !pending.empty() && random() % 3 == 0;
      const Clock after = waits ? pending[random() % pending.size()]->clock : Clock{};
      pending.push_back(
          queue.push({1 + random() % 4, Stream::Kind::kIndependent}, {Fill{}}, after));
    } else {
      const std::vector<Event> ready = queue.ready_work();
      const Event& ended = ready.at(random() % ready.size());
      queue.mark_ended(*ended);
      std::erase(pending, ended);
      if (random() % 2 == 0) queue.learn(ended->clock);
    }
    for (const Event& work : queue.ready_work()) {
      const auto is_beside = [&](const Event& other) { return !work->precedes(*other); };
      ASSERT_EQ(queue.has_pending_work_beside(*work), std::ranges::any_of(pending, is_beside));
    }
  }
}

TEST(HostArena, ShowsOneMemoryInTwoViews) {
  HostArena arena(0);
  const Address address = arena.allocate(100);
  *arena.device_view(address + 99) = std::byte{7};
  EXPECT_EQ(*reinterpret_cast<const char*>(address + 99), 7);
}

TEST(HostArena, ReusesOnlyWhatWasReleased) {
  HostArena arena(0);
  std::mt19937_64 random(1);
  std::map<Address, Address> live;
  for (int round = 0; round < 500; ++round) {
    const std::uint64_t size = 1 + random() % (std::uint64_t{4} << 30);
    const Address address = arena.allocate(size);
    ASSERT_TRUE(std::none_of(live.begin(), live.end(), [&](const auto& block) {
      return block.first < address + size && address < block.second;
    }));
    live[address] = address + size;
    if (live.size() < 8) continue;
    arena.release(live.extract(std::next(live.begin(), random() % live.size())).key());
  }
}

}  // namespace
}  // namespace gridlock::device
