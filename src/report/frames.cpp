#include "report/frames.h"

#include <cxxabi.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "base/integers.h"

namespace gridlock::report {
namespace {

// Library kernels carry template arguments by the kilobyte.
constexpr size_t kLongestName = 100;

// The toolkit that built a program need not be on this machine, so its usual places are known.
bool is_in_usual_place(std::string_view path) {
  for (const char* start : {"/usr/include/", "/usr/lib/", "/usr/local/cuda/", "/usr/local/cuda-",
                            "/opt/cuda/", "/opt/nvidia/"}) {
    if (path.starts_with(start)) return true;
  }
  for (const char* part : {"-linux/include/", "/include/c++/", "/lib/gcc/", "/include/cccl/",
                           "/site-packages/nvidia/"}) {
    if (path.find(part) != kNowhere) return true;
  }
  return false;
}

bool is_beside_runtime_header(std::string_view path) {
  const size_t include = path.rfind("/include/");
  if (include == kNowhere) return false;
  const std::string header = std::string(path.substr(0, include)) + "/include/cuda_runtime.h";
  return access(header.c_str(), F_OK) == 0;
}

// Just past the bracket that closes the one at `open`.
size_t skip_brackets(std::string_view text, size_t open) {
  int round = 0;
  int angle = 0;  // counted only outside the others, where < and > are never operators
  for (size_t at = open; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '(' || c == '{' || c == '[') ++round;
    if (c == ')' || c == '}' || c == ']') --round;
    if (round == 0 && c == '<') ++angle;
    if (round == 0 && c == '>') --angle;
    if (round == 0 && angle == 0) return at + 1;
  }
  return text.size();
}

// The length of an operator's name at the start of `text`; 0 if there is none.
size_t operator_length(std::string_view text) {
  constexpr std::string_view kWord = "operator";
  if (!text.starts_with(kWord) || text.size() == kWord.size()) return 0;
  const auto next = static_cast<unsigned char>(text[kWord.size()]);
  if (std::isalnum(next) || next == '_') return 0;
  return std::min(text.find('(', kWord.size() + 1), text.size());
}

// Drops the return type, the parameters, and the function that a local name stands in.
std::string_view bare_name(std::string_view text) {
  size_t start = 0;
  for (size_t at = 0; at < text.size();) {
    if (const size_t length = operator_length(text.substr(at))) {
      at += length;
    } else if (text[at] == '(') {
      const size_t scope = text.find("::", skip_brackets(text, at));
      if (scope == kNowhere) return text.substr(start, at - start);
      start = at = scope + 2;
    } else if (text[at] == '<' || text[at] == '{' || text[at] == '[') {
      at = skip_brackets(text, at);
    } else if (text[at++] == ' ') {
      start = at;
    }
  }
  return text.substr(start);
}

// nvcc puts names with internal linkage in a namespace that it names after the file.
void erase_unnamed_namespaces(std::string& name) {
  for (const char* start : {"(anonymous namespace)", "_INTERNAL_"}) {
    for (size_t at = name.find(start); at != kNowhere; at = name.find(start, at)) {
      const size_t end = name.find("::", at);
      const bool starts_word = at == 0 || !std::isalnum(static_cast<unsigned char>(name[at - 1]));
      if (end == kNowhere || !starts_word) break;
      name.erase(at, end + 2 - at);
    }
  }
}

std::string without_template_arguments(std::string_view name) {
  std::string result;
  for (size_t at = 0; at < name.size();) {
    if (name[at] == '<') {
      result += "<...>";
      at = skip_brackets(name, at);
    } else {
      result += name[at++];
    }
  }
  return result;
}

// Numba's hold a hundred characters of its options.
void erase_abi_tags(std::string& name) {
  for (size_t at = 0; (at = name.find("[abi:", at)) != name.npos;)
    name.erase(at, std::min(name.find(']', at), name.size() - 1) + 1 - at);
}

// The C++ library gives up on a long name, such as that of a CUTLASS kernel. This reads it as far
// as its first template argument.
std::string outline_of(const std::string& mangled) {
  std::string name;
  const char* at = mangled.c_str() + (mangled.starts_with("_ZN") ? 3 : 2);
  while (std::isdigit(static_cast<unsigned char>(*at))) {
    char* word = nullptr;
    const size_t length = std::strtoul(at, &word, 10);
    if (length > std::strlen(word)) return mangled;
    name += (name.empty() ? "" : "::") + std::string(word, length);
    at = word + length;
  }
  return !name.empty() && *at == 'I' ? name + "<...>" : mangled;
}

}  // namespace

bool is_library_file(std::string_view path) {
  return is_in_usual_place(path) || is_beside_runtime_header(path);
}

Location user_location(std::span<const Frame> frames) {
  const auto is_users = [](const Frame& frame) {
    return !frame.file.empty() && !is_library_file(frame.file);
  };
  auto user = std::ranges::find_if(
      frames, [&](const Frame& frame) { return frame.line != 0 && is_users(frame); });
  if (user == frames.end()) user = std::ranges::find_if(frames, is_users);

  Location location{.inner = {frames.begin(), user}};
  if (user != frames.end()) {
    location.file = user->file;
    location.line = user->line;
    location.column = user->column;
    for (const Frame* inner = &*user; const Frame& frame : std::span(user + 1, frames.end())) {
      const bool is_same_line = frame.file == inner->file && frame.line == inner->line;
      if (frame.line != 0 && is_users(frame) && !is_same_line)
        location.callers.push_back(*(inner = &frame));
    }
  }
  return location;
}

std::string demangled(std::string_view mangled) {
  // With -rdc, nvcc puts a prefix before the mangled name of whatever is static.
  if (mangled.starts_with("__nv_static_")) {
    if (const size_t name = mangled.find("__Z"); name != kNowhere) mangled.remove_prefix(name + 1);
  }
  std::string name(mangled);
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free);
  return plain ? plain.get() : outline_of(name);
}

std::string whole_name(std::string_view mangled) {
  std::string name = demangled(mangled);
  if (mangled.ends_with(name)) return name;
  erase_unnamed_namespaces(name);
  erase_abi_tags(name);
  return std::string(bare_name(name));
}

std::string short_name(std::string_view mangled) {
  const std::string name = whole_name(mangled);
  return name.size() > kLongestName ? without_template_arguments(name) : name;
}

}  // namespace gridlock::report
