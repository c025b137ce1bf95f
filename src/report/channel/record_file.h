// The file in which one process reports: a tally that it shares with the command through memory,
// then records, one on each line. The files of a run are numbered from 0 as processes start, and
// each is locked for as long as its process lives.
#pragma once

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

// What changes too often to be a record. All zeros at first.
struct Tally {
  using Count = std::atomic<std::uint64_t>;
  Count checked_launches;
  Count unchecked_launches;
  Count blocks_done;
  Count blocks;
  Count bytes_shown;                       // by the command: how far it has printed the file
  std::array<Count, kMaxFindings> counts;  // of the findings, in the order of their records
};

struct Record {
  enum class Type : std::uint8_t { kStart, kFinding, kUnsupported, kNote, kSource, kStop, kEnd };
  Type type = Type::kStart;
  std::string name{};  // of the program, the source, or the option that stops the program
  std::string text{};  // a reason, a note or a source
  Location location{};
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
