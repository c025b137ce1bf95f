// The lines of a shared array that cp.async fills. Such a kernel writes one stage while it reads
// another, so no stretch between two barriers only reads the array. But most lines are quiet:
// nothing has written them since the last barrier, and no copy to them is in flight. A read of
// quiet lines can race only with a write that is yet to come, and so needs to be recorded only if
// one does.
#pragma once

#include <algorithm>
#include <vector>

#include "check/races/shadow.h"
#include "machine/port/access.h"

namespace gridlock::check {

class StagedLines {
 public:
  bool is_used() const { return !lines_.empty(); }
  void clear() { lines_.clear(); }
  // What was written earlier in this phase is not known, so no line is quiet until its end.
  void begin(u64 bytes) {
    lines_.assign(bytes / kLineBytes + 1, {phase_, 0});
    in_flight_.clear();
  }

  // False, with no effect, unless all of its lines are quiet.
  bool add_read(const machine::Access& read) {
    const std::span<Stamps> lines = lines_around(read);
    if (std::ranges::count(lines, phase_, &Stamps::written) != 0) return false;
    for (Stamps& line : lines) line.read = phase_;
    return true;
  }

  // True if an earlier read may have touched its lines.
  bool add_write(const machine::Access& write, Record record) {
    const std::span<Stamps> lines = lines_around(write);
    for (Stamps& line : lines) line.written = phase_;
    if (record.async()) in_flight_.push_back({record, write.lanes, lines});
    return std::ranges::count(lines, phase_, &Stamps::read) != 0;
  }

  // So many copies that nothing is seen to end are not worth following.
  bool is_overfull() const { return in_flight_.size() > 1024; }

  // At a barrier of the whole block. has_ended(record, lanes) asks about a copy.
  template <class HasEnded>
  void end_phase(HasEnded has_ended) {
    ++phase_;
    std::erase_if(in_flight_, [&](const Copy& copy) { return has_ended(copy.record, copy.lanes); });
    for (const Copy& copy : in_flight_) {
      for (Stamps& line : copy.lines) line.written = phase_;
    }
  }

 private:
  // The latest phase in which the line was so used.
  struct Stamps {
    u32 written;
    u32 read;
  };
  struct Copy {
    Record record;
    LaneMask lanes;
    std::span<Stamps> lines;
  };

  std::span<Stamps> lines_around(const machine::Access& access) {
    const auto [lowest, highest] = machine::extent_of(access.offsets);
    return {&lines_[lowest / kLineBytes], &lines_[(highest + access.size - 1) / kLineBytes] + 1};
  }

  std::vector<Stamps> lines_;
  std::vector<Copy> in_flight_;
  u32 phase_ = 1;
};

}  // namespace gridlock::check
