#include "toolchain/build_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <stdexcept>

namespace gridlock::toolchain {
namespace {

// Each list has its words between blanks.
constexpr std::string_view kTarget =
    " -arch --gpu-architecture -code --gpu-code -gencode --generate-code ";
constexpr std::string_view kOwnChoiceWithValue =
    " -o --output-file -odir --output-directory -cudart --cudart -MF -MT --dependency-output"
    " --dependency-target-name --keep-dir -keep-dir ";
constexpr std::string_view kOwnChoice =
    " -c --compile -run --run -MD -MMD -MP -lineinfo --generate-line-info -s -lcudart_static"
    " -dlto --dlink-time-opt -keep --keep ";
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

bool is_in(std::string_view list, std::string_view word) {
  return word.find(' ') == word.npos && list.find(fmt::format(" {} ", word)) != list.npos;
}

std::string extension(std::string_view argument) {
  return argument.starts_with('-') ? "" : std::filesystem::path(argument).extension().string();
}

struct Flag {
  std::string name;
  std::string value;
  std::vector<std::string> words;  // as given
};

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

void append(std::vector<std::string>& list, const std::vector<std::string>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

// The architectures that nvcc still builds and that the GPU can run, the one that it prefers last.
constexpr std::string_view kArchitectures[] = {"75", "80", "86", "87", "89", "90", "90a"};

// The one that decides __CUDA_ARCH__: the virtual architecture, or the real one that implies it.
std::optional<size_t> architecture_in(const Flag& flag) {
  if (flag.name.ends_with("-code") && flag.name != "--generate-code") return std::nullopt;
  std::string_view value = flag.value;
  if (const size_t key = value.find("arch="); key != value.npos) value.remove_prefix(key);
  value = value.substr(0, value.find(','));
  if (value == "native" || value.starts_with("all")) value = "90";
  const auto* const found = std::ranges::find(kArchitectures, value.substr(value.find('_') + 1));
  if (found == std::end(kArchitectures)) return std::nullopt;
  return found - std::begin(kArchitectures);
}

class Reader {
 public:
  void take_file(const std::string& file) {
    if (is_source(file)) {
      line_.sources.push_back(file);
      line_.cuda |= extension(file) == ".cu";
    } else if (is_object_or_library(file)) {
      line_.link_flags.push_back(file);
    } else {
      throw std::runtime_error(
          fmt::format("'{}' is not a source file; the program's own arguments go after --", file));
    }
  }

  void take(const Flag& flag) {
    if (is_in(kTarget, flag.name)) {
      architecture_ = std::max(architecture_, architecture_in(flag));
      for (const std::string& word : flag.words) replaced_ += " " + word;
      line_.cuda = true;
    } else if (flag.name == "-G" || flag.name == "--device-debug") {
      line_.notes.emplace_back("-G is left out: gridlock checks the optimised code");
    } else if (flag.name == "-x" || flag.name == "--x") {
      append(line_.compile_flags, flag.words);
      line_.cuda |= flag.value == "cu";
    } else if (flag.name == "-dc" || flag.name == "--device-c") {
      keep({"-rdc=true"});
    } else if (is_in(kOwnChoice, flag.name) || is_in(kOwnChoiceWithValue, flag.name)) {
      return;
    } else if (flag.name.starts_with("-l") || flag.name.starts_with("-L")) {
      append(line_.link_flags, flag.words);
    } else {
      keep(flag.words);
    }
  }

  void use_nvcc() { line_.cuda = true; }

  BuildLine finish() {
    if (line_.sources.empty()) throw std::runtime_error("no source file is given");
    const std::string target =
        fmt::format("compute_{}", architecture_ ? kArchitectures[*architecture_] : "90");
    if (line_.cuda) keep({"-arch=" + target});
    if (!replaced_.empty()) {
      line_.notes.push_back(fmt::format(
          "-arch={} replaces{}; choose how the GPU behaves with --gpu", target, replaced_));
    }
    return std::move(line_);
  }

 private:
  void keep(const std::vector<std::string>& words) {
    append(line_.compile_flags, words);
    append(line_.link_flags, words);
  }

  BuildLine line_;
  std::optional<size_t> architecture_;  // in kArchitectures
  std::string replaced_;
};

}  // namespace

bool is_source(std::string_view argument) {
  return is_in(" .cu .cpp .cc .cxx .c++ .C .c ", extension(argument));
}

bool is_object_or_library(std::string_view argument) {
  return is_in(" .o .a .so ", extension(argument));
}

bool is_compiler(std::string_view argument) {
  return is_in(" nvcc g++ gcc c++ cc clang++ clang ",
               std::filesystem::path(argument).filename().string());
}

bool takes_value(std::string_view flag) {
  return is_in(kTarget, flag) || is_in(kOwnChoiceWithValue, flag) || is_in(kOtherWithValue, flag);
}

BuildLine read_build_line(std::span<const std::string> arguments) {
  Reader reader;
  for (size_t at = 0; at < arguments.size(); ++at) {
    if (arguments[at].starts_with('-')) {
      reader.take(take_flag(arguments, at));
    } else if (!is_compiler(arguments[at])) {
      reader.take_file(arguments[at]);
    } else if (arguments[at].ends_with("nvcc")) {
      reader.use_nvcc();
    }
  }
  return reader.finish();
}

}  // namespace gridlock::toolchain
