#include "toolchain/opencl/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <span>

namespace gridlock::toolchain::opencl {
namespace {

constexpr std::string_view kStandardPrefix = "-cl-std=";
constexpr std::string_view kStandards[] = {"CL1.0", "CL1.1", "CL1.2",    "CL2.0",
                                           "CL3.0", "CLC++", "CLC++1.0", "CLC++2021"};

// The linker takes these too.
constexpr std::string_view kMathOptions[] = {
    "-cl-denorms-are-zero", "-cl-no-signed-zeros",   "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only", "-cl-fast-relaxed-math", "-cl-no-subgroup-ifp"};

// Those that change what a program means, or what its log says.
constexpr std::string_view kPassedOn[] = {"-w",
                                          "-Werror",
                                          "-cl-single-precision-constant",
                                          "-cl-finite-math-only",
                                          "-cl-fast-relaxed-math",
                                          "-cl-uniform-work-group-size"};

// Permissions that the compiler need not use, and requests that it always meets.
constexpr std::string_view kWithoutEffect[] = {"-g",
                                               "-cl-opt-disable",
                                               "-cl-mad-enable",
                                               "-cl-strict-aliasing",
                                               "-cl-kernel-arg-info",
                                               "-cl-fp32-correctly-rounded-divide-sqrt"};

bool is_among(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// As a shell would, but single quotes are left for character literals.
std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words(1);
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("\\\"") || rest.starts_with("\\ ")) {
      words.back() += text[++at];
    } else if (rest.front() == '"') {
      quoted = !quoted;
    } else if (!quoted && std::isspace(static_cast<unsigned char>(rest.front())) != 0) {
      words.emplace_back();
    } else {
      words.back() += rest.front();
    }
  }
  if (quoted) throw BadOption("the options have a quotation mark that is not closed");
  std::erase(words, "");
  return words;
}

[[noreturn]] void throw_unknown(std::string_view word) {
  throw BadOption(fmt::format("unknown option '{}'", word));
}

}  // namespace

Options parse_compile_options(std::string_view text) {
  Options options;
  const std::vector<std::string> words = split_words(text);
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string flag = word->substr(0, 2);
    if (flag == "-D" || flag == "-U" || flag == "-I") {
      std::string value = word->substr(2);
      if (value.empty()) {
        if (++word == words.end()) throw BadOption(fmt::format("{} needs a value", flag));
        value = *word;
      }
      if (flag == "-I") value = std::filesystem::absolute(value).lexically_normal();
      options.flags.push_back(flag + value);
    } else if (word->starts_with(kStandardPrefix)) {
      options.standard = word->substr(kStandardPrefix.size());
      if (!is_among(options.standard, kStandards)) throw_unknown(*word);
    } else if (is_among(*word, kPassedOn)) {
      options.flags.push_back(*word);
    } else if (!is_among(*word, kWithoutEffect) && !is_among(*word, kMathOptions) &&
               !word->starts_with("-cl-nv-")) {
      throw_unknown(*word);
    }
  }
  return options;
}

Options parse_link_options(std::string_view text) {
  Options options;
  for (const std::string& word : split_words(text)) {
    if (word == "-create-library") {
      options.create_library = true;
    } else if (word != "-enable-link-options" && !is_among(word, kMathOptions)) {
      throw_unknown(word);
    }
  }
  return options;
}

}  // namespace gridlock::toolchain::opencl
