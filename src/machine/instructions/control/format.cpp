#include "machine/instructions/control/format.h"

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "base/half_float.h"
#include "isa/addresses.h"

namespace gridlock::machine {
namespace {

// A wider field would only let a program make gridlock run out of memory.
constexpr int kMaxField = 1 << 16;

class Formatter {
 public:
  Formatter(const ReadByte& read, std::string_view format, u64 arguments)
      : read_(read), rest_(format), arguments_(arguments) {}

  Formatted run() {
    while (!rest_.empty()) {
      const std::string_view start = rest_;
      if (!skip("%")) {
        result_.text += take(std::min(rest_.find('%'), rest_.size()));
      } else if (skip("%")) {
        result_.text += '%';
      } else if (!convert()) {
        result_.text += start.substr(0, start.size() - rest_.size());
      }
    }
    return std::move(result_);
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::string_view take_any_of(const char* letters) {
    return take(rest_.find_first_not_of(letters));
  }
  bool skip(std::string_view text) { return rest_.starts_with(text) && !take(text.size()).empty(); }

  u64 next_bits(u32 size) {
    used_ = round_up(used_, size);
    u64 bits = 0;
    for (u32 i = 0; i < size; ++i) bits |= u64{read_(arguments_ + used_++)} << 8 * i;
    return bits;
  }

  int number() {
    if (skip("*")) {
      ++result_.arguments;
      return std::clamp(static_cast<s32>(next_bits(4)), -kMaxField, kMaxField);
    }
    int value = 0;
    for (const char digit : take_any_of("0123456789")) {
      value = std::min(10 * value + (digit - '0'), kMaxField);
    }
    return value;
  }

  template <class T>
  void append(const std::string& conversion, T value) {
    const std::string format = "%" + flags_ + "*.*" + conversion;
    std::string text(std::snprintf(nullptr, 0, format.c_str(), width_, precision_, value), '\0');
    std::snprintf(text.data(), text.size() + 1, format.c_str(), width_, precision_, value);
    result_.text += text;
  }

  void append_number(char letter, bool is_float, u64 bits, u32 size) {
    if (is_float) {
      return append({letter}, size == 8   ? std::bit_cast<double>(bits)
                              : size == 4 ? std::bit_cast<float>(static_cast<u32>(bits))
                                          : f16_to_float(bits));
    }
    const u32 spare = 64 - 8 * size;
    const bool is_signed = letter == 'd' || letter == 'i';
    const u64 value = is_signed ? static_cast<s64>(bits << spare) >> spare : bits << spare >> spare;
    append({'l', 'l', letter}, static_cast<unsigned long long>(value));
  }

  // False if what follows the % is no conversion.
  bool convert() {
    flags_ = take_any_of("-+ #0");
    width_ = number();
    precision_ = skip(".") ? number() : -1;
    const u32 elements = skip("v") ? std::clamp(number(), 1, 16) : 0;  // OpenCL's vectors
    const std::string_view length = take_any_of("hlzjtL");
    const u32 size = length == "hh"                     ? 1
                     : length == "h"                    ? 2
                     : length.empty() || length == "hl" ? 4
                                                        : 8;
    if (rest_.empty()) return false;
    const char letter = take(1)[0];
    const bool is_float = std::string_view("fFeEgGaA").find(letter) != std::string_view::npos;
    if (letter == 's') {
      const u64 address = next_bits(8);
      append("s", address != 0 ? read_string(read_, address, precision_).c_str() : "(null)");
    } else if (letter == 'c') {
      append("c", static_cast<int>(next_bits(4)));
    } else if (letter == 'p') {
      append("p", reinterpret_cast<void*>(next_bits(8)));
    } else if (!is_float && std::string_view("diouxX").find(letter) == std::string_view::npos) {
      return false;
    } else if (elements == 0) {
      append_number(letter, is_float, next_bits(is_float ? 8 : std::max(size, 4U)),
                    is_float ? 8 : size);
    } else {
      const u32 room = size * std::bit_ceil(elements);
      used_ = round_up(used_, room);
      for (u32 i = 0; i < elements; ++i) {
        if (i > 0) result_.text += ',';
        append_number(letter, is_float, next_bits(size), size);
      }
      used_ = round_up(used_, room);
    }
    ++result_.arguments;
    return true;
  }

  const ReadByte& read_;
  std::string_view rest_;
  u64 arguments_;
  u64 used_ = 0;
  std::string flags_;
  int width_ = 0;
  int precision_ = -1;
  Formatted result_;
};

}  // namespace

std::string read_string(const ReadByte& read, u64 address, s64 limit) {
  std::string text;
  while (text.size() < static_cast<u64>(limit)) {
    const u8 byte = read(address + text.size());
    if (byte == 0) break;
    text += static_cast<char>(byte);
  }
  return text;
}

Formatted format_arguments(const ReadByte& read, u64 format, u64 arguments) {
  return Formatter(read, read_string(read, format), arguments).run();
}

}  // namespace gridlock::machine
