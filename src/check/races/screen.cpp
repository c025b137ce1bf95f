#include "check/races/screen.h"

#include <algorithm>

#include "base/vectorized.h"
#include "isa/vectors.h"

namespace gridlock::check {
namespace {

// Each lane, or warp, has three of seven bits. So the OR of two codes differs from both.
constexpr u32 kCodeBits = 7;
constexpr isa::Plane kCodes = [] {
  isa::Plane codes{};
  for (u32 code = 0, count = 0; count < isa::kWarpSize; ++code) {
    if (std::popcount(code) == 3) codes.lane[count++] = code;
  }
  return codes;
}();

// A level has a code and a use. Reads and atomics together conflict as a write does.
constexpr u32 kCodeMask = (1 << kCodeBits) - 1;
constexpr u32 kRead = 1 << kCodeBits, kAtomic = 2 << kCodeBits, kWrite = kRead | kAtomic;
// From the low bits, a word has the level of lanes, that of warps, and its latest stamp.
constexpr u32 kWarpShift = kCodeBits + 2, kStampShift = 2 * kWarpShift;
constexpr u32 kWarpLevel = (kWrite | kCodeMask) << kWarpShift;
constexpr u32 kLastStamp = ~0U >> kStampShift;

using FourWords = u32 __attribute__((vector_size(16)));

inline std::span<u32> flat(std::vector<isa::Plane>& planes) {
  return {reinterpret_cast<u32*>(planes.data()), planes.size() * isa::kWarpSize};
}

inline u32 all_ones_if(bool holds) { return -static_cast<u32>(holds); }
template <class Comparison>
inline FourWords all_ones_if(Comparison holds) {
  return reinterpret_cast<FourWords>(holds);
}

// These two take one word, or several.
template <class Words>
[[gnu::always_inline]] inline Words joined(Words old, u32 own, u32 phase) {
  const Words kept =
      (all_ones_if(old >= phase) & kWarpLevel) | all_ones_if((old ^ own) < 1U << kStampShift);
  return (old & kept) | own;
}

template <class Words>
[[gnu::always_inline]] inline Words doubt_in(Words word, u32 own) {
  const Words others = word & ~own;
  return (all_ones_if((word & kWrite) == kWrite) & others & kCodeMask) |
         (all_ones_if((word >> kWarpShift & kWrite) == kWrite) & others & kCodeMask << kWarpShift);
}

// Each gives zero unless it has a doubt. `own` is the access as each lane makes it.
[[gnu::always_inline]] inline u32 join_row(u32* __restrict row, const isa::Plane& own, u32 phase) {
  u32 doubt = 0;
  for (u32 lane = 0; lane < isa::kWarpSize; ++lane) {
    row[lane] = joined(row[lane], own[lane], phase);
    doubt |= doubt_in(row[lane], own[lane]);
  }
  return doubt;
}

// The words of the other lanes stay as they are.
[[gnu::always_inline]] inline u32 join_part_of_row(u32* __restrict row, LaneMask lanes,
                                                   const isa::Plane& own, u32 phase) {
  u32 doubt = 0;
  for (u32 lane = 0; lane < isa::kWarpSize; ++lane) {
    const u32 takes_part = all_ones_if((lanes & isa::kLaneBits.lane[lane]) != 0);
    const u32 word = joined(row[lane], own[lane], phase);
    row[lane] ^= (row[lane] ^ word) & takes_part;
    doubt |= doubt_in(word, own[lane]) & takes_part;
  }
  return doubt;
}

// Whether each of the lanes has the piece at its own distance from `first`.
[[gnu::always_inline]] inline bool lie_in_row(const isa::Plane& indexes, LaneMask lanes,
                                              u32 first) {
  u32 astray = 0;
  for (u32 lane = 0; lane < isa::kWarpSize; ++lane)
    astray |=
        (indexes[lane] - lane - first) & all_ones_if((lanes & isa::kLaneBits.lane[lane]) != 0);
  return astray == 0;
}

[[gnu::always_inline]] inline u32 join_each(u32* words, const isa::Plane& indexes, LaneMask lanes,
                                            const isa::Plane& own, u32 phase) {
  isa::Plane results{};
  const auto join = [&](u32 lane) {
    results[lane] = words[indexes[lane]] = joined(words[indexes[lane]], own[lane], phase);
  };
  if (lanes == isa::kAllLanes) {
#pragma GCC unroll 8
    for (u32 lane = 0; lane < isa::kWarpSize; ++lane) join(lane);
  } else {
    for (const u32 lane : isa::lanes_of(lanes)) join(lane);
  }
  u32 doubt = 0;
  for (u32 lane = 0; lane < isa::kWarpSize; ++lane) doubt |= doubt_in(results[lane], own[lane]);
  return doubt;
}

[[gnu::always_inline]] inline u32 join_fours(u32* words, const isa::Plane& indexes, LaneMask lanes,
                                             const isa::Plane& own, u32 phase) {
  FourWords doubt{};
  for (const u32 lane : isa::lanes_of(lanes)) {
    FourWords four;
    std::memcpy(&four, words + indexes[lane], sizeof four);
    four = joined(four, own[lane], phase);
    std::memcpy(words + indexes[lane], &four, sizeof four);
    doubt |= doubt_in(four, own[lane]);
  }
  return doubt[0] | doubt[1] | doubt[2] | doubt[3];
}

}  // namespace

void Screen::start_block() {
  barrier_ = atomic_form_ = 0;
  start_phase();
}

void Screen::start_phase() {
  phase_stamp_ = next_stamp();
  warps_.fill({0, phase_stamp_});
}

u32 Screen::next_stamp() {
  if (last_stamp_ == kLastStamp) restart_stamps();
  return ++last_stamp_;
}

// All warps get the first stamp, and the words keep only what still counts.
void Screen::restart_stamps() {
  std::array<u32, kCodeMask + 1> stamp_of_code{};
  for (u32 warp = 0; warp < warps_.size(); ++warp)
    stamp_of_code[kCodes[warp]] = std::exchange(warps_[warp].stamp, 1);
  for (u32& word : flat(words_)) {
    const u32 stamp = word >> kStampShift;
    const bool has_lanes = stamp == stamp_of_code[word >> kWarpShift & kCodeMask];
    const u32 kept = word & (has_lanes ? kWarpLevel | kWrite | kCodeMask : kWarpLevel);
    word = stamp < phase_stamp_ ? 0 : kept | 1 << kStampShift;
  }
  phase_stamp_ = last_stamp_ = 1;
}

void Screen::refine(u32 shift, u64 array_bytes) {
  // An atomic's word may end past the array.
  const u64 pieces = round_up(array_bytes, 16) >> shift;
  std::vector<isa::Plane> finer(round_up(pieces, isa::kWarpSize) / isa::kWarpSize);
  for (u64 i = 0; i < pieces && !words_.empty(); ++i)
    flat(finer)[i] = flat(words_)[i >> (shift_ - shift)];
  words_ = std::move(finer);
  shift_ = shift;
}

inline u32 Screen::use_of(const isa::Site& site) {
  if (site.kind == isa::Site::Kind::kLoad) return kRead;
  if (site.kind != isa::Site::Kind::kAtomic) return kWrite;
  const u32 form = site.size << 8 | indivisible_bytes(site);
  if (atomic_form_ == 0) atomic_form_ = form;
  return atomic_form_ == form ? kAtomic : kWrite;
}

GRIDLOCK_VECTORIZED bool Screen::passes(const Pattern& access, const isa::Site& site,
                                        u64 array_bytes, const WarpView& view,
                                        bool is_before_sync) {
  const u32 size_shift = std::countr_zero(access.size);
  if (words_.empty() || size_shift < shift_) [[unlikely]]
    refine(size_shift, array_bytes);
  if (std::exchange(barrier_, view.barrier) != view.barrier) start_phase();
  WarpTime& time = warps_[view.warp];
  if (time.synced != view.synced) time = {view.synced, next_stamp()};

  const u32 use = use_of(site), shift = shift_, phase = phase_stamp_ << kStampShift;
  const u32 of_warp = time.stamp << kStampShift | (use | kCodes[view.warp]) << kWarpShift;
  const u32 lane_level = all_ones_if(!is_before_sync);
  isa::Plane own, indexes;
  for (u32 lane = 0; lane < isa::kWarpSize; ++lane) {
    own[lane] = of_warp | ((use | kCodes[lane]) & lane_level);
    indexes[lane] = access.offsets[lane] >> shift;
  }
  const u32 pieces = access.size >> shift;
  u32* const words = flat(words_).data();
  if (pieces == 1 && access.follows == isa::kAllLanes << 1)
    return join_row(words + indexes[0], own, phase) == 0;
  if (pieces == 1 && access.lanes != isa::kAllLanes) {
    const u32 lead = isa::first_lane(access.lanes), first = indexes[lead] - lead;
    if (u64{first} + isa::kWarpSize <= flat(words_).size() &&
        lie_in_row(indexes, access.lanes, first))
      return join_part_of_row(words + first, access.lanes, own, phase) == 0;
  }
  u32 doubt = 0;
  for (u32 piece = 0; piece < pieces; piece += pieces < 4 ? 1 : 4) {
    doubt |= pieces < 4 ? join_each(words + piece, indexes, access.lanes, own, phase)
                        : join_fours(words + piece, indexes, access.lanes, own, phase);
  }
  return doubt == 0;
}

}  // namespace gridlock::check
