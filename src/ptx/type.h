#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gridlock::ptx {

// clang-format off
enum class Type : std::uint8_t {
  kPred,
  kB8, kB16, kB32, kB64, kB128,
  kU8, kU16, kU32, kU64,
  kS8, kS16, kS32, kS64,
  kF16, kF16x2, kBf16, kBf16x2, kTf32, kF32, kF64,
  kU16x2, kS16x2, kE4m3x2, kE5m2x2,
};
// clang-format on

enum class Space : std::uint8_t { kGeneric, kGlobal, kConst, kShared, kLocal, kParam };

std::optional<Type> type_named(std::string_view name);  // "u32", with no dot
std::string_view name_of(Type type);
unsigned size_of(Type type);  // in bytes; 1 for a predicate
bool is_signed(Type type);    // s8 to s64
bool is_float(Type type);

}  // namespace gridlock::ptx
