// One check of one program: its build, its runs, and the report on them.
#pragma once

#include <filesystem>
#include <set>

#include "cli/collector.h"
#include "cli/options.h"
#include "toolchain/cache.h"

namespace gridlock::cli {

struct Session {
  const CheckOptions& options;
  std::filesystem::path scratch;
  Console& console;
  std::filesystem::path build_folder = std::filesystem::current_path();
  // A trial's build is not kept, and its program's output is not shown.
  bool trial = false;
};

struct Checked {
  report::Report report;
  std::set<std::filesystem::path> user_files;  // that the program was built from
};

// A build that fails, or a program that doesn't start, gives a report that says so.
Checked run_session(const Session& session);

}  // namespace gridlock::cli
