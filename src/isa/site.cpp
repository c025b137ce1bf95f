#include "isa/site.h"

#include <cstring>

#include "report/frames.h"

namespace gridlock::isa {
namespace {

// nvcc gives an asm statement the place of its last operand. That stays as an inner frame, so a
// suppression may name either line.
void move_to_start_of_asm(Location& location, const report::Sources& sources) {
  const std::vector<std::string>& lines = sources.lines(location.file);
  const auto continues = [&](u32 line) {
    const std::size_t first = lines[line - 1].find_first_not_of(" \t");
    return first != std::string::npos && std::strchr(":\",", lines[line - 1][first]) != nullptr;
  };
  if (location.line == 0 || location.line > lines.size()) return;
  u32 line = location.line;
  while (line > 1 && continues(line)) --line;
  const std::size_t column = lines[line - 1].find("asm");
  if (line == location.line || column == std::string::npos) return;
  location.inner.push_back({location.file, location.line, location.column});
  location.line = line;
  location.column = column + 1;
}

}  // namespace

Location locate(const Site& site, const ptx::Instruction& instruction) {
  const auto own_location = [&](const ptx::Instruction& at) {
    return report::user_location(site.module->frames(at.location));
  };
  Location location = own_location(instruction);
  const ptx::Instruction* const first = site.body->instructions.data();
  for (const ptx::Instruction* at = &instruction;
       at != first && !location.file.empty() && location.line == 0;) {
    const Location earlier = own_location(*--at);
    if (earlier.line == 0) continue;
    location.file = earlier.file;
    location.line = earlier.line;
    location.column = earlier.column;
    location.callers = earlier.callers;
  }
  if (!location.file.empty()) move_to_start_of_asm(location, *site.sources);
  return location;
}

}  // namespace gridlock::isa
