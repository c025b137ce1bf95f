#include "base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace gridlock {

namespace fs = std::filesystem;

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void throw_errno(std::string_view action, const fs::path& path) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(),
                          fmt::format("cannot {} {}", action, path.string()));
}

Descriptor open_file(const fs::path& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (!file) throw_errno((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path);
  return file;
}

std::string read_rest(const Descriptor& file, const fs::path& path) {
  std::string bytes;
  std::array<char, 1 << 16> buffer;
  while (const ssize_t count = read(file.get(), buffer.data(), buffer.size())) {
    if (count > 0) {
      bytes.append(buffer.data(), count);
    } else if (errno != EINTR) {
      throw_errno("read", path);
    }
  }
  return bytes;
}

void write_all(const Descriptor& file, std::string_view bytes, const fs::path& path) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.get(), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EINTR) {
      throw_errno("write", path);
    }
  }
}

std::string read_file(const fs::path& path) { return read_rest(open_file(path, O_RDONLY), path); }

std::optional<std::string> try_read_file(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return std::nullopt;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  return read_rest(file, path);
}

void write_file(const fs::path& path, std::string_view bytes) {
  std::error_code ignored;
  // A device or a pipe must not be replaced by a file, nor a link by its target's new text.
  if (fs::is_other(path, ignored)) return write_all(open_file(path, O_WRONLY), bytes, path);
  const fs::path target = fs::is_symlink(path, ignored) ? fs::weakly_canonical(path) : path;

  const fs::path partial = fmt::format("{}.{}.partial", target.string(), gettid());
  try {
    const Descriptor file(open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!file) throw_errno("write", path);
    write_all(file, bytes, path);
    if (rename(partial.c_str(), target.c_str()) != 0) throw_errno("write", path);
  } catch (const std::system_error&) {
    fs::remove(partial, ignored);
    throw;
  }
}

std::vector<std::string_view> split_lines(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(line);
  }
  return lines;
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string pattern = fs::absolute(parent) / "gridlock-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw_errno("make a folder in", parent);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace gridlock
