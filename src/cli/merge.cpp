#include <fmt/core.h>

#include "base/files.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "report/formats/json.h"
#include "report/formats/text.h"

namespace gridlock::cli {

int merge(const std::vector<std::string>& files, const Outputs& outputs) {
  for (const std::string& file : {outputs.json, outputs.sarif, outputs.html}) check_writable(file);
  report::Report all;
  for (const std::string& file : files) {
    const std::string text = read_file(file);
    try {
      all.merge(report::report_from_json(text));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("cannot merge {}: {}", file, error.what()));
    }
  }

  Console console;
  const report::TextWriter writer(all.sources, console.colour());
  for (const report::Finding& finding : all.findings) console.print(writer.finding(finding));
  for (const report::Refusal& refusal : all.unsupported) console.print(writer.refusal(refusal));
  for (const std::string& note : all.notes) console.print(writer.note(note));
  console.print(writer.summary(all));
  write_outputs(outputs, all);
  return static_cast<int>(all.verdict());
}

}  // namespace gridlock::cli
