// The command line.
#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <span>

#include "base/files.h"
#include "cli/check.h"
#include "cli/commands.h"
#include "cli/gpus.h"
#include "machine/gpu.h"
#include "report/formats/printable.h"
#include "toolchain/nvcc_flags.h"
#include "toolchain/process.h"

namespace gridlock::cli {
namespace {

using Words = std::vector<std::string>;

constexpr int kCouldNotCheck = static_cast<int>(report::Verdict::kNotChecked);
constexpr unsigned kMostJobs = 1024;
constexpr const char* kCheckForms = R"(Forms:
  gridlock check [options] [compiler flags] app.cu [more sources] [-- program arguments]
  gridlock check [options] [compiler flags] opencl_host.cpp [-- program arguments]
  gridlock check [options] command [arguments]

Exit codes:
  0  no errors found
  1  errors found
  2  could not check
  3  no errors found, but the program failed)";

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// CLI11's own conversion lets a negative number wrap round, and reads 010 as 8.
CLI::Validator whole_number(std::uint64_t least, std::uint64_t most = UINT64_MAX) {
  const auto normalise = [=](std::string& text) -> std::string {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || *end != '\0' || value < least || value > most) {
      return fmt::format("'{}' is not a whole number from {} to {}", text, least, most);
    }
    text = std::to_string(value);
    return "";
  };
  return {normalise, ""};
}

std::string check_gpu(const std::string& name) {
  if (name == kAllGpus || machine::find_gpu(name) != nullptr) return "";
  std::string names;
  for (const machine::Gpu& gpu : machine::kGpus) names += fmt::format("{}, ", gpu.name);
  return fmt::format("unknown GPU '{}'; choose {}or {}", name, names, kAllGpus);
}

std::string check_seconds(const std::string& text) {
  double seconds = 0;
  if (CLI::detail::lexical_cast(text, seconds) && seconds > 0) return "";
  return fmt::format("'{}' is not a number of seconds above 0", text);
}

void add_outputs(CLI::App& app, Outputs& outputs) {
  app.add_option("--json", outputs.json, "Write the report as JSON")->type_name("FILE");
  app.add_option("--sarif", outputs.sarif, "Write it as SARIF 2.1.0")->type_name("FILE");
  app.add_option("--html", outputs.html, "Write it as one page, with pictures")->type_name("FILE");
}

void add_check_options(CLI::App& app, CheckOptions& options) {
  report::Settings& settings = options.settings;
  settings.gpu = machine::kDefaultGpu;
  settings.jobs = usable_cores();
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  const auto add_number = [&](const char* name, auto& value, const CLI::Validator& range,
                              const char* help) {
    app.add_option(name, value, help)->type_name("N")->transform(range);
  };
  app.add_option("--gpu", settings.gpu, "The model GPU, or 'all' to compare them (default: hopper)")
      ->type_name("NAME")
      ->check(check_gpu);
  add_number("--devices", settings.devices, whole_number(1, report::kMostDevices),
             "How many GPUs a CUDA program finds (default: 1)");
  add_number("--seed", settings.seed, whole_number(0), "Chooses the schedule (default: 1)");
  add_number("--schedules", settings.schedules, whole_number(1, UINT32_MAX),
             "Try N schedules of each launch (default: up to 8, where they are cheap)");
  add_number("--jobs", settings.jobs, whole_number(1, kMostJobs),
             "Threads to use (default: all cores)");
  add_outputs(app, options.outputs);
  app.add_option("--patch", options.patch, "Write the fixes as a diff, once they check clean")
      ->type_name("FILE");
  app.add_option("--suppressions", options.suppression_files, "Read suppressions; may be repeated")
      ->type_name("FILE")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  app.add_flag_callback(
      "--no-default-suppressions", [&] { settings.default_suppressions = false; },
      "Leave out gridlock's own suppressions");
  app.add_flag("--warnings-as-errors", settings.warnings_as_errors, "Let warnings fail the check");
  app.add_option("--kernel", settings.kernel, "Check only kernels that match; the rest still run")
      ->type_name("REGEX");
  add_number("--repeats", settings.repeats, whole_number(1),
             "Check only N launches of each kernel and shape");
  add_number("--max-launches", settings.max_launches, whole_number(1),
             "End the program after N launches");
  app.add_flag("--stop-at-first", settings.stop_at_first, "End the program at its first error");
  app.add_option("--timeout", options.timeout_seconds, "End the program after this long")
      ->type_name("SECONDS")
      ->check(check_seconds);
  app.footer(kCheckForms);
}

// The arguments of `check` are meant for three readers.
struct CheckWords {
  Words own{};
  Words compiler{};
  Words program{};
  bool has_sources = false;
};

CheckWords sort_words(std::span<const std::string> words, const CLI::App& check) {
  CheckWords sorted;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      sorted.program.assign(word + 1, words.end());
      break;
    }
    if (word->starts_with('-')) {
      const std::string name = word->substr(0, word->find('='));
      const CLI::Option* own = check.get_option_no_throw(name);
      Words& reader = own != nullptr ? sorted.own : sorted.compiler;
      const bool has_value =
          own != nullptr ? own->get_items_expected_min() > 0 : toolchain::takes_value(name);
      reader.push_back(*word);
      if (has_value && name == *word && word + 1 != words.end()) reader.push_back(*++word);
      sorted.has_sources |= toolchain::names_language(name);
    } else if (sorted.has_sources || toolchain::is_source(*word) || toolchain::is_compiler(*word) ||
               toolchain::is_object_or_library(*word)) {
      sorted.has_sources = true;
      sorted.compiler.push_back(*word);
    } else {
      sorted.program.assign(word, words.end());
      if (sorted.program.size() > 1 && sorted.program[1] == "--") {
        sorted.program.erase(sorted.program.begin() + 1);
      }
      break;
    }
  }
  return sorted;
}

// Starting such a file would fail with "No such file" or "Permission denied", which mislead.
void refuse_file_that_cannot_run(const std::string& name) {
  const bool is_path = name.find('/') != name.npos;
  if (!is_path && toolchain::find_program(name)) return;
  if (std::error_code error; !std::filesystem::is_regular_file(name, error)) return;
  if (access(name.c_str(), X_OK) != 0) {
    throw std::runtime_error(
        fmt::format("{} is not executable, and is not a .cu, .cpp or .c file; for a kernel or a "
                    "header, give the program that uses it",
                    name));
  }
  if (!is_path) throw std::runtime_error(fmt::format("{0} is not in PATH; write ./{0}", name));
}

bool is_python(const std::filesystem::path& command) {
  const std::string name = command.filename();
  return name.starts_with("python") || name.starts_with("pytest") || name.ends_with(".py");
}

void take_program(const CheckWords& words, CheckOptions& options) {
  options.command = words.program;
  for (const std::string& file : options.suppression_files) {
    const std::filesystem::path path = std::filesystem::absolute(file).lexically_normal();
    options.settings.suppression_files.emplace_back(path, read_file(path));
  }
  if (words.has_sources) {
    options.build = toolchain::read_build_line(words.compiler);
  } else if (!words.compiler.empty()) {
    throw std::runtime_error(fmt::format("unknown option {}; compiler flags need a source file",
                                         words.compiler.front()));
  } else if (words.program.empty()) {
    throw std::runtime_error("nothing to check: give a source file or a command");
  } else if (!options.patch.empty() && !is_python(words.program.front())) {
    throw std::runtime_error("--patch has to rebuild the program, so it needs its sources");
  } else {
    refuse_file_that_cannot_run(words.program.front());
  }
}

int run(Words words) {
  CLI::App app("Finds races, hangs and memory faults in CUDA and OpenCL programs, with no GPU.",
               "gridlock");
  app.set_version_flag("--version", "gridlock " GRIDLOCK_VERSION);
  app.require_subcommand(0, 1);

  CheckOptions options;
  CLI::App& check_command =
      *app.add_subcommand("check", "Run a program on a model GPU, and check it");
  add_check_options(check_command, options);
  CLI::App& build_command =
      *app.add_subcommand("build", "Run a build so that nvcc adds PTX and line information");
  Words build_words;
  build_command.add_option("command", build_words, "Such as: cmake --build build")->required();
  const CLI::App& gpus_command = *app.add_subcommand("gpus", "List the model GPUs");
  std::string topic;
  CLI::App& explain_command =
      *app.add_subcommand("explain", "Explain a kind of finding, or a cause");
  explain_command.add_option("topic", topic, "With none, the topics are listed");
  Words reports;
  CLI::App& merge_command = *app.add_subcommand("merge", "Join JSON reports into one");
  merge_command.add_option("reports", reports, "Files that --json wrote")->required();
  add_outputs(merge_command, options.outputs);
  const CLI::App& doctor_command =
      *app.add_subcommand("doctor", "Say which tools are there, and which are missing");

  CheckWords check_words;
  if (!words.empty() && words.front() == "check") {
    check_words = sort_words(std::span(words).subspan(1), check_command);
    words.resize(1);
    words.insert(words.end(), check_words.own.begin(), check_words.own.end());
  }
  // All that follows the command's name is the command's.
  if (words.size() > 1 && words[0] == "build") {
    const auto name = words.begin() + (words[1] == "--" ? 2 : 1);
    if (name != words.end() && !name->starts_with('-')) return build({name, words.end()});
  }
  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  }

  if (check_command.parsed()) {
    take_program(check_words, options);
    return check(options);
  }
  if (merge_command.parsed()) return merge(reports, options.outputs);
  if (explain_command.parsed()) return explain(topic);
  if (doctor_command.parsed()) return doctor();
  if (gpus_command.parsed()) {
    fmt::print("{}", gpu_list());
    return 0;
  }
  fmt::print(stderr, "{}", app.help());
  return kCouldNotCheck;
}

}  // namespace
}  // namespace gridlock::cli

int main(int argc, char** argv) {
  try {
    return gridlock::cli::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gridlock: %s\n", gridlock::report::printable(error.what()).c_str());
    return gridlock::cli::kCouldNotCheck;
  }
}
