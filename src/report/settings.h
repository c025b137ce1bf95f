// What the command tells the processes that it checks.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace gridlock::report {

// Names the folder of one run. It holds the settings, and each process's records.
inline constexpr const char* kRunVariable = "GRIDLOCK_RUN";

// Memory keeps a bit for each.
inline constexpr unsigned kMostDevices = 32;

struct Settings {
  std::filesystem::path folder{};
  std::string gpu{};  // a name that machine::find_gpu knows
  std::uint64_t seed = 1;
  unsigned schedules = 0;  // 0 leaves the number to a budget
  unsigned jobs = 1;
  bool usual_timing = false;  // a faulty launch gives the results that a real GPU usually would
  unsigned devices = 0;       // 0 gives one, and tells a program that counts them of the option

  // The Recorder applies the rest.
  std::string kernel{};            // a regular expression; empty checks every kernel
  std::uint64_t repeats = 0;       // launches to check of each kernel and shape; 0 for all
  std::uint64_t max_launches = 0;  // 0 for no limit
  bool stop_at_first = false;
  bool warnings_as_errors = false;
  bool default_suppressions = true;
  // The name and the text of each. The command reads them, since a pipe can be read only once.
  std::vector<std::pair<std::string, std::string>> suppression_files{};
};

void write_settings(const Settings& settings);  // into its folder

// Empty if this process was not started under `gridlock check`.
std::optional<Settings> settings_from_environment();

}  // namespace gridlock::report
