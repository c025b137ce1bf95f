#include "isa/site.h"

#include "report/frames.h"

namespace gridlock::isa {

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
  }
  return location;
}

}  // namespace gridlock::isa
