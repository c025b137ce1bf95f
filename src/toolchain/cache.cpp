// An entry is a folder KEY-INPUTS, named by the hashes of its key and of the files that it read.
// KEY.inputs lists those files, as of the last build, and KEY.lock lets one process build at a
// time. An entry never changes; its time of change is when it was last used.
#include "toolchain/cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <set>
#include <stdexcept>

#include "toolchain/process.h"

namespace gridlock::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLayout = "v1";
constexpr std::string_view kSeal = ".seal";  // in an entry: the hash of its other files
constexpr std::uint64_t kDefaultLimitMb = 2048;
constexpr size_t kHashDigits = 32;

bool make_writable_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  return access(folder.c_str(), W_OK | X_OK) == 0;
}

// For a user with no home. Programs are run from it, so it must be no one else's.
fs::path private_temporary_folder() {
  fs::path folder = fs::temp_directory_path() / fmt::format("gridlock-cache-{}", geteuid());
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) throw_errno("make", folder);
  struct stat status {};
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != geteuid()) {
    throw std::runtime_error(
        fmt::format("{} is not your own folder; set GRIDLOCK_CACHE", folder.string()));
  }
  return folder;
}

std::uint64_t users_limit() {
  const std::string text = environment_variable("GRIDLOCK_CACHE_MB");
  if (text.empty()) return kDefaultLimitMb << 20;
  std::uint32_t megabytes = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), megabytes);
  if (error != std::errc() || *end != '\0') {
    throw std::runtime_error(fmt::format("GRIDLOCK_CACHE_MB is '{}', not a whole number", text));
  }
  return std::uint64_t{megabytes} << 20;
}

// A lock on a file or folder that is still there once the lock is held; none if that fails.
Descriptor lock(const fs::path& path, int open_flags, int operation) {
  Descriptor file(open(path.c_str(), open_flags | O_CLOEXEC, 0666));
  if (!file) return file;
  while (flock(file.get(), operation) != 0) {
    if (errno != EINTR) return Descriptor();
  }
  struct stat held {};
  struct stat named {};
  if (fstat(file.get(), &held) == 0 && stat(path.c_str(), &named) == 0 &&
      held.st_ino == named.st_ino) {
    return file;
  }
  errno = ESTALE;
  return Descriptor();
}

Descriptor wait_for_turn(const fs::path& path) {
  for (;;) {
    if (Descriptor turn = lock(path, O_RDWR | O_CREAT, LOCK_EX)) return turn;
    if (errno != ESTALE) throw_errno("write to the cache, at", path);
  }
}

std::string hash_of_file(const fs::path& path) {
  const std::optional<std::string> bytes = try_read_file(path);
  return bytes ? content_hash(*bytes) : "absent";
}

std::string hash_of_inputs(std::string_view list) {
  std::string all;
  for (const std::string_view path : split_lines(list)) all += hash_of_file(path);
  return content_hash(all.append(list));
}

std::string hash_of_products(const fs::path& folder) {
  std::set<fs::path> files(fs::recursive_directory_iterator(folder), {});
  files.erase(folder / kSeal);
  std::string all;
  for (const fs::path& file : files) {
    all += fmt::format("{} {} {}\n", file.lexically_relative(folder).string(),
                       access(file.c_str(), X_OK), hash_of_file(file));
  }
  return content_hash(all);
}

std::optional<Cache::Entry> use(const fs::path& folder) {
  Descriptor held = lock(folder, O_RDONLY | O_DIRECTORY, LOCK_SH);
  if (!held || try_read_file(folder / kSeal) != hash_of_products(folder)) {
    return std::nullopt;
  }
  futimens(held.get(), nullptr);
  return Cache::Entry{folder, std::move(held)};
}

std::optional<Cache::Entry> find(const std::string& stem) {
  const std::optional<std::string> list = try_read_file(stem + ".inputs");
  return list ? use(stem + "-" + hash_of_inputs(*list)) : std::nullopt;
}

// An input that was saved during the build may not be what the compiler read.
bool changed_since(const std::set<fs::path>& inputs, fs::file_time_type start) {
  const fs::file_time_type now = fs::file_time_type::clock::now();
  return std::ranges::any_of(inputs, [&](const fs::path& input) {
    std::error_code error;
    const fs::file_time_type changed = fs::last_write_time(input, error);
    return !error && changed > start && changed <= now;
  });
}

Cache::Entry add(const std::string& stem, const Cache::Build& build) {
  const fs::path partial = stem + ".partial";
  fs::remove_all(partial);
  fs::create_directory(partial);
  Descriptor held = lock(partial, O_RDONLY | O_DIRECTORY, LOCK_SH);
  try {
    const fs::file_time_type start = fs::file_time_type::clock::now();
    std::set<fs::path> inputs;
    for (const fs::path& input : build(partial)) {
      if (!input.native().starts_with(partial.native())) inputs.insert(absolute(input));
    }
    std::string list;
    for (const fs::path& input : inputs) list += input.string() + "\n";
    write_file(partial / kSeal, hash_of_products(partial));

    std::string folder = stem + "-" + hash_of_inputs(list);
    // Under this name no later check finds it.
    if (changed_since(inputs, start)) folder += fmt::format("-{}", getpid());
    write_file(stem + ".inputs", list);
    if (std::optional<Cache::Entry> same = use(folder)) {
      fs::remove_all(partial);
      return std::move(*same);
    }
    fs::remove_all(folder);
    fs::rename(partial, folder);
    return {folder, std::move(held)};
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(partial, ignored);
    fs::remove(stem + ".lock", ignored);
    throw;
  }
}

std::uint64_t size_of(const fs::path& folder) {
  std::uint64_t bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error)) {
    std::error_code not_a_file;
    const std::uintmax_t size = file->file_size(not_a_file);
    if (!not_a_file) bytes += size;
  }
  return bytes;
}

// Removes what killed builds left, then the entries used longest ago, down to the limit.
void evict(const fs::path& root, std::uint64_t limit) {
  std::error_code ignored;
  std::set<std::pair<fs::file_time_type, fs::path>> entries;
  for (const fs::directory_entry& item : fs::directory_iterator(root)) {
    if (!item.is_directory(ignored)) continue;
    const bool partial = item.path().extension() == ".partial";
    entries.emplace(partial ? fs::file_time_type::min() : item.last_write_time(ignored), item);
  }
  std::uint64_t total = size_of(root);
  for (const auto& [used, folder] : entries) {
    if (total <= limit && used != fs::file_time_type::min()) break;
    const std::string stem = root / folder.filename().string().substr(0, kHashDigits);
    const Descriptor turn = lock(stem + ".lock", O_RDWR | O_CREAT, LOCK_EX | LOCK_NB);
    const Descriptor unused = lock(folder, O_RDONLY | O_DIRECTORY, LOCK_EX | LOCK_NB);
    if (!turn || !unused) continue;
    total -= std::min(total, size_of(folder));
    fs::remove_all(folder, ignored);
    if (!find(stem)) fs::remove(stem + ".inputs", ignored);
    fs::remove(stem + ".lock", ignored);
  }
}

}  // namespace

fs::path users_cache_folder() {
  if (const fs::path chosen = environment_variable("GRIDLOCK_CACHE"); !chosen.empty())
    return absolute(chosen);
  fs::path base = environment_variable("XDG_CACHE_HOME");
  std::error_code error;
  if (const fs::path home = environment_variable("HOME");
      base.empty() && is_directory(home, error)) {
    base = home / ".cache";
  }
  if (base.is_absolute() && make_writable_folder(base / "gridlock")) return base / "gridlock";
  return private_temporary_folder();
}

Cache::Cache() : Cache(users_cache_folder(), users_limit()) {}

Cache::Cache(fs::path folder, std::uint64_t limit_bytes)
    : folder_(std::move(folder)), limit_bytes_(limit_bytes) {}

Cache::Entry Cache::get(std::span<const std::string> key, const Build& build) const {
  std::string joined;
  for (const std::string& part : key) joined += fmt::format("{}:{}", part.size(), part);
  const fs::path root = absolute(folder_) / kLayout;
  const std::string stem = root / content_hash(joined);
  if (std::optional<Entry> entry = find(stem)) return std::move(*entry);

  make_writable_folder(root);
  Descriptor turn = wait_for_turn(stem + ".lock");
  if (std::optional<Entry> entry = find(stem)) return std::move(*entry);
  Entry entry = add(stem, build);
  turn = Descriptor();
  evict(root, limit_bytes_);
  return entry;
}

std::string tool_identity(const fs::path& program) {
  const fs::path file = fs::canonical(program);
  return fmt::format("{} {} {}", file.string(), fs::file_size(file),
                     fs::last_write_time(file).time_since_epoch().count());
}

std::vector<fs::path> parse_dependencies(std::string_view rules) {
  std::vector<fs::path> files;
  std::string word;
  bool in_targets = true;
  const auto finish_word = [&] {
    if (!in_targets && !word.empty()) files.emplace_back(word);
    word.clear();
  };
  for (size_t at = 0; at < rules.size(); ++at) {
    const char c = rules[at];
    const char next = at + 1 < rules.size() ? rules[at + 1] : '\n';
    if ((c == '\\' && (next == ' ' || next == '#')) || (c == '$' && next == '$')) {
      word += rules[++at];
    } else if (c == '\\' && next == '\n') {
      finish_word();
      ++at;
    } else if (c == ':' && in_targets && (next == ' ' || next == '\n')) {
      finish_word();
      in_targets = false;
    } else if (c == ' ' || c == '\t' || c == '\n') {
      finish_word();
      in_targets = in_targets || c == '\n';
    } else {
      word += c;
    }
  }
  finish_word();
  return files;
}

std::string content_hash(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace gridlock::toolchain
