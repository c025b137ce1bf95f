#include "wording/library_calls.h"

#include <fmt/core.h>

#include "wording/memory_name.h"
#include "wording/narrator.h"

namespace gridlock::wording {

report::Finding undefined_input(std::string_view call, Location line, std::string_view input,
                                const machine::Subject& bytes) {
  const bool is_condition = bytes.allocation->kind == memory::Allocation::Kind::kDescriptor;
  line.role = "read";
  line.text = "read here";
  return {
      .kind = report::Kind::kUninitializedRead,
      .message = fmt::format("uninitialized read of {} in {}", input, call),
      .locations = {line},
      .notes = {fmt::format("Nothing has written a defined value to {}.",
                            MemoryName(bytes, {}, {}).element())},
      .fix = advice(is_condition   ? "set it in an earlier node, or pass cudaGraphCondAssignDefault"
                    : input == "C" ? "write C first, or pass a beta of zero"
                                   : "write all of it first, and check its leading dimension",
                    line)};
}

}  // namespace gridlock::wording
