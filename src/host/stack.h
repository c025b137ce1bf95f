// Lines of host code: captured in microseconds, and looked up only for a finding.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "memory/allocation.h"
#include "report/finding.h"

namespace gridlock::host {

class Stack {
 public:
  static Stack capture();
  // In a signal handler: the stack of the interrupted instruction.
  static Stack capture_from(std::uintptr_t instruction);

  // The return addresses outside gridlock's own libraries, innermost first.
  std::span<const std::uintptr_t> callers() const;
  // The innermost line that the user wrote. With no debug information, `file` is empty.
  Location resolve() const;

 private:
  std::array<std::uintptr_t, 32> addresses_{};
  std::uint32_t size_ = 0;
};

// The line of the program that called into gridlock.
memory::HostLine capture_line();

}  // namespace gridlock::host
