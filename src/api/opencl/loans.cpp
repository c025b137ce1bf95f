#include "api/opencl/loans.h"

#include "api/common/process.h"
#include "check/streams/transfer_buffers.h"
#include "host/stack.h"
#include "wording/stream_races.h"

namespace gridlock::opencl {
namespace {

// Never destroyed: hosts finish their queues in static destructors.
check::TransferBuffers& buffers() {
  static auto* const buffers = new check::TransferBuffers;
  return *buffers;
}

check::TransferBuffers::HasEnded end_of(const device::Event& transfer) {
  return [transfer] { return api::device().status(transfer).has_ended; };
}

}  // namespace

void lend_as_source(std::string_view memory, const device::Event& transfer) {
  buffers().add_source(memory, end_of(transfer),
                       {.call = "clEnqueueWriteBuffer", .has_wait_list = true},
                       host::capture_line());
}

void lend_as_target(std::string_view memory, const device::Event& transfer) {
  buffers().add_target(memory, end_of(transfer));
}

void check_loans() {
  buffers().check(
      [](const check::Conflict& race) { api::record(wording::describe_stream_race(race, {})); });
}

}  // namespace gridlock::opencl
