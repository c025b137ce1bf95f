#include "api/cuda/images.h"

#include <cstdint>
#include <cstring>
#include <span>

#include "api/common/process.h"
#include "base/unsupported.h"
#include "ptx/fatbin.h"

namespace gridlock::cuda {
namespace {

// None holds a zero, so they can be compared with the start of a text of any length.
constexpr std::string_view kWrapperMagic = "\xb1\x43\x62\x46";
constexpr std::string_view kFatBinaryMagic = "\x50\xed\x55\xba";
constexpr std::string_view kElfMagic = "\177ELF";

// In memory, only its own header says where a fat binary ends.
std::size_t fat_binary_size(const char* start) {
  std::uint16_t header = 0;
  std::uint64_t entries = 0;
  std::memcpy(&header, start + 6, sizeof header);
  std::memcpy(&entries, start + 8, sizeof entries);
  return header + entries;
}

std::vector<std::string> texts_of(ptx::ChosenPtx chosen) {
  if (!chosen.caveat.empty()) api::note(chosen.caveat);
  return std::move(chosen.texts);
}

}  // namespace

std::vector<std::string> ptx_in_image(const void* image) {
  const auto* const start = static_cast<const char*>(image);
  const std::string_view magic(start, strnlen(start, kWrapperMagic.size()));
  if (magic == kWrapperMagic) return texts_of(ptx::ptx_in_wrapper(image));
  return ptx_in_file(
      {start, magic == kFatBinaryMagic ? fat_binary_size(start) : std::strlen(start)});
}

std::vector<std::string> ptx_in_file(std::string_view contents) {
  if (contents.starts_with(kFatBinaryMagic)) {
    return texts_of(ptx::ptx_in_fat_binary(std::as_bytes(std::span(contents))));
  }
  if (contents.starts_with(kElfMagic)) {
    throw Unsupported(
        "the module is a cubin, which holds no PTX: load PTX, or a fat binary that has some");
  }
  return {std::string(contents.substr(0, contents.find('\0')))};
}

}  // namespace gridlock::cuda
