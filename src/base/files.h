// Whole files. Failures throw std::system_error, with the path in the message.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gridlock {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

[[noreturn]] void throw_errno(std::string_view action, const std::filesystem::path& path);

Descriptor open_file(const std::filesystem::path& path, int flags);  // the flags of open(2)
std::string read_rest(const Descriptor& file, const std::filesystem::path& path);
void write_all(const Descriptor& file, std::string_view bytes, const std::filesystem::path& path);

std::string read_file(const std::filesystem::path& path);
std::optional<std::string> try_read_file(const std::filesystem::path& path);  // regular files only

// Afterwards the file has all of the bytes, or is as it was.
void write_file(const std::filesystem::path& path, std::string_view bytes);

// Without their line ends (LF or CRLF) or a byte-order mark.
std::vector<std::string_view> split_lines(std::string_view text);

// A new folder that goes, with its contents, when this does.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(
      const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace gridlock
