// Limits on PTX, set well above what compilers emit. Past one, the refusal names it.
#pragma once

#include <cstdint>

namespace gridlock::ptx {

constexpr std::uint64_t kMaxTextBytes = std::uint64_t{512} << 20;         // of a module
constexpr std::uint64_t kMaxInitialiserBytes = std::uint64_t{256} << 20;  // of a module, in all
constexpr std::uint64_t kMaxVariableBytes = std::uint64_t{64} << 30;
constexpr std::uint32_t kMaxNesting = 200;         // of scopes, operands, expressions and arrays
constexpr std::uint32_t kMaxRegisters = 1U << 20;  // that one function uses

}  // namespace gridlock::ptx
