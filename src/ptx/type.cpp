#include "ptx/type.h"

#include <iterator>

namespace gridlock::ptx {
namespace {

struct TypeFacts {
  std::string_view name;
  unsigned size;
};

// In the order of Type.
// clang-format off
constexpr TypeFacts kTypes[] = {
    {"pred", 1},
    {"b8", 1}, {"b16", 2}, {"b32", 4}, {"b64", 8}, {"b128", 16},
    {"u8", 1}, {"u16", 2}, {"u32", 4}, {"u64", 8},
    {"s8", 1}, {"s16", 2}, {"s32", 4}, {"s64", 8},
    {"f16", 2}, {"f16x2", 4}, {"bf16", 2}, {"bf16x2", 4}, {"tf32", 4}, {"f32", 4}, {"f64", 8},
    {"u16x2", 4}, {"s16x2", 4}, {"e4m3x2", 2}, {"e5m2x2", 2},
};
// clang-format on
static_assert(std::size(kTypes) == static_cast<std::size_t>(Type::kE5m2x2) + 1);

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  for (std::size_t i = 0; i < std::size(kTypes); ++i) {
    if (kTypes[i].name == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

std::string_view name_of(Type type) { return kTypes[static_cast<std::size_t>(type)].name; }
unsigned size_of(Type type) { return kTypes[static_cast<std::size_t>(type)].size; }
bool is_signed(Type type) { return type >= Type::kS8 && type <= Type::kS64; }
bool is_float(Type type) {
  return (type >= Type::kF16 && type <= Type::kF64) || type >= Type::kE4m3x2;
}

}  // namespace gridlock::ptx
