#include "report/records.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "report/channel/record_file.h"
#include "report/filters/kernel_filter.h"
#include "report/frames.h"
#include "report/names.h"
#include "report/report.h"

namespace gridlock::report {
namespace {

using namespace std::chrono_literals;

// Exit handlers are skipped: they would call into a device that has just been given up.
[[noreturn]] void leave(Verdict verdict) {
  std::fflush(stdout);
  std::fflush(stderr);
  _exit(static_cast<int>(verdict));
}

[[noreturn]] void give_up(const std::exception& error) {
  fmt::print(stderr, "gridlock: {}\n", error.what());
  leave(Verdict::kNotChecked);
}

// Finer than a finding's identity, because a suppression may name a cause or a library's line.
std::string key_of(const Finding& finding) {
  std::set<std::string> frames;
  for (const Location& location : finding.locations) {
    for (const Frame& frame : location.inner) {
      frames.insert(fmt::format(" {}:{}", frame.file, frame.line));
    }
  }
  std::string key =
      fmt::format("{} {} {} {} {} {}", name(finding.severity), finding.reach, finding.is_unlucky,
                  finding.has_stale_read, label(finding), identity(finding));
  for (const std::string& frame : frames) key += frame;
  return key;
}

// pytest tells its own process, and so those that a test starts: "a.py::test_b (call)".
Finding in_current_test(Finding finding) {
  if (const char* const variable = std::getenv("PYTEST_CURRENT_TEST")) {
    const std::string_view test = variable;
    finding.test = test.substr(0, test.rfind(" ("));
  }
  return finding;
}

}  // namespace

struct Recorder::State {
  struct Launches {
    bool chosen = true;
    std::map<std::pair<Dim3, Dim3>, std::uint64_t> of_shape{};
  };

  Settings settings;
  pid_t owner = getpid();
  std::mutex mutex;
  std::filesystem::path path;
  Descriptor file;
  SharedTally tally;
  std::map<std::string, std::size_t> findings;  // to their places in the tally
  std::vector<std::string> last_tests;          // of each of those
  std::set<std::string> sightings;
  std::uint64_t admitted = 0;
  std::map<std::string, Launches, std::less<>> kernels;   // by their symbols
  std::map<std::string, bool, std::less<>> chosen_names;  // true if any kernel of that name is
  std::set<std::string, std::less<>> notes;
  Sources sources;
  KernelFilter chooses;
  Suppressions suppressions{std::vector<Suppression>()};

  // The file gets its number only when it is ready, so the command never sees it half made.
  void create_file() {
    std::string unnumbered = settings.folder / "new-XXXXXX";
    file = Descriptor(mkostemp(unnumbered.data(), O_APPEND | O_CLOEXEC));
    if (!file || flock(file.get(), LOCK_EX) != 0) throw_errno("write", unnumbered);
    const Record start{.name = program_invocation_short_name};
    write_all(file, std::string(sizeof(Tally), '\0') + encode(start), unnumbered);
    tally = map_tally(file, unnumbered);
    for (std::size_t number = 0;; ++number) {
      path = record_file(settings.folder, number);
      if (link(unnumbered.c_str(), path.c_str()) == 0) break;
      if (errno != EEXIST) throw_errno("write", path);
    }
    unlink(unnumbered.c_str());
  }

  void append(const Record& record) const {
    try {
      write_all(file, encode(record), path);
    } catch (const std::exception& error) {
      give_up(error);
    }
  }

  // Waits until the record is printed, so that it has a fixed place in the program's own output.
  // A test's outcome depends on it, so a test waits longer.
  void show(const Record& record) const {
    append(record);
    const auto end = static_cast<std::uint64_t>(lseek(file.get(), 0, SEEK_CUR));
    const auto deadline =
        std::chrono::steady_clock::now() + (record.finding.test.empty() ? 1s : 60s);
    while (tally->bytes_shown < end && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(500us);
    }
  }

  [[noreturn]] void refuse(std::string_view reason, const Location& location) const {
    append({.type = Record::Type::kUnsupported, .text = std::string(reason), .location = location});
    append({.type = Record::Type::kEnd});
    leave(Verdict::kNotChecked);
  }

  [[noreturn]] void stop(std::string_view option, Verdict verdict) const {
    std::fflush(stdout);  // first, for the command may kill this process once it has the record
    append({.type = Record::Type::kStop, .name = std::string(option)});
    leave(verdict);
  }

  bool stops_at(const Finding& finding) const {
    const bool fails = finding.severity == Severity::kError || settings.warnings_as_errors;
    return fails && settings.stop_at_first && !suppressions.match(finding, sources);
  }

  bool choose(std::string_view symbol) {
    if (!chooses) return true;
    const std::string name = short_name(symbol);
    const bool chosen = chooses(name) || chooses(whole_name(symbol));
    chosen_names[name] |= chosen;
    if (!chosen) append({.type = Record::Type::kLeftOut, .name = name});
    return chosen;
  }

  // A kernel whose launches were all rejected is known only by its name, which may be cut short.
  bool leaves_out(std::string_view kernel) const {
    if (!chooses || kernel.empty()) return false;
    const auto known = chosen_names.find(kernel);
    if (known != chosen_names.end()) return !known->second;
    return kernel.find("<...>") == kernel.npos && !chooses(kernel);
  }

  bool wants(std::string_view symbol, const Dim3& grid, const Dim3& block) {
    if (!chooses && settings.repeats == 0) return true;
    auto known = kernels.find(symbol);
    if (known == kernels.end()) {
      known = kernels.emplace(symbol, Launches{.chosen = choose(symbol)}).first;
    }
    Launches& launches = known->second;
    return launches.chosen &&
           (settings.repeats == 0 || ++launches.of_shape[{grid, block}] <= settings.repeats);
  }
};

Recorder::Recorder(const Settings& settings) : state_(std::make_unique<State>()) {
  try {
    state_->settings = settings;
    state_->create_file();
    if (!settings.kernel.empty()) state_->chooses = make_kernel_filter(settings.kernel);
    state_->suppressions = Suppressions::load(settings);
  } catch (const std::exception& error) {
    give_up(error);
  }
}

Recorder::~Recorder() = default;

bool Recorder::admit(std::string_view symbol, const Dim3& grid, const Dim3& block) {
  const std::lock_guard lock(state_->mutex);
  const std::uint64_t limit = state_->settings.max_launches;
  if (limit != 0 && state_->admitted++ >= limit) state_->stop(kMaxLaunches, Verdict::kClean);
  progress(0, 0);
  return state_->wants(symbol, grid, block);
}

bool Recorder::leaves_out(std::string_view kernel) const {
  const std::lock_guard lock(state_->mutex);
  return state_->leaves_out(kernel);
}

void Recorder::running(std::string_view kernel, const Location& location) {
  const std::lock_guard lock(state_->mutex);
  Tally& tally = *state_->tally;
  const bool is_in_library = location.file.empty() && !location.inner.empty();
  tally.kernel.set(kernel);
  tally.file.set(is_in_library ? location.inner[0].file : location.file);
  tally.line = is_in_library ? location.inner[0].line : location.line;
}

void Recorder::finished_library_operation() { ++state_->tally->library_operations; }

void Recorder::finished(bool checked) {
  ++(checked ? state_->tally->checked_launches : state_->tally->unchecked_launches);
}

void Recorder::finding(const Finding& finding) {
  const std::lock_guard lock(state_->mutex);
  if (state_->leaves_out(finding.kernel)) return;
  const auto [entry, is_new] =
      state_->findings.try_emplace(key_of(finding), state_->findings.size());
  if (entry->second >= kMaxFindings) {
    state_->refuse(
        fmt::format("the program has more than {} different findings, the limit", kMaxFindings),
        {});
  }
  state_->tally->counts.at(entry->second) += finding.count;
  const Finding named = in_current_test(finding);
  if (!is_new) {
    if (std::exchange(state_->last_tests[entry->second], named.test) != named.test)
      state_->show({.type = Record::Type::kRepeat, .finding = named});
    return;
  }
  state_->last_tests.push_back(named.test);
  state_->show({.type = Record::Type::kFinding, .finding = named});
  if (state_->stops_at(finding)) state_->stop(kStopAtFirst, Verdict::kErrors);
}

bool Recorder::stops_at(const Finding& finding) const {
  const std::lock_guard lock(state_->mutex);
  return state_->stops_at(finding);
}

void Recorder::sight(const std::string& key, const Finding& finding) {
  const std::lock_guard lock(state_->mutex);
  if (!state_->leaves_out(finding.kernel) && state_->sightings.insert(key).second)
    state_->append(
        {.type = Record::Type::kSighting, .name = key, .finding = in_current_test(finding)});
}

void Recorder::settle(const std::string& key) {
  const std::lock_guard lock(state_->mutex);
  if (state_->sightings.erase(key) != 0)
    state_->append({.type = Record::Type::kSettled, .name = key});
}

Candidates Recorder::candidates(const Finding& finding) const {
  const std::lock_guard lock(state_->mutex);
  return state_->suppressions.candidates(finding, state_->sources);
}

void Recorder::unsupported(std::string_view reason, const Location& location) {
  state_->mutex.lock();  // for good
  state_->refuse(reason, location);
}

void Recorder::incomplete(std::string_view reason) {
  const std::lock_guard lock(state_->mutex);
  state_->append({.type = Record::Type::kIncomplete, .text = std::string(reason)});
}

void Recorder::note(std::string_view text) {
  const std::lock_guard lock(state_->mutex);
  if (state_->notes.emplace(text).second) {
    state_->show({.type = Record::Type::kNote, .text = std::string(text)});
  }
}

void Recorder::source(std::string_view name, std::string_view text,
                      const std::function<Location()>& origin) {
  const std::lock_guard lock(state_->mutex);
  Record record{
      .type = Record::Type::kSource, .name = std::string(name), .text = std::string(text)};
  if (state_->sources.strings().contains(record.name)) return;
  if (origin) record.location = origin();
  state_->sources.add(record.name, record.text);
  state_->append(record);
}

void Recorder::progress(std::uint64_t blocks_done, std::uint64_t blocks) {
  state_->tally->blocks_done.store(blocks_done, std::memory_order_relaxed);
  state_->tally->blocks.store(blocks, std::memory_order_relaxed);
}

void Recorder::end() {
  if (getpid() != state_->owner) return;
  const std::lock_guard lock(state_->mutex);
  state_->append({.type = Record::Type::kEnd});
}

}  // namespace gridlock::report
