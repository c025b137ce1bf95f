#include "toolchain/nvcc_flags.h"

#include <fmt/core.h>

#include <charconv>
#include <stdexcept>
#include <tuple>

namespace gridlock::toolchain {
namespace {

constexpr unsigned kModelArchitecture = 90;

constexpr std::string_view kTarget =
    " -arch --gpu-architecture -code --gpu-code -gencode --generate-code ";
constexpr std::string_view kOutputOrRuntime =
    " -o --output-file -odir --output-directory -cudart --cudart -MF -MT --dependency-output"
    " --dependency-target-name --keep-dir -keep-dir ";
constexpr std::string_view kOtherWithValue =
    " -D -U -I -L -l -x -include -isystem -iquote -idirafter -std --std --x --define-macro"
    " --undefine-macro --include-path --system-include --pre-include --library --library-path"
    " -Xcompiler --compiler-options -Xlinker --linker-options -Xptxas --ptxas-options -Xnvlink"
    " --nvlink-options -Xcudafe -Xfatbin -ccbin --compiler-bindir -rdc --relocatable-device-code"
    " -default-stream --default-stream -maxrregcount --maxrregcount -ftz --ftz -fmad --fmad"
    " -prec-div --prec-div -prec-sqrt --prec-sqrt -t --threads --optimize -cudadevrt --cudadevrt"
    " -diag-suppress --diag-suppress -diag-error --diag-error -diag-warn --diag-warn --Werror"
    " -optf --options-file -compress-mode --compress-mode -dopt --dopt ";
// nvcc's -Werror takes one of these; the host compiler's takes nothing.
constexpr std::string_view kWarningClasses =
    " all-warnings cross-execution-space-call reorder default-stream-launch"
    " missing-launch-bounds ext-lambda-captures-this deprecated-declarations ";

// Their product has room for one architecture only, or holds no device code.
constexpr std::string_view kSingleTarget =
    " -ptx --ptx -cubin --cubin -optix-ir --optix-ir -ltoir --ltoir -E --preprocess -M -MM"
    " --generate-dependencies --generate-nonsystem-dependencies ";
// They give lines already, and nvcc warns if -lineinfo stands beside them.
constexpr std::string_view kDeviceLines = " -G --device-debug -lineinfo --generate-line-info ";

}  // namespace

bool is_in(std::string_view list, std::string_view word) {
  return word.find(' ') == word.npos && list.find(fmt::format(" {} ", word)) != list.npos;
}

Flag take_flag(std::span<const std::string> arguments, size_t& at) {
  const std::string& word = arguments[at];
  if (const size_t equals = word.find('='); equals != word.npos) {
    return {word.substr(0, equals), word.substr(equals + 1), {word}};
  }
  const bool is_last = at + 1 == arguments.size();
  if (takes_value(word) ||
      (word == "-Werror" && !is_last && is_in(kWarningClasses, arguments[at + 1]))) {
    if (is_last) throw std::runtime_error(fmt::format("{} needs a value", word));
    const std::string& value = arguments[++at];
    return {word, value, {word, value}};
  }
  return {word, "", {word}};
}

bool takes_value(std::string_view flag) {
  return names_target(flag) || names_output_or_runtime(flag) || is_in(kOtherWithValue, flag);
}

bool names_target(std::string_view flag) { return is_in(kTarget, flag); }
bool names_language(std::string_view flag) { return flag == "-x" || flag == "--x"; }
bool names_output_or_runtime(std::string_view flag) { return is_in(kOutputOrRuntime, flag); }

void PreferredArchitecture::consider(const Flag& target) {
  if (target.name == "-code" || target.name == "--gpu-code") return;
  std::string_view value = target.value;
  if (const size_t key = value.find("arch="); key != value.npos) value.remove_prefix(key);
  value = value.substr(0, value.find_first_of(",\""));
  unsigned number = kModelArchitecture;
  std::string suffix;
  if (value != "native" && !value.starts_with("all")) {
    value.remove_prefix(value.find('_') + 1);
    const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
    if (error != std::errc()) return;
    suffix.assign(end, value.end());
  }
  const auto rank = [](unsigned own, const std::string& letter) {
    const bool runs = own <= kModelArchitecture;
    return std::tuple(own != 0, runs, runs ? own : ~own, runs != letter.empty());
  };
  if (rank(number, suffix) <= rank(number_, suffix_)) return;
  number_ = number;
  suffix_ = suffix;
}

std::string PreferredArchitecture::name() const {
  return fmt::format("compute_{}{}", number_, suffix_);
}

std::vector<std::string> with_ptx_and_lines(std::span<const std::string> command) {
  std::vector<std::string> words;
  PreferredArchitecture architecture;
  bool has_room = true, has_device_lines = false, has_host_lines = false;
  for (size_t at = 0; at < command.size(); ++at) {
    Flag flag = take_flag(command, at);
    if (names_target(flag.name)) {
      architecture.consider(flag);
      if (flag.value == "native") flag.words = {fmt::format("-arch=sm_{}", kModelArchitecture)};
    }
    has_room &= !is_in(kSingleTarget, flag.name);
    has_device_lines |= is_in(kDeviceLines, flag.name);
    has_host_lines |= flag.name == "-g" || flag.name == "--debug";
    words.insert(words.end(), flag.words.begin(), flag.words.end());
  }
  // With no architecture named, nvcc keeps the PTX of its default.
  if (has_room && architecture.number() != 0)
    words.push_back(fmt::format("-gencode=arch={0},code={0}", architecture.name()));
  if (!has_device_lines) words.emplace_back("-lineinfo");
  if (!has_host_lines) words.emplace_back("-g");
  return words;
}

}  // namespace gridlock::toolchain
