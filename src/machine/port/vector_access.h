// The port's work on all lanes at once, on the widest vectors that the CPU has.
#pragma once

#include "base/vectorized.h"
#include "machine/port/translate.h"

namespace gridlock::machine::port {

// The bytes that addresses may reach.
struct Window {
  u64 start;
  u32 size;
  bool narrow;       // addresses have one plane
  bool interleaved;  // local memory: each word of a lane lies in a plane of its own
};

// What one lane reads at once. Fewer bytes than a word are extended.
enum class Unit : u8 { kU8, kS8, kU16, kS16, kWord, kTwoWords, kFourWords };
constexpr u32 kUnits = static_cast<u32>(Unit::kFourWords) + 1;

// Reads every lane's unit, at its offset from `data`, into one plane for each word.
using Gather = void (*)(const std::byte* data, const Plane& offsets, Plane* const* to);

struct VectorAccess {
  // Gives the access the lanes whose bytes are aligned and in the window, their offsets, and how
  // those follow each other. False if the first lane is not among them.
  bool (*place_lanes)(const Addresses& addresses, const Window& window, Access& access);
  std::array<Gather, kUnits> gather;
  // For an access of one word, or any in local memory.
  void (*scatter_words)(const Plane& from, const Access& access, std::byte* data);
  std::pair<u32, u32> (*extent)(const Plane& offsets);
  // For aligned accesses.
  bool (*all_defined)(const memory::DefinedBytes& defined, u64 base, const Plane& offsets,
                      u32 size);
};

VectorAccess vector_access_for(VectorLevel level);
extern const VectorAccess kVectorAccess;  // for the best level

// Any load, and so those that miss the TLB.
void load_slowly(Registers& registers, const Op& op);

// The planes that the words of a load go to.
inline std::array<Plane*, 4> destination_words(const Registers& registers, const Op& op,
                                               u32 words) {
  std::array<Plane*, 4> to{};
  const u32 shift = op.destinations == words ? 0 : op.destinations == 1 ? words / 2 : 1;
  for (u32 word = 0; word < words; ++word) {
    to[word] = registers.destination(op[word >> shift]) + (word - (word >> shift << shift));
  }
  return to;
}

inline bool all_defined(const Access& access) {
  const memory::DefinedBytes& defined = access.allocation->defined;
  return defined.complete() ||
         kVectorAccess.all_defined(defined, access.base, access.offsets, access.size);
}

}  // namespace gridlock::machine::port
