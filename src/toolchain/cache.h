// Builds, kept by content. Any number of processes may share the cache: an entry appears whole
// or not at all, a damaged one is built again, and one in use is not evicted.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace gridlock::toolchain {

class Cache {
 public:
  // The files of one build. They stay for as long as this does.
  struct Entry {
    std::filesystem::path folder;
    Descriptor lock;
  };

  // Writes its products into the empty folder, which is moved afterwards. Returns the files that
  // it read and the key doesn't hold, such as headers. If it throws, nothing is kept.
  using Build = std::function<std::vector<std::filesystem::path>(const std::filesystem::path&)>;

  Cache();  // the user's: GRIDLOCK_CACHE and GRIDLOCK_CACHE_MB, or their defaults
  Cache(std::filesystem::path folder, std::uint64_t limit_bytes);

  // The key has all that decides the build but those files: the tool's identity, flags, texts.
  Entry get(std::span<const std::string> key, const Build& build) const;

  const std::filesystem::path& folder() const { return folder_; }
  std::uint64_t limit_bytes() const { return limit_bytes_; }

 private:
  std::filesystem::path folder_;
  std::uint64_t limit_bytes_;
};

// For a key: changes when the tool is replaced.
std::string tool_identity(const std::filesystem::path& program);

// The prerequisites of the Make rules that a compiler wrote for -MD.
std::vector<std::filesystem::path> parse_dependencies(std::string_view rules);

// 32 hexadecimal digits.
std::string content_hash(std::string_view bytes);

// Each folder in it counts as an entry, which a shared lock keeps from being removed.
std::filesystem::path users_cache_folder();

}  // namespace gridlock::toolchain
