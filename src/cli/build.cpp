// `gridlock build`. The build runs on the model GPU, so that its probes for one find it, and
// redirect/nvcc.cpp sends each run of nvcc back here.
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <filesystem>

#include "base/files.h"
#include "cli/commands.h"
#include "cli/environment.h"
#include "machine/gpu.h"
#include "toolchain/nvcc_flags.h"

namespace gridlock::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBuildVariable = "GRIDLOCK_BUILD";

int run_to_end(const toolchain::Command& command) {
  const pid_t child = toolchain::start(command);
  // Ctrl-C reaches the child too, and its end lets this process clean up.
  std::signal(SIGINT, SIG_IGN);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return toolchain::exit_code(status);
}

}  // namespace

int build(const std::vector<std::string>& command) {
  if (fs::path(command.front()).filename() == "nvcc") {
    return run_to_end({toolchain::with_ptx_and_lines(command), {{kBuildVariable, ""}}});
  }
  const TemporaryFolder folder;
  write_settings(
      report::Settings{.folder = folder.path(), .gpu = std::string(machine::kDefaultGpu)});
  toolchain::Command wrapped = under_gridlock(command, folder.path());
  wrapped.environment[kBuildVariable] = fs::canonical("/proc/self/exe");
  // It would keep these objects under the command line of the usual ones.
  wrapped.environment["CCACHE_DISABLE"] = "1";
  return run_to_end(wrapped);
}

}  // namespace gridlock::cli
