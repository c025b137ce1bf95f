// Runs tools, never through a shell.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gridlock::toolchain {

struct Command {
  std::vector<std::string> arguments{};  // the first is looked up in PATH
  // Changes to this process's environment; no value removes the variable.
  std::map<std::string, std::optional<std::string>> environment{};
  std::filesystem::path folder{};  // where it runs; empty for here
};

// Descriptors for a child's standard streams; -1 passes this process's own on.
struct Streams {
  int input = -1;
  int output = -1;
  int error = -1;
};

struct Outcome {
  int exit_code = 0;     // 128 + the signal, if one ended it
  std::string output{};  // standard output and error together
};

// Both throw std::system_error if the program can't be started.
pid_t start(const Command& command, const Streams& streams = {});
Outcome run(const Command& command);  // with no input

// From what waitpid gave; as in Outcome.
int exit_code(int status);

// The first of that name in PATH.
std::optional<std::filesystem::path> find_program(std::string_view name);

// Empty if it is not set.
std::string environment_variable(const char* name);

}  // namespace gridlock::toolchain
