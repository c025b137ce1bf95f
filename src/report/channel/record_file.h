// The file in which one process reports: a tally that it shares with the command through memory,
// then records, one on each line. The files of a run are numbered from 0 as processes start, and
// each is locked for as long as its process lives.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "base/files.h"
#include "report/finding.h"
#include "report/records.h"

namespace gridlock::report {

// Text that one process writes and another reads. It is cut to fit.
class SharedText {
 public:
  void set(std::string_view text) {
    size_ = 0;
    size_ = text.copy(bytes_.data(), bytes_.size());
  }
  std::string get() const { return {bytes_.data(), std::min(size_.load(), bytes_.size())}; }

 private:
  std::atomic<std::size_t> size_;
  std::array<char, 1024> bytes_;
};

// What changes too often to be a record. All zeros at first.
struct Tally {
  using Count = std::atomic<std::uint64_t>;
  Count checked_launches;
  Count unchecked_launches;
  Count library_operations;
  Count blocks_done;
  Count blocks;
  SharedText kernel;  // that is running, if one is
  SharedText file;    // and where it was last seen
  Count line;
  Count bytes_shown;                       // by the command: how far it has printed the file
  std::array<Count, kMaxFindings> counts;  // of the findings, in the order of their records
};

struct Record {
  enum class Type : std::uint8_t {
    kStart,
    kFinding,
    kRepeat,    // of a finding, in another test
    kSighting,  // a finding that counts only if it is never settled
    kSettled,
    kUnsupported,
    kIncomplete,
    kLeftOut,  // a kernel, by --kernel
    kNote,
    kSource,
    kStop,
    kEnd,
    kCutShort,  // made by the reader: the process ended inside this kernel, at this location
  };
  Type type = Type::kStart;
  std::string name{};   // of a program, a source, a sighting, a kernel or an option
  std::string text{};   // a reason, a note or a source
  Location location{};  // of a refusal, or of the call that gave a source
  Finding finding{};
};

inline constexpr std::string_view kStopAtFirst = "--stop-at-first";
inline constexpr std::string_view kMaxLaunches = "--max-launches";

std::string encode(const Record& record);  // one line
Record decode(std::string_view line);      // throws std::runtime_error

std::filesystem::path record_file(const std::filesystem::path& folder, std::size_t number);

struct Unmap {
  void operator()(Tally* tally) const;
};
using SharedTally = std::unique_ptr<Tally, Unmap>;
SharedTally map_tally(const Descriptor& file, const std::filesystem::path& path);

}  // namespace gridlock::report
