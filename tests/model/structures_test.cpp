// The checker's data structures, against naive ones on seeded random input.
#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "base/paged_map.h"
#include "check/races/order/clock_graph.h"
#include "memory/heap.h"
#include "memory/undo_log.h"

namespace gridlock::model {
namespace {

using memory::Allocation;

class Structures : public testing::Test {
 protected:
  u32 below(u64 limit) { return engine_() % limit; }

  // An offset and a length within `size` bytes. Most are short.
  std::pair<u32, u32> range_in(u32 size) {
    const u32 length = 1 + below(below(4) == 0 ? size : std::min(size, 70U));
    return {below(size - length + 1), length};
  }

  memory::AddressSpace memory_;

 private:
  std::mt19937 engine_{1};
};

std::vector<bool> bits_of(const memory::DefinedBytes& defined, u32 size) {
  std::vector<bool> bits(size);
  for (u32 i = 0; i < size; ++i) bits[i] = defined.all(i, 1);
  return bits;
}

TEST_F(Structures, DefinedBytesActAsAVectorOfBits) {
  for (const u32 size : {1, 63, 64, 65, 128, 300}) {
    memory::DefinedBytes defined(size);
    std::vector<bool> naive(size);
    for (int step = 0; step < 500; ++step) {
      const auto [offset, length] = below(20) == 0 ? std::pair(0U, size) : range_in(size);
      const u32 operation = below(5), from = below(size - length + 1);
      if (operation == 0) defined.undefine(offset, length);
      if (operation == 1) defined.define_unshared(offset, length);
      if (operation == 2 || operation == 3) defined.define(offset, length);
      if (operation == 4) defined.copy(offset, defined, from, length);
      const std::vector<bool> old = naive;
      for (u32 i = 0; i < length; ++i)
        naive[offset + i] = operation == 4 ? old[from + i] : operation != 0;

      if (below(2) == 0) {
        defined.settle();
        ASSERT_EQ(defined.complete(), std::count(naive.begin(), naive.end(), false) == 0);
      }
      ASSERT_EQ(bits_of(defined, size), naive);
      const auto [start, count] = range_in(size);
      const u32 set = std::count(naive.begin() + start, naive.begin() + start + count, true);
      ASSERT_EQ(defined.all(start, count), set == count);
      ASSERT_EQ(defined.any(start, count), set != 0);
    }
  }
}

TEST_F(Structures, UndoRestoresTheBytesAndDefinednessOfTheLastCommit) {
  constexpr u32 kPage = memory::UndoLog::kPageBytes, kSize = 2 * kPage + 77;
  memory::UndoLog log;
  for (int round = 0; round < 60; ++round) {
    Allocation& allocation = memory_.allocate(kSize, Allocation::Kind::kDevice);
    // Only the pages that are all defined are saved by line.
    if (round % 3 != 0) allocation.defined.define(0, kSize);
    if (round % 3 == 2) std::memset(allocation.data, 0xEE, kSize);
    const auto state = [&] {
      return std::pair(std::vector(allocation.data, allocation.data + kSize),
                       bits_of(allocation.defined, kSize));
    };
    const auto write = [&](u32 offset, u32 length) {
      for (u32 at = 0; at < length; at += kPage)
        log.save(allocation, offset + at, std::min(length - at, kPage));
      // A page with nothing defined comes back as zeros.
      const bool is_undefined = below(16) == 0;
      std::memset(allocation.data + offset, is_undefined ? 0 : 1 + static_cast<int>(below(200)),
                  length);
      is_undefined ? allocation.defined.undefine(offset, length)
                   : allocation.defined.define(offset, length);
    };
    auto committed = state();
    for (int step = 0; step < 12; ++step) {
      for (u32 left = below(16); left > 0; --left)
        write(kSize - 4 - below(below(4) == 0 ? 200 : kSize - 3), 4);
      const auto [offset, length] = below(8) == 0 ? std::pair(0U, kSize) : range_in(kSize);
      if (below(2) == 0) write(offset, length);
      if (const u32 next = below(4); next == 0) {
        log.commit();
        committed = state();
      } else if (next != 1) {
        log.undo();
        ASSERT_TRUE(state() == committed) << "round " << round << ", step " << step;
      }
    }
    log.commit();
  }
}

TEST_F(Structures, UndoRestoresWhatSeveralThreadsWroteToOnePage) {
  constexpr u32 kThreads = 3, kWords = 64 << 10;
  Allocation& allocation = memory_.allocate(4 * kWords, Allocation::Kind::kDevice);
  const std::span words(reinterpret_cast<u32*>(allocation.data), kWords);
  std::iota(words.begin() + kWords / 2, words.end(), 1);
  allocation.defined.define(0, allocation.size);
  const std::vector before(words.begin(), words.end());
  memory::UndoLog log;
  for (const u32 step : {701, 211, 13}) {
    std::vector<std::jthread> threads;
    for (u32 thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        for (u32 word = thread; word < kWords; word += step) {
          log.save(allocation, 4 * word, 4);
          words[word] = ~0U;
        }
      });
    }
    threads.clear();
    log.undo();
    ASSERT_TRUE(std::ranges::equal(words, before)) << "every " << step << " words";
    log.commit();
  }
}

TEST_F(Structures, FlatMapActsAsAMapInOrderOfInsertion) {
  FlatMap<u32> map;
  for (const u32 steps : {10, 300, 20000, 5, 1000}) {
    std::map<u64, u32> naive;
    std::vector<u64> order;
    for (u32 step = 0; step < steps; ++step) {
      const u32 shift = 16 * below(4);
      const u64 key = u64{below(steps)} << shift;
      const u32* const found = map.find(key);
      ASSERT_EQ(found != nullptr, naive.contains(key));
      if (found == nullptr) order.push_back(key);
      ASSERT_EQ(map[key] += step, naive[key] += step);
    }
    std::vector<u64> keys;
    for (const auto& entry : map) keys.push_back(entry.key);
    EXPECT_EQ(keys, order);
    map.clear();
    EXPECT_TRUE(map.empty());
  }
}

TEST_F(Structures, AnAddressSpaceFindsExactlyTheLiveBytes) {
  std::vector<Allocation*> all;
  for (int step = 0; step < 300; ++step) {
    all.push_back(&memory_.allocate(1 + below(below(8) == 0 ? 1 << 22 : 100), {}));
    if (Allocation* const victim = all[below(all.size())]; !victim->freed && below(2) == 0)
      memory_.release(*victim);
  }
  u64 in_use = 0;
  for (Allocation* const allocation : all) {
    const u64 begin = allocation->address, end = begin + allocation->size;
    Allocation* const live = allocation->freed ? nullptr : allocation;
    in_use += allocation->freed ? 0 : allocation->size;
    EXPECT_TRUE(memory_.is_device_address(begin));
    for (const u64 inside : {begin, end - 1}) EXPECT_EQ(memory_.find(inside), live);
    for (const u64 outside : {begin - 1, end, end + allocation->size - 1}) {
      EXPECT_EQ(memory_.find(outside), nullptr);
    }
    for (const u64 near : {begin - 1, begin, end}) EXPECT_EQ(memory_.nearest(near), allocation);
  }
  EXPECT_EQ(memory_.bytes_in_use(), in_use);
  EXPECT_EQ(memory_.nearest(0), nullptr);
  EXPECT_THROW(memory_.allocate(u64{1} << 60, {}), std::bad_alloc);
}

TEST_F(Structures, TheHeapKeepsItsLimitAndUndoesItsCalls) {
  constexpr u64 kLimit = 3000;
  memory::Heap heap(memory_);
  heap.set_limit(kLimit);
  std::vector<Allocation*> live, committed;
  for (int step = 0; step < 2000; ++step) {
    u64 in_use = 0;
    for (const Allocation* allocation : live) {
      ASSERT_EQ(memory_.find(allocation->address), allocation);
      ASSERT_EQ(memory_.find(allocation->address + allocation->size), nullptr);
      in_use += allocation->size;
    }
    const u32 operation = below(10), size = 1 + below(600);
    if (operation == 0) {
      heap.commit();
      committed = live;
      ASSERT_EQ(memory_.bytes_in_use(), in_use);
    } else if (operation == 1) {
      heap.undo();
      live = committed;
    } else if (operation < 5 && !live.empty()) {
      Allocation* const victim = live[below(live.size())];
      heap.free(*victim);
      std::erase(live, victim);
      ASSERT_EQ(memory_.find(victim->address), nullptr);
    } else {
      Allocation* const allocation = heap.allocate(size);
      ASSERT_EQ(allocation != nullptr, in_use + size <= kLimit);
      if (allocation != nullptr) live.push_back(allocation);
    }
  }
}

TEST(PagedMap, HoldsWhatAMapDoes) {
  std::mt19937_64 random(1);
  PagedMap<u64> paged;
  for (int round = 0; round < 3; ++round, paged.clear()) {
    std::map<u64, u64> plain;
    ASSERT_TRUE(paged.empty());
    for (int step = 0; step < 3000; ++step) {
      const u64 key = (random() % 3 << 62) + random() % 1000;
      ASSERT_EQ(paged.contains(key), plain.contains(key));
      ASSERT_EQ(paged[key] += step, plain[key] += step);
    }
  }
}

// Threads release to locations and acquire from them, and each keeps a plain set of entries too.
TEST_F(Structures, AVectorClockCoversWhatASetOfEntriesDoes) {
  constexpr u32 kBlocks = 4, kThreads = 12, kLocations = 3;
  struct Holder {
    check::VectorClock clock = 0;
    std::set<u32> entries;
  };
  check::ClockGraph graph;
  for (int round = 0; round < 100; ++round) {
    graph.clear();
    std::vector<check::ClockEntry> entries;
    std::array<Holder, kThreads> threads;
    std::array<Holder, kLocations> locations;
    std::array<u32, kBlocks> clocks{1, 1, 1, 1};
    for (int step = 0; step < 80; ++step) {
      const u32 id = below(kThreads), block = id % kBlocks, operation = below(8);
      Holder &thread = threads[id], &location = locations[below(kLocations)];
      if (operation < 3) {
        if (operation == 0) location = {};  // a store starts a new release sequence
        const u32 now = ++clocks[block];
        entries.push_back(
            {block, id / kBlocks % 2, 1U << id / kBlocks, now, below(now), below(now)});
        location.clock = graph.release(location.clock, entries.back(), thread.clock, now);
        location.entries.insert(thread.entries.begin(), thread.entries.end());
        location.entries.insert(entries.size() - 1);
      } else {
        const Holder source = operation < 7 ? location : threads[below(kThreads)];
        thread.clock = graph.join(thread.clock, source.clock);
        thread.entries.insert(source.entries.begin(), source.entries.end());
      }
      for (int question = 0; question < 8; ++question) {
        const u32 asked = below(kBlocks);
        const check::Epoch epoch{asked, below(2), 1 + below(7), 1 + below(clocks[asked])};
        const bool covered = std::ranges::any_of(thread.entries, [&](u32 entry) {
          return entries[entry].block == asked && entries[entry].covers(epoch);
        });
        ASSERT_EQ(graph.covers(thread.clock, epoch), covered) << round << ", step " << step;
      }
    }
  }
}

// Threads fence around a few counters and many locks, so that searches grow long and make
// landmarks.
TEST_F(Structures, ALongHistoryCoversWhatPlainVectorClocksDo) {
  constexpr u32 kThreads = 96, kCounters = 6, kLocks = 300;
  struct Holder {
    check::VectorClock clock = 0;
    std::array<u32, kThreads> before{};

    void add(const Holder& other) {
      for (u32 id = 0; id < kThreads; ++id) before[id] = std::max(before[id], other.before[id]);
    }
  };
  check::ClockGraph graph;
  std::vector<Holder> threads(kThreads), locations(kCounters + kLocks);
  std::array<u32, kThreads / 2> clocks{};
  const auto lanes_of = [](u32 id) { return id % 2 == 0 ? isa::kAllLanes : 1U << id % 32; };
  for (int step = 0; step < 6000; ++step) {
    const u32 id = below(kThreads);
    Holder& thread = threads[id];
    Holder& location = locations[below(2) == 0 ? below(kCounters) : kCounters + below(kLocks)];
    thread.clock = graph.join(thread.clock, location.clock);
    thread.add(location);
    // A few threads never release to the others, so that searches for them fail.
    Holder hidden;
    Holder& target = id < 8 ? hidden : location;
    const u32 now = clocks[id / 2] += 2;
    target.clock =
        graph.release(target.clock, {id / 2, id % 2, lanes_of(id), now}, thread.clock, now);
    target.add(thread);
    target.before[id] = now;
    for (const u32 asked : {below(8), below(kThreads)}) {
      const u32 bound = thread.before[asked];
      for (const u32 clock : {bound / 2, bound}) {
        ASSERT_EQ(graph.covers(thread.clock, {asked / 2, asked % 2, lanes_of(asked), clock}),
                  clock < bound)
            << "step " << step;
      }
    }
  }
}

}  // namespace
}  // namespace gridlock::model
