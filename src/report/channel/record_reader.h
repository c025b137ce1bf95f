// Follows the record files of a run while its processes write them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <list>
#include <string>
#include <vector>

#include "report/channel/record_file.h"

namespace gridlock::report {

class RecordReader {
 public:
  // A finding comes twice: at once with a count of 0, and with its count when its process is over.
  // A sighting that is unsettled by then comes as a finding.
  using Handler = std::function<void(const Record&)>;

  struct Progress {
    std::uint64_t checked_launches = 0;
    std::uint64_t unchecked_launches = 0;
    std::uint64_t library_operations = 0;
    std::uint64_t blocks_done = 0;  // of the launches now running
    std::uint64_t blocks = 0;
    std::string kernel{};  // of one of them
    Frame place{};
    bool operator==(const Progress&) const = default;
  };

  RecordReader(std::filesystem::path folder, Handler handler);

  void poll();    // hands over what is new
  void finish();  // the same, once no process is left

  Progress progress() const;
  // The programs that are over, and never said that all their work was reported.
  const std::vector<std::string>& unfinished() const { return unfinished_; }

 private:
  struct Process {
    std::filesystem::path path;
    Descriptor file;
    SharedTally tally;
    std::string program{};
    std::string partial_line{};
    std::vector<Record> findings{};
    std::vector<Record> sightings{};
    bool ended = false;
    bool damaged = false;
  };

  void open_new_files();
  void read(Process& process);
  void take(Process& process, std::string_view line);
  void retire(Process& process);

  std::filesystem::path folder_;
  Handler handler_;
  std::size_t files_opened_ = 0;
  std::list<Process> running_;
  Progress retired_;
  std::vector<std::string> unfinished_;
};

}  // namespace gridlock::report
