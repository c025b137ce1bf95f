// After a heading and the hash of the rest come the type and two lists. A number is in decimal, on
// a line of its own; a list is its count and its texts; a text is its size and its bytes.
#include "api/opencl/binary.h"

#include <fmt/core.h>

#include <charconv>

#include "toolchain/cache.h"

namespace gridlock::opencl {
namespace {

std::string heading_for(std::string_view body) {
  return fmt::format("gridlock OpenCL binary, version 1, {}\n", toolchain::content_hash(body));
}

std::optional<size_t> take_number(std::string_view& rest) {
  size_t number = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
  if (error != std::errc() || end == rest.end() || *end != '\n') return std::nullopt;
  rest = {end + 1, rest.end()};
  return number;
}

bool take_list(std::string_view& rest, std::vector<std::string>& texts) {
  const std::optional<size_t> count = take_number(rest);
  while (count && texts.size() < *count) {
    const std::optional<size_t> size = take_number(rest);
    if (!size || *size > rest.size()) return false;
    texts.emplace_back(rest.substr(0, *size));
    rest.remove_prefix(*size);
  }
  return count.has_value();
}

}  // namespace

std::string encode(const Binary& binary) {
  std::string body = fmt::format("{}\n", binary.type);
  for (const std::vector<std::string>* list : {&binary.units, &binary.sources}) {
    body += fmt::format("{}\n", list->size());
    for (const std::string& text : *list) body += fmt::format("{}\n{}", text.size(), text);
  }
  return heading_for(body) + body;
}

std::optional<Binary> decode(std::string_view bytes) {
  const size_t heading_size = bytes.find('\n') + 1;
  std::string_view rest = bytes.substr(heading_size);
  if (bytes.substr(0, heading_size) != heading_for(rest)) return std::nullopt;
  const std::optional<size_t> type = take_number(rest);
  Binary binary;
  if (!type || !take_list(rest, binary.units) || !take_list(rest, binary.sources) ||
      binary.units.empty()) {
    return std::nullopt;
  }
  binary.type = *type;
  return binary;
}

}  // namespace gridlock::opencl
