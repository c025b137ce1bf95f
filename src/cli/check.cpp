#include "cli/check.h"

#include "cli/outputs.h"
#include "cli/patch.h"
#include "cli/session.h"
#include "cli/supervisor.h"
#include "report/filters/kernel_filter.h"

namespace gridlock::cli {

int check(const CheckOptions& options) {
  const Outputs& outputs = options.outputs;
  for (const std::string& file : {outputs.json, outputs.sarif, outputs.html, options.patch}) {
    check_writable(file);
  }
  report::make_kernel_filter(options.settings.kernel);  // to refuse a bad one before the build

  return supervise([&](const std::filesystem::path& scratch) {
    Console console;
    const Session session{options, scratch, console};
    const Checked checked = run_session(session);
    write_outputs(outputs, checked.report);
    if (!options.patch.empty()) write_patch(session, checked);
    return static_cast<int>(checked.report.verdict());
  });
}

}  // namespace gridlock::cli
