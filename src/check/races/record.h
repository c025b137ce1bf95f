// One access in 64 bits, like a shadow word of ThreadSanitizer: its epoch, its site and its kind.
#pragma once

#include <algorithm>
#include <bit>

#include "check/races/order/clock_graph.h"
#include "machine/grid.h"
#include "machine/outcome.h"

namespace gridlock::check {

// From the low bits: lane, warp, three flags, block, site, clock. No access is 0.
class Record {
 public:
  static constexpr u64 kWrote = 1 << 10;
  static constexpr u64 kStrong = 1 << 11;
  static constexpr u64 kAsync = 1 << 12;
  static constexpr u32 kBlockShift = 13;

  Record() = default;
  explicit Record(u64 bits) : bits_(bits) {}

  u64 bits() const { return bits_; }
  bool empty() const { return bits_ == 0; }
  u32 lane() const { return bits_ & 31; }
  u32 warp() const { return bits_ >> 5 & 31; }
  u32 thread() const { return bits_ & 1023; }
  bool wrote() const { return (bits_ & kWrote) != 0; }
  bool strong() const { return (bits_ & kStrong) != 0; }
  bool async() const { return (bits_ & kAsync) != 0; }

  Record in_lane(u32 lane) const { return Record((bits_ & ~u64{31}) | lane); }
  Record as_read() const { return Record(bits_ & ~kWrote); }
  bool operator==(const Record&) const = default;

 private:
  u64 bits_;
};

// Blocks and sites get the bits that this run needs, and the clock the rest.
class RecordLayout {
 public:
  RecordLayout() = default;
  explicit RecordLayout(const machine::Run& run)
      : site_shift_(Record::kBlockShift + std::bit_width(run.blocks() - 1)),
        clock_shift_(site_shift_ + std::bit_width(run.sites())) {}

  u32 last_clock() const { return std::min<u64>(~u64{0} >> std::min(clock_shift_, 63U), ~u32{0}); }

  Record pack(u32 block, u32 warp, u32 site, u32 clock, u64 flags) const {
    return Record(u64{clock} << clock_shift_ | u64{site} << site_shift_ |
                  u64{block} << Record::kBlockShift | flags | warp << 5);
  }
  u32 block(Record record) const { return field(record, Record::kBlockShift, site_shift_); }
  u32 site(Record record) const { return field(record, site_shift_, clock_shift_); }
  u32 clock(Record record) const { return record.bits() >> clock_shift_; }

  // The bits that name a block; and a bound that exactly the records of earlier clocks lie below.
  u64 block_bits() const { return (u64{1} << site_shift_) - (u64{1} << Record::kBlockShift); }
  u64 first_at(u32 clock) const { return u64{clock} << clock_shift_; }

  Epoch epoch(Record record, LaneMask lanes) const {
    return {block(record), record.warp(), lanes, clock(record)};
  }
  Epoch epoch(Record record) const { return epoch(record, isa::lane_bit(record.lane())); }
  bool same_thread(Record a, Record b) const {
    return a.thread() == b.thread() && block(a) == block(b);
  }
  machine::Place place(Record record) const {
    return {site(record), block(record), record.thread()};
  }

 private:
  static u32 field(Record record, u32 begin, u32 end) {
    return (record.bits() & ((u64{1} << end) - 1)) >> begin;
  }

  u32 site_shift_ = 0;
  u32 clock_shift_ = 0;
};

}  // namespace gridlock::check
