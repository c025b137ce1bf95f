#include "machine/instructions/untold_load.h"

#include <algorithm>

#include "isa/addresses.h"
#include "machine/instructions/load_store.h"
#include "machine/offsets.h"

namespace gridlock::machine {
namespace {

using memory::Allocation;
using ptx::Space;
using simd::kChunks;
using simd::kWidth;
using simd::Vector;

constexpr u32 kUntoldArrays = 8 * sizeof(Block::untold_arrays);
// Blocks mostly walk through memory in order, while the warps of one take random turns, which the
// CPU's own prefetcher can't follow.
constexpr u32 kPrefetchDistance = 32 << 10;

const Allocation* untold_array(const Execution& x, u32 address) {
  const u64 untold = x.block->untold_arrays;
  if (untold == 0) return nullptr;
  const u32 index = x.grid->nearest_array[(address & kSharedAddressMask) >> Grid::kSharedPageBits];
  return index < kUntoldArrays && (untold >> index & 1) != 0 ? &x.block->shared[index] : nullptr;
}

template <class T>
T read(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// Eight lanes, each of kWords words, or of one T extended to a word.
template <class T, u32 kWords>
struct Chunk {
  Vector words[kWords];

  static u32 word(const std::byte* at, u32 index) {
    return static_cast<s32>(read<T>(at + sizeof(T) * index));
  }

  [[gnu::always_inline]] Chunk(const std::byte* data, const u32* addresses, u32 origin) {
    constexpr Vector kSteps = {0, 1, 2, 3, 4, 5, 6, 7};
    const auto at = [&](u32 lane) { return data + (addresses[lane] - origin); };
    const Vector distance = *reinterpret_cast<const Vector*>(addresses) - addresses[0];
    if (sizeof(T) == 4 && kWords == 1 && simd::none(distance ^ kSteps * 4)) {
      std::memcpy(words, at(0), sizeof words);
    } else if (simd::none(distance)) {
      for (u32 i = 0; i < kWords; ++i) words[i] = simd::splat(word(at(0), i));
    } else if constexpr (kWords == 4) {
      for (u32 i = 0; i < 4; ++i) words[i] = simd::read_halves(at(i), at(i + 4));
      simd::transpose_halves(words);
    } else {
      for (u32 i = 0; i < kWords; ++i) {
        words[i] = Vector{word(at(0), i), word(at(1), i), word(at(2), i), word(at(3), i),
                          word(at(4), i), word(at(5), i), word(at(6), i), word(at(7), i)};
      }
    }
  }
};

// Reads all 32 lanes, or else nothing.
template <Space kSpace, class T, u32 kWords>
[[gnu::always_inline]] inline bool read_untold(const Execution& x, const Op& op,
                                               const Plane* addresses, Plane* const* to) {
  constexpr u32 kSize = sizeof(T) * kWords;
  const u32 low = addresses[0][0] + op.immediate;
  const bool shared =
      kSpace == Space::kShared || (kSpace == Space::kGeneric && addresses[1][0] == kSharedWindow);
  const Allocation* const memory =
      shared ? untold_array(x, low) : x.untold[op.site % x.untold.size()];
  if (memory == nullptr || memory->freed || !x.warp->probes.empty()) return false;
  const u64 start = shared ? in_window(kSharedWindow, memory->address) : memory->address;
  Plane offsets;
  if (!all_within<kSpace != Space::kShared>(addresses, op.immediate, kSize, start, memory->size,
                                            offsets)) {
    return false;
  }
  if (!memory->defined.complete() && !all_defined(memory->defined, Plane(offsets), kSize)) {
    return false;
  }
  const std::byte* const data = memory->data;
  const u32 origin = start - op.immediate;
  if (kSpace == Space::kGlobal) {
    const auto ahead = reinterpret_cast<std::uintptr_t>(data) + kPrefetchDistance;
    for (const u32 lane : {0U, kWarpSize / 2}) {
      __builtin_prefetch(reinterpret_cast<void*>(ahead + (addresses[0][lane] - origin)), 0, 2);
    }
  }
  // A destination may be the address, so each chunk is read before it is written.
#pragma GCC unroll 4
  for (u32 i = 0; i < kChunks; ++i) {
    const Chunk<T, kWords> chunk(data, &addresses[0].lane[kWidth * i], origin);
    for (u32 word = 0; word < kWords; ++word) simd::chunks(*to[word])[i] = chunk.words[word];
  }
  return true;
}

template <u32 kWords>
std::array<Plane*, kWords> destinations(const Execution& x, const Op& op) {
  std::array<Plane*, kWords> to;
  const u32 shift = op.destinations == kWords ? 0 : op.destinations == 1 ? kWords / 2 : 1;
  for (u32 word = 0; word < kWords; ++word) {
    to[word] = x.destination(op[word >> shift]) + (word - (word >> shift << shift));
  }
  return to;
}

// The other lanes read what the first active one does, and keep their registers.
template <Space kSpace, class T, u32 kWords>
[[gnu::noinline]] void load_for_some_lanes(Execution& x, const Op& op) {
  const Plane* const own = x.planes(op[op.destinations]);
  Plane addresses[2], loaded[kWords];
  for (u32 plane = 0; plane < (kSpace == Space::kShared ? 1 : 2); ++plane) {
    addresses[plane] = simd::select(x.active, own[plane], own[plane][first_lane(x.active)]);
  }
  Plane* into[kWords];
  for (u32 word = 0; word < kWords; ++word) into[word] = &loaded[word];
  if (!read_untold<kSpace, T, kWords>(x, op, addresses, into)) return load<T>(x, op);
  const auto to = destinations<kWords>(x, op);
  for (u32 word = 0; word < kWords; ++word) x.write(*to[word], loaded[word]);
}

template <Space kSpace, class T, u32 kWords>
void load_untold(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  if (x.active != kAllLanes) return load_for_some_lanes<kSpace, T, kWords>(x, op);
  const Plane* const addresses = x.planes(op[kWords == 1 ? 1 : op.destinations]);
  if (!read_untold<kSpace, T, kWords>(x, op, addresses, destinations<kWords>(x, op).data())) {
    load<T>(x, op);
  }
}

template <Space kSpace>
Handler handler_in(const Site& site) {
  if (site.element_size >= 4) {
    return site.size == 4   ? load_untold<kSpace, u32, 1>
           : site.size == 8 ? load_untold<kSpace, u32, 2>
                            : load_untold<kSpace, u32, 4>;
  }
  if (site.size != site.element_size) return nullptr;
  if (ptx::is_signed(site.type)) {
    return site.size == 1 ? load_untold<kSpace, s8, 1> : load_untold<kSpace, s16, 1>;
  }
  return site.size == 1 ? load_untold<kSpace, u8, 1> : load_untold<kSpace, u16, 1>;
}

}  // namespace

Handler untold_load_handler(const Site& site, Space space) {
  if (site.strong()) return nullptr;
  return space == Space::kGlobal    ? handler_in<Space::kGlobal>(site)
         : space == Space::kShared  ? handler_in<Space::kShared>(site)
         : space == Space::kGeneric ? handler_in<Space::kGeneric>(site)
                                    : nullptr;
}

void offer_short_way(Execution& x, const Op& op, const Access& access) {
  const auto minds = [&](Observer* observer) { return observer->needs_every_load(access); };
  if (std::ranges::any_of(x.access_observers, minds)) return;
  if (access.owner == nullptr) {
    if (x.l1.empty()) x.untold[op.site % x.untold.size()] = access.allocation;
  } else if (access.owner == x.block && access.allocation->id < kUntoldArrays) {
    x.block->untold_arrays |= u64{1} << access.allocation->id;
  }
}

}  // namespace gridlock::machine
