#include "report/channel/record_reader.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <stdexcept>

namespace gridlock::report {

RecordReader::RecordReader(std::filesystem::path folder, Handler handler)
    : folder_(std::move(folder)), handler_(std::move(handler)) {}

void RecordReader::poll() {
  open_new_files();
  running_.remove_if([this](Process& process) {
    // Asked before reading, so that nothing is written between the two.
    const bool over = flock(process.file.get(), LOCK_SH | LOCK_NB) == 0;
    read(process);
    if (over) retire(process);
    return over;
  });
}

void RecordReader::finish() {
  poll();
  for (Process& process : running_) retire(process);
  running_.clear();
}

RecordReader::Progress RecordReader::progress() const {
  Progress sum = retired_;
  for (const Process& process : running_) {
    sum.checked_launches += process.tally->checked_launches;
    sum.unchecked_launches += process.tally->unchecked_launches;
    sum.library_operations += process.tally->library_operations;
    sum.blocks_done += process.tally->blocks_done;
    sum.blocks += process.tally->blocks;
    if (!sum.kernel.empty()) continue;
    sum.kernel = process.tally->kernel.get();
    sum.place = {process.tally->file.get(), static_cast<std::uint32_t>(process.tally->line)};
  }
  return sum;
}

void RecordReader::open_new_files() {
  for (;; ++files_opened_) {
    const std::filesystem::path path = record_file(folder_, files_opened_);
    if (!exists(path)) return;
    Descriptor file = open_file(path, O_RDWR);
    SharedTally tally = map_tally(file, path);
    lseek(file.get(), sizeof(Tally), SEEK_SET);
    running_.push_back({path, std::move(file), std::move(tally)});
  }
}

void RecordReader::read(Process& process) {
  process.partial_line += read_rest(process.file, process.path);
  std::string_view rest = process.partial_line;
  for (size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1)) {
    take(process, rest.substr(0, end));
  }
  process.partial_line = std::string(rest);
  process.tally->bytes_shown = lseek(process.file.get(), 0, SEEK_CUR);
}

void RecordReader::take(Process& process, std::string_view line) {
  Record record;
  try {
    record = decode(line);
  } catch (const std::runtime_error&) {
    process.damaged = true;
    return;
  }
  if (record.type == Record::Type::kStart) process.program = record.name;
  if (record.type == Record::Type::kEnd || record.type == Record::Type::kStop) process.ended = true;
  if (record.type == Record::Type::kStop && record.name == kStopAtFirst) process.sightings.clear();
  if (record.type == Record::Type::kSighting) return process.sightings.push_back(record);
  if (record.type == Record::Type::kSettled) {
    std::erase_if(process.sightings, [&](const Record& seen) { return seen.name == record.name; });
    return;
  }
  if (record.type == Record::Type::kFinding) {
    record.finding.count = 0;
    process.findings.push_back(record);
  }
  handler_(record);
}

void RecordReader::retire(Process& process) {
  for (size_t index = 0; index < process.findings.size(); ++index) {
    Record& record = process.findings[index];
    record.finding.count = index < kMaxFindings ? process.tally->counts[index].load() : 1;
    handler_(record);
  }
  for (Record& sighting : process.sightings) {
    sighting.type = Record::Type::kFinding;
    handler_(sighting);
  }
  if (const Tally& tally = *process.tally; !process.ended && !tally.kernel.get().empty()) {
    handler_(
        {.type = Record::Type::kCutShort,
         .name = tally.kernel.get(),
         .location = {.file = tally.file.get(), .line = static_cast<std::uint32_t>(tally.line)}});
  }
  retired_.checked_launches += process.tally->checked_launches;
  retired_.unchecked_launches += process.tally->unchecked_launches;
  retired_.library_operations += process.tally->library_operations;
  if (!process.ended || process.damaged || !process.partial_line.empty()) {
    unfinished_.push_back(process.program);
  }
}

}  // namespace gridlock::report
