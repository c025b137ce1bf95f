#include "api/opencl/loans.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "api/common/process.h"
#include "host/stack.h"
#include "toolchain/cache.h"

namespace gridlock::opencl {
namespace {

struct Loan {
  std::string_view memory;
  device::Event transfer;
  std::string hash{};
  memory::HostLine made_at{};
};

struct Loans {
  std::vector<Loan> sources;
  std::vector<Loan> targets;
};

// Never destroyed: hosts finish their queues in static destructors.
Loans& loans() {
  static auto* const loans = new Loans;
  return *loans;
}

bool has_ended(const Loan& loan) { return api::device().status(loan.transfer).has_ended; }

// Then the change may be the work of a read, which is in order.
bool is_also_target(const Loan& source) {
  return std::ranges::any_of(loans().targets, [&](const Loan& target) {
    return std::max(source.memory.begin(), target.memory.begin()) <
           std::min(source.memory.end(), target.memory.end());
  });
}

void record_race(const Loan& source) {
  Location call = source.made_at();
  call.role = "read";
  call.text = "read by clEnqueueWriteBuffer, at some time until it ends";
  api::record(
      {.kind = report::Kind::kDataRace,
       .cause = report::Cause::kStreamOrder,
       .message = "data race on host memory, between the host and clEnqueueWriteBuffer",
       .locations = {call},
       .notes = {"The host changed or freed the memory before it had waited for the write."},
       .fix = report::Fix{"pass CL_TRUE to make the write block, or wait for its event", call.file,
                          call.line}});
}

}  // namespace

void lend_as_source(std::string_view memory, const device::Event& transfer) {
  loans().sources.push_back(
      {memory, transfer, toolchain::content_hash(memory), host::capture_line()});
}

void lend_as_target(std::string_view memory, const device::Event& transfer) {
  loans().targets.push_back({memory, transfer});
}

void check_loans() {
  for (const Loan& source : std::exchange(loans().sources, {})) {
    if (!has_ended(source) && toolchain::content_hash(source.memory) != source.hash &&
        !is_also_target(source)) {
      record_race(source);
    }
  }
  std::erase_if(loans().targets, has_ended);
}

}  // namespace gridlock::opencl
