#include "cli/session.h"

#include <algorithm>
#include <cstdio>

#include "cli/gpus.h"
#include "cli/layout.h"
#include "cli/runner.h"
#include "cli/supervisor.h"
#include "machine/gpu.h"
#include "report/formats/printable.h"
#include "report/python_source.h"
#include "toolchain/program_builder.h"

namespace gridlock::cli {
namespace {

constexpr size_t kLongestOutputLine = 40;
constexpr std::uint64_t kNoLimit = UINT64_MAX;

toolchain::Program build(const Session& session, const toolchain::BuildLine& line) {
  const toolchain::BuildSetting setting{
      .folder = session.build_folder,
      .scratch = session.scratch,
      .stand_ins = library_folder(),
      .toolkits = own_toolkits(),
      .on_compile = [&](const std::string& file) { session.console.status("compiling " + file); }};
  toolchain::Program program = build_program(
      line, setting,
      session.trial ? toolchain::Cache(session.scratch / "cache", kNoLimit) : toolchain::Cache());
  session.console.status("");
  return program;
}

// Findings name the files as they are called, but their lines are those of the copies.
void add_overlay(const std::filesystem::path& root, report::Sources& sources) {
  for (const auto& copy : std::filesystem::recursive_directory_iterator(root)) {
    if (copy.is_regular_file())
      sources.add("/" / copy.path().lexically_relative(root), read_file(copy));
  }
}

std::string last_line(std::string_view output) {
  std::vector<std::string_view> lines = split_lines(output);
  std::erase(lines, "");
  return lines.empty() ? "" : report::clipped(lines.back(), kLongestOutputLine);
}

// Of an interpreter's command line, the script.
std::string file_of_program(const CheckOptions& options) {
  if (options.build) return options.build->sources.front();
  const auto script = std::ranges::find_if(options.command, report::is_python);
  return script != options.command.end() ? *script : options.command.front();
}

// The output that is shown is the default GPU's.
void run_on_all_gpus(const Session& session, Runner& runner, Collector& collector) {
  report::Report& report = collector.report();
  std::vector<std::string> outputs;  // the hashes of those that differ
  for (const machine::Gpu& gpu : machine::kGpus) {
    const std::string name(gpu.name);
    const auto [exit_code, output] = runner.run(name, true);
    const std::string hash = toolchain::content_hash(output);
    const size_t number = std::ranges::find(outputs, hash) - outputs.begin();
    if (number == outputs.size()) outputs.push_back(hash);
    report::GpuRun& run = report.gpus.emplace_back(collector.recent_findings());
    run.gpu = name;
    run.exit_code = exit_code;
    run.output = number;
    run.last_line = last_line(output);
    if (report.exit_code.value_or(0) == 0) report.exit_code = exit_code;
    if (name == machine::kDefaultGpu && !session.trial) {
      std::fwrite(output.data(), 1, output.size(), stdout);
      std::fflush(stdout);
    }
    if (interrupted()) break;
  }
  report.difference = explain_difference(report);
}

}  // namespace

Checked run_session(const Session& session) {
  const CheckOptions& options = session.options;
  Collector collector(options.settings, session.console);
  collector.report().program = file_of_program(options);
  std::optional<toolchain::Program> program;
  try {
    if (!options.overlay.empty()) add_overlay(options.overlay, collector.report().sources);
    std::vector<std::string> command = options.command;
    if (options.build) {
      for (const std::string& note : options.build->notes) collector.note(note);
      program = build(session, *options.build);
      command.insert(command.begin(), program->executable);
    }
    Runner runner(options, command, session.scratch, session.console, collector);
    if (options.settings.gpu == kAllGpus) {
      run_on_all_gpus(session, runner, collector);
    } else {
      collector.report().exit_code = runner.run(options.settings.gpu, session.trial).exit_code;
    }
  } catch (const toolchain::BuildError& error) {
    session.console.print(report::printable_lines(error.log()));
    collector.incomplete(interrupted() ? "the check was interrupted" : error.what());
  } catch (const std::runtime_error& error) {
    collector.incomplete(error.what());
  }

  const auto user_files = program ? program->user_files : std::set<std::filesystem::path>();
  if (collector.report().checked_launches > 0) collector.list_unused_suppressions(user_files);
  collector.print_summary();
  return {collector.report(), user_files};
}

}  // namespace gridlock::cli
