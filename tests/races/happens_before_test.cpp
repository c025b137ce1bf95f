// The worked example of docs/internals/happens-before.md, step by step.
#include <gtest/gtest.h>

#include "races/fake_run.h"

namespace gridlock::check {
namespace {

using isa::Order;
using isa::Scope;
using Kind = isa::Site::Kind;

enum SiteId : u32 { kFence, kBlockFence, kStoreFlag, kLoadFlag };

class MessagePassing : public testing::Test {
 protected:
  static constexpr u32 kWriter = 0, kReader = 1;

  // Thread 32 of the first block writes the data, and the block meets.
  MessagePassing() { fake_.barrier(kWriter); }

  void fence(u32 block, SiteId site = kFence) { fake_.order.fence(fake_.actor(block, 0, 1, site)); }
  void store_flag() {
    fake_.order.write_strongly(fake_.access(fake_.actor(kWriter, 0, 1, kStoreFlag), 4), 0);
  }
  void load_flag() {
    fake_.order.read_strongly(fake_.access(fake_.actor(kReader, 0, 1, kLoadFlag), 4), 0);
  }
  bool precedes(const Epoch& epoch, u32 warp) {
    return fake_.order.before(epoch, fake_.view(kReader, warp), 0);
  }

  static constexpr Epoch kData{kWriter, 1, 1, 1};
  FakeRun fake_{{{.kind = Kind::kFence, .order = Order::kAcqRel},
                 {.kind = Kind::kFence, .order = Order::kAcqRel, .scope = Scope::kBlock},
                 {.kind = Kind::kStore, .order = Order::kRelaxed, .size = 4, .element_size = 4},
                 {.kind = Kind::kLoad, .order = Order::kRelaxed, .size = 4, .element_size = 4}}};
};

TEST_F(MessagePassing, OrdersTheDataAfterTheFenceAndForOthersAfterTheBarrier) {
  fence(kWriter);
  EXPECT_EQ(fake_.order.clocks().of(fake_.blocks[kWriter]).warps[0].fence_release(kGpuLevel, 0),
            (ReleaseClock{.lanes_before = 3, .warp_before = 0, .block_before = 2}));
  store_flag();
  load_flag();
  EXPECT_FALSE(precedes(kData, 0));
  fence(kReader);
  EXPECT_TRUE(precedes(kData, 0));
  EXPECT_FALSE(precedes(kData, 1));
  fake_.barrier(kReader);
  EXPECT_TRUE(precedes(kData, 1));
  EXPECT_EQ(fake_.clock(kReader), 3U);
}

TEST_F(MessagePassing, LeavesOutWhatOtherThreadsDidAfterTheBarrier) {
  fence(kWriter);
  store_flag();
  load_flag();
  fence(kReader);
  EXPECT_TRUE(precedes({kWriter, 0, 1, 2}, 0));
  EXPECT_FALSE(precedes({kWriter, 1, 1, 2}, 0));
  EXPECT_FALSE(precedes({kWriter, 0, 1, 3}, 0));
}

TEST_F(MessagePassing, OrdersNothingWithoutTheWritersFence) {
  store_flag();
  load_flag();
  fence(kReader);
  EXPECT_FALSE(precedes(kData, 0));
}

TEST_F(MessagePassing, OrdersNothingWithoutTheReadersFence) {
  fence(kWriter);
  store_flag();
  load_flag();
  fake_.barrier(kReader);
  EXPECT_FALSE(precedes(kData, 0));
}

TEST_F(MessagePassing, OrdersNothingIfTheWritersFenceIsForItsBlock) {
  fence(kWriter, kBlockFence);
  store_flag();
  load_flag();
  fence(kReader);
  EXPECT_FALSE(precedes(kData, 0));
}

TEST_F(MessagePassing, OrdersNothingIfTheReadersFenceIsForItsBlock) {
  fence(kWriter);
  store_flag();
  load_flag();
  fence(kReader, kBlockFence);
  EXPECT_FALSE(precedes(kData, 0));
}

}  // namespace
}  // namespace gridlock::check
