#include "api/cuda/images.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "api/common/process.h"
#include "api/cuda/error.h"
#include "base/files.h"
#include "base/unsupported.h"
#include "ptx/fatbin.h"

namespace gridlock::cuda {
namespace {

// None holds a zero, so they can be compared with the start of a text of any length.
constexpr std::string_view kWrapperMagic = "\xb1\x43\x62\x46";
constexpr std::string_view kFatBinaryMagic = "\x50\xed\x55\xba";
constexpr std::string_view kArchiveMagic = "!<arch>";
constexpr std::string_view kElfMagic = "\177ELF";

// In memory, only its own header says where a fat binary ends.
std::size_t fat_binary_size(const char* start) {
  std::uint16_t header = 0;
  std::uint64_t entries = 0;
  std::memcpy(&header, start + 6, sizeof header);
  std::memcpy(&entries, start + 8, sizeof entries);
  return header + entries;
}

ptx::Bundle bundle_of(ptx::ChosenPtx chosen) {
  if (!chosen.caveat.empty()) api::note(chosen.caveat);
  return {std::move(chosen.texts)};
}

std::vector<std::string> parts_of(ptx::Bundle bundle) {
  for (const auto& [name, text] : bundle.sources) api::record_source(name, text);
  return std::move(bundle.parts);
}

ptx::Bundle bundle_in(std::string_view contents) {
  if (contents.starts_with(kFatBinaryMagic)) {
    return bundle_of(ptx::ptx_in_fat_binary(std::as_bytes(std::span(contents))));
  }
  if (contents.starts_with(kElfMagic)) {
    throw Unsupported(
        "the module is a cubin, which holds no PTX: load PTX, or a fat binary that has some");
  }
  return ptx::unpack(contents.substr(0, contents.find('\0')));
}

}  // namespace

std::vector<std::string> ptx_in_image(const void* image) {
  const auto* const start = static_cast<const char*>(image);
  const std::string_view magic(start, strnlen(start, kWrapperMagic.size()));
  if (magic == kWrapperMagic) return parts_of(bundle_of(ptx::ptx_in_wrapper(image)));
  return ptx_in_file(
      {start, magic == kFatBinaryMagic ? fat_binary_size(start) : std::strlen(start)});
}

std::vector<std::string> ptx_in_file(std::string_view contents) {
  return parts_of(bundle_in(contents));
}

std::string read_image(const char* path) {
  std::optional<std::string> contents = try_read_file(&pointee(path));
  if (!contents)
    fail(CUDA_ERROR_FILE_NOT_FOUND, std::string("there is no file to read at ") + path);
  return std::move(*contents);
}

// A log is two options: a buffer, and its size, which becomes the size of the text.
void clear_logs(unsigned count, const CUjit_option* options, void** values) {
  require(count == 0 || (options != nullptr && values != nullptr), "the options are null");
  const auto value_of = [&](CUjit_option option) {
    const CUjit_option* const found = std::find(options, options + count, option);
    return found == options + count ? nullptr : &values[found - options];
  };
  for (const auto& [log, log_size] :
       {std::pair(CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES),
        std::pair(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)}) {
    void** const buffer = value_of(log);
    void** const size = value_of(log_size);
    if (buffer == nullptr || size == nullptr || *size == nullptr) continue;
    store_if_wanted(static_cast<char*>(*buffer), '\0');
    *size = nullptr;
  }
}

void add_to_link(ptx::Bundle& linked, std::string_view input) {
  // A kernel that needs one of a library's functions is refused by that function's name.
  if (!input.starts_with(kArchiveMagic)) linked.add(bundle_in(input));
}

}  // namespace gridlock::cuda
