#include "check/streams/host_history.h"

#include <gtest/gtest.h>

namespace gridlock::check {
namespace {

constexpr memory::Address kFlag = 64, kNeighbour = 68;

class History : public testing::Test {
 protected:
  void read(memory::Address address, std::uint64_t size = 4) {
    history.tick(false);
    history.add_read({address, address + size});
  }
  void write(memory::Address address) {
    history.tick(true);
    history.add_write({address, address + 4});
  }

  HostHistory history;
};

TEST_F(History, GivesTheNearestAccessesToOneFlag) {
  read(kFlag);
  read(kFlag);
  read(kNeighbour);
  write(kNeighbour);
  write(kFlag);
  read(kFlag);
  EXPECT_EQ(history.last_read_before(kFlag, 5), 2);
  EXPECT_EQ(history.last_read_before(kFlag, 7), 6);
  EXPECT_EQ(history.first_write_after(kFlag, 3), 5);
  EXPECT_EQ(history.clock().last_write, 5);
}

TEST_F(History, AWideReadCoversBothItsWords) {
  read(kFlag, 8);
  write(kFlag);
  EXPECT_EQ(history.last_read_before(kNeighbour, 3), 1);
}

}  // namespace
}  // namespace gridlock::check
