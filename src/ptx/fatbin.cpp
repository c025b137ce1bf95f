#include "ptx/fatbin.h"

#include <fmt/core.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <tuple>
#include <utility>

#include "base/unsupported.h"
#include "ptx/limits.h"

namespace gridlock::ptx {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::uint32_t kWrapperMagic = 0x466243b1;
constexpr std::uint32_t kHeaderMagic = 0xba55ed50;
constexpr std::uint32_t kModelTarget = 90;
constexpr std::uint16_t kPtxKind = 1;
constexpr std::uint16_t kMachineCodeKind = 2;
constexpr std::uint64_t kLz4Flag = 0x2000;
constexpr std::uint64_t kZstdFlag = 0x8000;
constexpr std::uint64_t kArchitectureSpecificFlag = 0x100000;  // compute_90a

struct Wrapper {
  std::uint32_t magic;
  std::uint32_t version;
  const std::byte* fat_binary;
  const std::byte* const* objects;  // version 2 only; ends with null
};

struct Header {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t size;
  std::uint64_t entries_size;
};

struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t size;
  std::uint64_t payload_size;
  std::uint32_t compressed_size;
  std::uint32_t unknown_at_20[2];
  std::uint32_t target;
  std::uint64_t unknown_at_32;
  std::uint64_t flags;
  std::uint64_t unknown_at_48;
  std::uint64_t plain_size;
};
static_assert(sizeof(EntryHeader) == 64);

// In the order of a driver's preference: 80, 90, 90a.
struct Architecture {
  std::uint32_t number = 0;
  bool is_specific = false;

  auto operator<=>(const Architecture&) const = default;
  std::string name() const { return fmt::format("{}{}", number, is_specific ? "a" : ""); }
};

struct Entry {
  EntryHeader header;
  Bytes payload;

  Architecture architecture() const {
    return {header.target, (header.flags & kArchitectureSpecificFlag) != 0};
  }
};

[[noreturn]] void damaged(std::string_view how) {
  throw Unsupported(fmt::format("the program's fat binary is damaged: {}", how));
}

Bytes take_front(Bytes& bytes, std::uint64_t size) {
  if (size > bytes.size()) damaged("it is cut short");
  const Bytes front = bytes.first(size);
  bytes = bytes.subspan(size);
  return front;
}

template <class T>
T peek(Bytes bytes) {
  T value;
  std::memcpy(&value, take_front(bytes, sizeof value).data(), sizeof value);
  return value;
}

Header read_header(Bytes fat_binary) {
  const auto header = peek<Header>(fat_binary);
  if (header.magic != kHeaderMagic || header.size < sizeof header) damaged("its header is wrong");
  return header;
}

std::vector<Entry> entries_of(Bytes fat_binary, std::uint16_t kind) {
  const Header header = read_header(fat_binary);
  take_front(fat_binary, header.size);
  Bytes rest = take_front(fat_binary, header.entries_size);
  std::vector<Entry> entries;
  while (!rest.empty()) {
    const auto entry = peek<EntryHeader>(rest);
    if (entry.size < sizeof entry) damaged("an entry's header is wrong");
    take_front(rest, entry.size);
    const Bytes payload = take_front(rest, entry.payload_size);
    if (entry.kind == kind) entries.push_back({entry, payload});
  }
  return entries;
}

std::string decompress(Entry entry) {
  const Bytes packed = take_front(entry.payload, entry.header.compressed_size);
  std::string text(entry.header.plain_size, '\0');
  if ((entry.header.flags & kZstdFlag) != 0) {
    const std::size_t size =
        ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size());
    if (ZSTD_isError(size) != 0) damaged(fmt::format("zstd says: {}", ZSTD_getErrorName(size)));
  } else if (packed.size() > kMaxTextBytes ||
             LZ4_decompress_safe(reinterpret_cast<const char*>(packed.data()), text.data(),
                                 static_cast<int>(packed.size()),
                                 static_cast<int>(text.size())) < 0) {
    damaged("its LZ4 block is not valid");
  }
  return text;
}

std::string text_of(const Entry& entry) {
  const bool compressed = (entry.header.flags & (kLz4Flag | kZstdFlag)) != 0;
  if ((compressed ? entry.header.plain_size : entry.payload.size()) > kMaxTextBytes) {
    throw Unsupported(
        fmt::format("the program's PTX is over the limit of {} MiB", kMaxTextBytes >> 20));
  }
  std::string text = compressed ? decompress(entry)
                                : std::string(reinterpret_cast<const char*>(entry.payload.data()),
                                              entry.payload.size());
  text.resize(std::strlen(text.c_str()));  // drops the padding
  return text;
}

// Machine code runs only on its own generation of GPUs.
std::optional<Architecture> machine_code_to_load(Bytes fat_binary) {
  std::optional<Architecture> best;
  for (const Entry& entry : entries_of(fat_binary, kMachineCodeKind)) {
    if (entry.header.target != kModelTarget) continue;
    best = std::max(best.value_or(Architecture{}), entry.architecture());
  }
  return best;
}

// libcudadevrt, which nvcc links into relocatable code. gridlock has its own calls in its place.
bool is_device_runtime(std::string_view text) {
  const std::size_t call = text.find(" __cudaCDP2GetLastError");
  return call != text.npos && text.substr(text.rfind('\n', call) + 1).starts_with(".visible");
}

// Gathers the best PTX of several fat binaries.
class Selection {
 public:
  void add(Bytes fat_binary) {
    std::vector<Entry> entries = entries_of(fat_binary, kPtxKind);
    if (entries.empty()) return;
    const std::optional<Architecture> loaded = machine_code_to_load(fat_binary);
    const Architecture best =
        std::ranges::max(entries, {}, [&](const Entry& entry) {
          // PTX that is too new for the GPU still runs here, the oldest and plainest first.
          const Architecture own = entry.architecture();
          const bool runs = own.number <= kModelTarget;
          return std::tuple(own == loaded, runs,
                            runs ? own : Architecture{~own.number, !own.is_specific});
        }).architecture();
    for (const Entry& entry : entries) {
      if (entry.architecture() != best) continue;
      std::string text = text_of(entry);
      if (is_device_runtime(text)) return;
      chosen_.texts.push_back(std::move(text));
    }
    if (!loaded || best == *loaded) return;
    chosen_.caveat = fmt::format(
        "the GPU would run the program's machine code for sm_{0}, but what was checked is its PTX "
        "for compute_{1}; build it under 'gridlock build', or add -gencode "
        "arch=compute_{0},code=compute_{0}",
        loaded->name(), best.name());
  }

  ChosenPtx finish() {
    if (!chosen_.texts.empty()) return std::move(chosen_);
    throw Unsupported(
        fmt::format("the program holds no PTX: build it under 'gridlock build', or with -gencode "
                    "arch=compute_{0},code=compute_{0}",
                    kModelTarget));
  }

 private:
  ChosenPtx chosen_;
};

// In a loaded program, only its own header says where a fat binary ends.
Bytes fat_binary_at(const std::byte* start) {
  if (start == nullptr) damaged("its wrapper is empty");
  const Header header = read_header({start, sizeof(Header)});
  return {start, header.size + header.entries_size};
}

}  // namespace

ChosenPtx ptx_in_fat_binary(std::span<const std::byte> fat_binary) {
  Selection selection;
  selection.add(fat_binary);
  return selection.finish();
}

ChosenPtx ptx_in_wrapper(const void* wrapper) {
  const auto* fields = static_cast<const Wrapper*>(wrapper);
  if (fields == nullptr || fields->magic != kWrapperMagic) damaged("its wrapper is wrong");
  Selection selection;
  if (fields->version == 1) {
    selection.add(fat_binary_at(fields->fat_binary));
  } else if (fields->version == 2) {
    for (const auto* object = fields->objects; object != nullptr && *object != nullptr; ++object) {
      selection.add(fat_binary_at(*object));
    }
  } else {
    throw Unsupported(
        fmt::format("fat binary wrappers of version {} are not supported", fields->version));
  }
  return selection.finish();
}

}  // namespace gridlock::ptx
