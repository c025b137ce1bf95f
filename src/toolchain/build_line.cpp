#include "toolchain/build_line.h"
#include "toolchain/nvcc_flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <stdexcept>

namespace gridlock::toolchain {
namespace {

constexpr std::string_view kOwnChoice =
    " -c --compile -run --run -MD -MMD -MP -lineinfo --generate-line-info -s -lcudart_static"
    " -dlto --dlink-time-opt -keep --keep ";
std::string extension(std::string_view argument) {
  return argument.starts_with('-') ? "" : std::filesystem::path(argument).extension().string();
}

void append(std::vector<std::string>& list, const std::vector<std::string>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

// That every nvcc still builds.
constexpr unsigned kOldestArchitecture = 75;

class Reader {
 public:
  void take_file(const std::string& file) {
    if (is_source(file) || (has_language_ && !is_object_or_library(file))) {
      line_.sources.push_back(file);
      line_.cuda |= is_in(" .cu .CU ", extension(file));
    } else if (is_object_or_library(file)) {
      line_.link_flags.push_back(file);
    } else {
      throw std::runtime_error(
          fmt::format("'{}' is not a source file; the program's own arguments go after --", file));
    }
  }

  void take(const Flag& flag) {
    if (names_target(flag.name)) {
      architecture_.consider(flag);
      for (const std::string& word : flag.words) replaced_ += " " + word;
      line_.cuda = true;
    } else if (flag.name == "-G" || flag.name == "--device-debug") {
      line_.notes.emplace_back("-G is left out: gridlock checks the optimised code");
    } else if (names_language(flag.name)) {
      has_language_ = true;
      append(line_.compile_flags, flag.words);
      line_.cuda |= flag.value == "cu";
    } else if (flag.name == "-dc" || flag.name == "--device-c") {
      keep({"-rdc=true"});
    } else if (is_in(kOwnChoice, flag.name) || names_output_or_runtime(flag.name)) {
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
        architecture_.number() >= kOldestArchitecture ? architecture_.name() : "compute_90";
    // With -arch, nvcc would also build for the plain architecture, which lacks its instructions.
    const std::string flag = std::isdigit(target.back()) != 0
                                 ? "-arch=" + target
                                 : fmt::format("-gencode=arch={0},code={0}", target);
    if (line_.cuda) keep({flag});
    if (!replaced_.empty() && replaced_ != " " + flag) {
      line_.notes.push_back(
          fmt::format("{} replaces{}; choose how the GPU behaves with --gpu", flag, replaced_));
    }
    return std::move(line_);
  }

 private:
  void keep(const std::vector<std::string>& words) {
    append(line_.compile_flags, words);
    append(line_.link_flags, words);
  }

  BuildLine line_;
  PreferredArchitecture architecture_;
  bool has_language_ = false;
  std::string replaced_;
};

}  // namespace

bool is_source(std::string_view argument) {
  return is_in(" .cu .CU .cpp .cc .cxx .c++ .C .c ", extension(argument));
}

bool is_object_or_library(std::string_view argument) {
  return is_in(" .o .a .so ", extension(argument));
}

bool is_compiler(std::string_view argument) {
  return is_in(" nvcc g++ gcc c++ cc clang++ clang ",
               std::filesystem::path(argument).filename().string());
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
