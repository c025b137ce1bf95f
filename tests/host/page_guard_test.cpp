#include "host/page_guard.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <string>

namespace gridlock::host {
namespace {

class Pages : public testing::Test {
 protected:
  static constexpr unsigned kPages = 4;

  Pages() { EXPECT_EQ(pipe(pipe_.data()), 0); }
  ~Pages() override {
    munmap(memory_, kPages * PageGuard::page_size());
    for (const int end : pipe_) close(end);
  }

  memory::Address page(unsigned index) const {
    return reinterpret_cast<memory::Address>(memory_) + index * PageGuard::page_size();
  }

  // For each page: '-', 'r' or 'w'. A system call fails where an access would fault.
  std::string rights() const {
    std::string all;
    for (unsigned i = 0; i < kPages; ++i) {
      char* const byte = reinterpret_cast<char*>(page(i));
      all += write(pipe_[1], byte, 1) != 1 ? '-' : read(pipe_[0], byte, 1) != 1 ? 'r' : 'w';
    }
    return all;
  }

  PageGuard guard;

 private:
  void* memory_ = mmap(nullptr, kPages* PageGuard::page_size(), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::array<int, 2> pipe_{};
};

TEST_F(Pages, TheStricterRuleHolds) {
  guard.forbid_access(page(1), page(2));
  guard.forbid_writes(page(0), page(3));
  EXPECT_EQ(rights(), "r-rw");
  guard.allow_all();
  EXPECT_EQ(rights(), "wwww");
}

TEST_F(Pages, NoneOpensWhileTheRulesAreReplaced) {
  guard.forbid_access(page(0), page(3));
  guard.replace([&] {
    guard.forbid_writes(page(1), page(4));
    EXPECT_EQ(rights(), "---w");
    EXPECT_TRUE(guard.guards(page(0), page(1)));
    guard.forbid_access(page(1), page(2));
  });
  EXPECT_EQ(rights(), "w-rr");
  EXPECT_FALSE(guard.guards(page(0), page(1)));
}

}  // namespace
}  // namespace gridlock::host
