#include "cli/patch.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/supervisor.h"
#include "report/formats/printable.h"
#include "report/patch/edits.h"
#include "report/python_source.h"
#include "toolchain/process.h"

namespace gridlock::cli {
namespace {

namespace fs = std::filesystem;
using report::Report;

// One fix may bring the next fault to light.
constexpr int kRounds = 3;

// The user's files, each at its own absolute path below another root.
class Copy {
 public:
  Copy(fs::path root, const std::set<fs::path>& files) : root_(std::move(root)) {
    create_directories(of(fs::current_path()));
    for (const fs::path& file : files) add(file);
  }

  const fs::path& root() const { return root_; }

  fs::path of(const fs::path& file) const {
    const fs::path whole = absolute(file).lexically_normal();
    return whole.native().starts_with(root_.native()) ? whole : root_ / whole.relative_path();
  }

  // Relative paths need no change, since the compiler runs in the copy of the current folder.
  toolchain::BuildLine of(toolchain::BuildLine line) const {
    for (std::string& source : line.sources) source = of(source);
    for (std::string& flag : line.compile_flags) {
      const size_t path = flag.starts_with("-I/") ? 2 : 0;
      if (flag.size() > path && flag[path] == '/' && exists(of(flag.substr(path)))) {
        flag.insert(path, root_);
      }
    }
    // Objects and libraries are not copied.
    std::string previous;
    for (std::string& flag : line.link_flags) {
      if (previous == "-L" || toolchain::is_object_or_library(flag)) flag = fs::absolute(flag);
      if (flag.starts_with("-L") && flag.size() > 2)
        flag = "-L" + fs::absolute(flag.substr(2)).string();
      previous = flag;
    }
    line.notes.clear();
    return line;
  }

  // False if the report has nothing to change.
  bool apply_fixes(const Report& report) {
    std::map<std::string, std::vector<report::Edit>> edits;
    for (const report::Finding& finding : report.findings) {
      if (!finding.fix) continue;
      for (const report::Edit& edit : finding.fix->edits) edits[edit.file].push_back(edit);
    }
    for (const auto& [file, list] : edits) {
      if (is_own_python(file) && !exists(of(file))) add(fs::absolute(file));
      if (const auto text = report.sources.strings().find(file);
          text != report.sources.strings().end()) {
        replace_string(text->second, apply_edits(text->second, list));
      } else if (exists(of(file))) {
        write_file(of(file), apply_edits(read_file(of(file)), list));
      } else {
        throw std::runtime_error(fmt::format("{} is not one of the sources given", file));
      }
    }
    return !edits.empty();
  }

  std::string difference() const {
    std::string patch;
    for (const fs::path& file : files_) {
      const std::string name = file.lexically_proximate(fs::current_path());
      // The tab lets `patch` find the end of a name with blanks in it.
      const char* end = name.find(' ') != name.npos ? "\t" : "";
      const toolchain::Outcome outcome =
          toolchain::run({{"diff", "-ua", "--label", fmt::format("a/{}{}", name, end), "--label",
                           fmt::format("b/{}{}", name, end), file, of(file)}});
      if (outcome.exit_code > 1) throw std::runtime_error(outcome.output);
      patch += outcome.output;
    }
    return patch;
  }

 private:
  // The report names a file below the current folder by its relative path.
  static bool is_own_python(const std::string& file) {
    return report::is_python(file) && fs::path(file).is_relative() &&
           file.find("-packages/") == file.npos;
  }

  void add(const fs::path& file) {
    files_.insert(file);
    create_directories(of(file).parent_path());
    write_file(of(file), read_file(file));
  }

  // A kernel that stands in a raw string has the same text in its host's file.
  void replace_string(std::string_view before, std::string_view after) const {
    // The text that NVRTC was given comes back with an end to its last line.
    if (before.ends_with('\n') && after.ends_with('\n')) {
      before.remove_suffix(1);
      after.remove_suffix(1);
    }
    for (const fs::path& file : files_) {
      std::string text = read_file(of(file));
      if (const size_t at = text.find(before); at != text.npos) {
        return write_file(of(file), text.replace(at, before.size(), after));
      }
    }
    throw std::runtime_error("the kernel's text is not one raw string in the sources given");
  }

  fs::path root_;
  std::set<fs::path> files_;
};

Report check_copy(const Session& session, const Copy& copy) {
  CheckOptions options = session.options;
  if (options.build) {
    options.build = copy.of(*options.build);
  } else {
    options.overlay = copy.root();
  }
  options.settings.stop_at_first = false;
  Console silence(true);
  return run_session({options, session.scratch, silence, copy.of(fs::current_path()), true}).report;
}

struct Patch {
  std::string difference;
  Report report;  // of the patched program
};

Patch checked_patch(const Session& session, const Checked& checked) {
  Copy copy(session.scratch / "patched", checked.user_files);
  if (!copy.apply_fixes(checked.report)) throw std::runtime_error("no finding has a fix to apply");
  for (int round = 1;; ++round) {
    session.console.status("checking the patched program");
    Report report = check_copy(session, copy);
    if (round < kRounds && copy.apply_fixes(report)) continue;
    if (!report.incomplete.empty())
      throw std::runtime_error("with the fixes, " + report.incomplete.front());
    return {copy.difference(), std::move(report)};
  }
}

bool has_edits(const report::Finding& finding) {
  return finding.fix && !finding.fix->edits.empty();
}

// All that is left are faults of the kinds that had no edits before.
bool is_progress(const Report& before, const Report& after) {
  const auto was_there = [&](const report::Finding& left) {
    return !has_edits(left) &&
           std::ranges::any_of(before.findings, [&](const report::Finding& old) {
             return !has_edits(old) && old.kind == left.kind && old.kernel == left.kernel;
           });
  };
  return after.verdict() == report::Verdict::kErrors &&
         std::ranges::all_of(after.findings, was_there);
}

}  // namespace

void write_patch(const Session& session, const Checked& checked) {
  if (interrupted()) return;
  const std::string& file = session.options.patch;
  const auto say = [&](const std::string& text) {
    session.console.print(fmt::format("gridlock: {}\n", report::printable(text)));
  };
  Patch patch;
  try {
    patch = checked_patch(session, checked);
  } catch (const std::runtime_error& error) {
    return say(fmt::format("{} is not written: {}", file, error.what()));
  }
  const Report& after = patch.report;
  if (after.verdict() == report::Verdict::kClean &&
      std::ranges::none_of(after.findings, has_edits)) {
    write_file(file, patch.difference);
    return say(
        fmt::format("the patched program checks clean; apply it with: patch -p1 < {}", file));
  }
  say(fmt::format("{} is not written: with the fixes, the check ends with {}", file,
                  report::conclusion(after)));
  // Scripts take the file itself for a clean program.
  if (!is_progress(checked.report, after) || fs::is_other(file)) return;
  const std::string partial = file + ".partial";
  write_file(partial, patch.difference);
  say(fmt::format("{} mends what edits can; apply it with: patch -p1 < {}", partial, partial));
  for (const report::Finding& left : after.findings) {
    say(fmt::format("left to mend by hand: {}{}", report::headline(left),
                    left.fix ? ": " + left.fix->text : ""));
  }
}

}  // namespace gridlock::cli
