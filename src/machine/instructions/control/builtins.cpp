#include "machine/instructions/control/builtins.h"

#include <fmt/core.h>

#include "machine/instructions/control/caller.h"
#include "machine/instructions/control/format.h"
#include "machine/port/port.h"

namespace gridlock::machine {
namespace {

template <bool kOpenCl>
void print(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  for (const u32 lane : lanes_of(x.active)) {
    const Caller caller(x, op, lane);
    if (caller.argument(0) == 0) {
      caller.give(-1);
      continue;
    }
    Formatted formatted = format_arguments(caller.reader(), caller.argument(0), caller.argument(1));
    if (x.stopped) return;
    x.outcome.output.emplace_back(x.block->id, std::move(formatted.text));
    caller.give(kOpenCl ? 0 : formatted.arguments);
  }
}

void fail_assertion(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  Fault fault{
      .kind = Fault::Kind::kAssertion, .at = x.place(op.site, first_lane(x.active)), .count = 0};
  for (const u32 lane : lanes_of(x.active)) {
    const Caller caller(x, op, lane);
    const auto text = [&](u32 index) {
      return read_string(caller.reader(), caller.argument(index));
    };
    const Dim3 block = x.grid->block_index(x.block->id);
    const Dim3 thread = x.grid->thread_index(x.warp->index * kWarpSize + lane);
    x.outcome.error_output +=
        fmt::format("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.\n",
                    text(1), caller.argument(2), text(3), block[0], block[1], block[2], thread[0],
                    thread[1], thread[2], text(0));
    if (fault.count++ == 0) fault.text = text(0);
  }
  x.halt(Ending::kAssertFailed, std::move(fault));
}

void allocate(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  for (const u32 lane : lanes_of(x.active)) {
    const Caller caller(x, op, lane);
    caller.give(port::allocate(x, caller.argument(0)));
  }
}

void deallocate(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  for (const u32 lane : lanes_of(x.active))
    port::deallocate(x, op, lane, Caller(x, op, lane).argument(0));
}

}  // namespace

Handler find_builtin(std::string_view name, std::size_t arguments) {
  if (name == "vprintf" && arguments == 2) return print<false>;
  if (name == "printf" && arguments == 2) return print<true>;
  if (name == "__assertfail" && arguments == 5) return fail_assertion;
  if (name == "malloc" && arguments == 1) return allocate;
  if (name == "free" && arguments == 1) return deallocate;
  return nullptr;
}

}  // namespace gridlock::machine
