// The values that cases run on. Changing them means recording again.
#include <algorithm>
#include <map>
#include <random>

#include "conformance/case.h"

namespace gridlock::conformance {
namespace {

using ptx::Type;
using u64 = std::uint64_t;
using Random = std::mt19937_64;

struct Domain {
  Type type;
  unsigned bits;               // of an element; a packed type has several
  unsigned fraction_bits = 0;  // of a float
  u64 below = 0;               // for a small integer
  int top_exponent = -1;       // for a float of moderate size: it is below 2^top_exponent
};

Domain domain_named(std::string_view name) {
  static const std::map<std::string_view, Domain> kDomains = {
      {"pred", {Type::kPred, 1, 0, 2}},
      {"f16", {Type::kF16, 16, 10}},
      {"f16x2", {Type::kF16x2, 16, 10}},
      {"bf16", {Type::kBf16, 16, 7}},
      {"bf16x2", {Type::kBf16x2, 16, 7}},
      {"f32", {Type::kF32, 32, 23}},
      {"f64", {Type::kF64, 64, 52}},
      {"u16x2", {Type::kU16x2, 16}},
      {"s16x2", {Type::kS16x2, 16}},
      {"e4m3x2", {Type::kE4m3x2, 8}},
      {"e5m2x2", {Type::kE5m2x2, 8}},
      {"bytes", {Type::kB32, 8}},
      {"lane", {Type::kU32, 32, 0, 32}},
      {"count", {Type::kU32, 32, 0, 72}},
      {"angle", {Type::kF32, 32, 23, 0, 2}},
      {"small_e4m3", {Type::kB32, 8, 3, 0, 1}},
      {"small_e5m2", {Type::kB32, 8, 2, 0, 1}},
      {"small_f16", {Type::kF16x2, 16, 10, 0, 1}},
      {"small_bf16", {Type::kBf16x2, 16, 7, 0, 1}},
      {"small_f32", {Type::kF32, 32, 23, 0, 1}},
      {"small_f64", {Type::kF64, 64, 52, 0, 1}},
  };
  if (const auto known = kDomains.find(name); known != kDomains.end()) return known->second;
  const Type type = ptx::type_named(name).value_or(Type::kB64);  // "noise" has no edges
  return {type, 8 * ptx::size_of(type)};
}

u64 ones(unsigned count) { return count < 64 ? (u64{1} << count) - 1 : ~u64{0}; }
u64 exponent_bias(const Domain& domain) { return ones(domain.bits - domain.fraction_bits - 2); }

constexpr u64 kEdges = 16;

u64 edge(const Domain& domain, u64 index) {
  const u64 sign = u64{1} << (domain.bits - 1), all = ones(domain.bits);
  if (domain.fraction_bits == 0) {
    const u64 half = u64{1} << domain.bits / 2;
    const u64 edges[kEdges] = {0,        1,    2,        7,    31,       32,      33,      64,
                               half - 1, half, sign - 1, sign, sign + 1, all - 6, all - 1, all};
    return edges[index];
  }
  const u64 normal = u64{1} << domain.fraction_bits, one = exponent_bias(domain) * normal;
  const u64 infinity = sign - normal;
  const u64 edges[kEdges] = {0,
                             sign,
                             1,
                             sign | (normal - 1),
                             normal,
                             one - normal,
                             one - 1,
                             one,
                             sign | one,
                             one + 1,
                             sign | (one + normal + normal / 4),
                             infinity - 1,
                             infinity,
                             sign | infinity,
                             infinity + 1,
                             all};
  return edges[index];
}

// Floats are mostly near 1 and often short, so that sums cancel and roundings meet ties.
u64 random_float(const Domain& domain, Random& random) {
  const u64 bits = random(), bias = exponent_bias(domain), style = random() % 8, spread = random();
  u64 exponent = bias - 4 + spread % 9;
  if (domain.top_exponent >= 0) {
    exponent = bias + domain.top_exponent - 1 - spread % 4;
  } else if (style == 0) {
    return bits;
  } else if (style == 1) {
    exponent = spread % 3;
  } else if (style < 5) {
    const u64 reach = std::min<u64>(bias, style == 2 ? 160 : style == 3 ? 66 : 26);
    exponent = bias - reach + spread % (2 * reach);
  }
  const u64 cut = random() % (2 * domain.fraction_bits);
  const u64 fraction =
      bits & ones(domain.fraction_bits) & ~ones(cut < domain.fraction_bits ? cut : 0);
  return (bits & u64{1} << (domain.bits - 1)) | exponent << domain.fraction_bits | fraction;
}

u64 random_element(const Domain& domain, Random& random) {
  if (domain.fraction_bits != 0) return random_float(domain, random);
  const u64 bits = random() & ones(domain.bits), style = random() % 4,
            shift = random() % domain.bits;
  return style == 0 ? bits >> shift : style == 1 ? ~(bits >> shift) : bits;
}

// The first threads meet each pair of edges in the first two sources.
u64 value_for(std::string_view name, std::size_t source, u64 thread, u64 threads, Random& random) {
  if (name == "noise") return random();
  const Domain domain = domain_named(name);
  if (domain.below != 0) return random() % domain.below;
  const bool at_edge =
      domain.top_exponent < 0 && threads > kEdges * kEdges && thread < kEdges * kEdges;
  u64 value = 0;
  for (unsigned shift = 0; shift < 8 * ptx::size_of(domain.type); shift += domain.bits) {
    const u64 index = shift != 0 || source > 1 ? random() : source == 0 ? thread : thread / kEdges;
    value |= ((at_edge ? edge(domain, index % kEdges) : random_element(domain, random)) &
              ones(domain.bits))
             << shift;
  }
  return value;
}

}  // namespace

ptx::Type type_of(std::string_view domain) { return domain_named(domain).type; }

std::vector<std::uint64_t> operands_for(const Case& test) {
  Random random;
  std::vector<u64> operands;
  for (std::size_t source = 0; source < test.sources.size(); ++source) {
    for (u64 thread = 0; thread < test.threads; ++thread) {
      // With one source, the edges need not be repeated.
      const u64 place = test.sources.size() == 1 && thread >= kEdges ? test.threads : thread;
      operands.push_back(value_for(test.sources[source], source, place, test.threads, random));
    }
  }
  return operands;
}

}  // namespace gridlock::conformance
