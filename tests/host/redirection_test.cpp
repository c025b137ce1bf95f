#include "host/redirection.h"

#include <gtest/gtest.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csignal>

#if defined(__x86_64__)

namespace gridlock::host {
namespace {

constexpr greg_t kFirstView = 0x1000, kSecondView = 0x9000;

class Redirect : public testing::Test {
 protected:
  // The instruction has faulted on the first view, with that in `base`.
  std::optional<Redirection> after_fault(std::initializer_list<unsigned char> bytes, int base) {
    std::ranges::copy(bytes, code_.begin());
    registers[REG_RIP] = reinterpret_cast<greg_t>(code_.data());
    registers[base] = kFirstView;
    return redirect(kFirstView, kSecondView, &context);
  }

  ucontext_t context{};
  greg_t* registers = context.uc_mcontext.gregs;

 private:
  std::array<unsigned char, 16> code_{};
};

TEST_F(Redirect, MovesTheBaseAndBlocksSignalsUntilUndone) {
  const auto done = after_fault({0x89, 0x07}, REG_RDI);  // mov [rdi], eax
  ASSERT_TRUE(done);
  EXPECT_EQ(registers[REG_RDI], kSecondView);
  EXPECT_EQ(sigismember(&context.uc_sigmask, SIGALRM), 1);
  EXPECT_EQ(sigismember(&context.uc_sigmask, SIGTRAP), 0);
  undo(*done, &context);
  EXPECT_EQ(registers[REG_RDI], kFirstView);
  EXPECT_EQ(sigismember(&context.uc_sigmask, SIGALRM), 0);
}

TEST_F(Redirect, KeepsWhatALoadPutInItsOwnBase) {
  const auto done = after_fault({0x8b, 0x00}, REG_RAX);  // mov eax, [rax]
  ASSERT_TRUE(done);
  registers[REG_RAX] = 7;
  undo(*done, &context);
  EXPECT_EQ(registers[REG_RAX], 7);
}

TEST_F(Redirect, KeepsTheProgressOfAStringInstruction) {
  const auto done = after_fault({0xf3, 0xa4}, REG_RSI);  // rep movsb
  ASSERT_TRUE(done);
  EXPECT_EQ(registers[REG_RDI], 0);
  ++registers[REG_RSI];
  undo(*done, &context);
  EXPECT_EQ(registers[REG_RSI], kFirstView + 1);
}

TEST_F(Redirect, RefusesWhereTheBaseHasAnotherUse) {
  EXPECT_FALSE(after_fault({0x48, 0x89, 0x00}, REG_RAX));        // mov [rax], rax
  EXPECT_FALSE(after_fault({0x8a, 0x00}, REG_RAX));              // mov al, [rax]
  EXPECT_FALSE(after_fault({0x48, 0x0f, 0x44, 0x00}, REG_RAX));  // cmove rax, [rax]
  EXPECT_FALSE(after_fault({0xf0, 0x0f, 0xb1, 0x08}, REG_RAX));  // lock cmpxchg [rax], ecx
  EXPECT_EQ(registers[REG_RAX], kFirstView);
}

}  // namespace
}  // namespace gridlock::host

#endif
