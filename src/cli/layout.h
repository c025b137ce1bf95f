// Where gridlock's other files are. They are found from the command's own path, so that an
// installation can be moved.
#pragma once

#include <filesystem>
#include <vector>

namespace gridlock::cli {

inline std::filesystem::path command_folder() {
  return std::filesystem::canonical("/proc/self/exe").parent_path();
}

inline std::filesystem::path library_folder() {
  return command_folder().parent_path() / "lib/gridlock";
}

inline std::filesystem::path redirect_library() {
  return library_folder() / "libgridlock_redirect.so";
}

inline std::filesystem::path opencl_library() { return library_folder() / "libgridlock_opencl.so"; }

// scripts/setup puts a toolkit here if the machine has none.
inline std::vector<std::filesystem::path> own_toolkits() {
  return {command_folder().parent_path() / "cuda"};
}

}  // namespace gridlock::cli
