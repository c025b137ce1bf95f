// The lives of allocations and of their records.
#include "device/quarantine.h"

#include <gtest/gtest.h>

namespace gridlock::device {
namespace {

using memory::Allocation;

constexpr std::size_t kGeneration = Quarantine::kGenerationRecords;

class Records : public testing::Test {
 protected:
  Allocation& allocate_and_free() {
    quarantine.age();
    Allocation& allocation = memory.allocate(4, Allocation::Kind::kDevice);
    memory.release(allocation);
    return allocation;
  }

  void churn(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) allocate_and_free();
  }

  memory::AddressSpace memory;
  WorkQueue queue;
  Quarantine quarantine{memory, queue};
};

TEST_F(Records, AreBoundedAndTheLatestFreesAreStillKnown) {
  const Address oldest = allocate_and_free().address;
  churn(3 * kGeneration);
  const Allocation& recent = allocate_and_free();
  const Address address = recent.address;
  churn(2 * kGeneration);
  EXPECT_EQ(memory.allocation_count(), 3 * kGeneration);
  EXPECT_EQ(memory.nearest(oldest), nullptr);
  EXPECT_EQ(memory.nearest(address), &recent);
}

TEST_F(Records, StayWhileWorkInFlightMayPointAtThem) {
  const Event work = queue.push({1}, {}, {});
  const Allocation& used = allocate_and_free();
  const Address address = used.address;
  queue.mark_ended(*work);
  churn(4 * kGeneration);
  EXPECT_EQ(memory.nearest(address), &used);

  queue.learn(work->clock);
  churn(kGeneration + 2);
  EXPECT_EQ(memory.nearest(address), nullptr);
}

TEST(Mapping, MovesAnAllocationWithItsBytes) {
  memory::AddressSpace memory;
  Allocation& allocation = memory.create(16, Allocation::Kind::kDevice, 1);
  allocation.data[3] = std::byte{7};
  const Address here = memory.heap_base(), there = here + 4096;
  EXPECT_EQ(memory.find(here), nullptr);
  memory.map(allocation, here);
  EXPECT_EQ(memory.find(here + 15), &allocation);
  memory.unmap(allocation);
  memory.map(allocation, there);
  EXPECT_EQ(memory.find(here), nullptr);
  ASSERT_EQ(memory.find(there), &allocation);
  EXPECT_EQ(allocation.data[3], std::byte{7});
  EXPECT_EQ(memory.bytes_in_use(1), 16);
}

}  // namespace
}  // namespace gridlock::device
