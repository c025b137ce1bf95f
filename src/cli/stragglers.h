// The processes that a program leaves running, and that the check is about to kill.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gridlock::cli {

struct Straggler {
  std::string name;
  bool has_gpu_library = false;  // it links one, or has loaded one
};

// Those that have made no call, and so have no records in the run's folder to speak for them.
// It gives a process that is still starting a moment to load its libraries.
std::vector<Straggler> find_stragglers(const std::filesystem::path& run_folder);

}  // namespace gridlock::cli
