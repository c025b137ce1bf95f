// An operator that ships without PTX is computed by its caller, in place on the device's memory.
// To the checks it is work on its stream, with stated reads and writes, that nobody waited for.
#include <set>
#include <span>
#include <string>

#include "api/common/call.h"
#include "api/common/process.h"
#include "api/cuda/streams.h"
#include "api/cuda/transfers.h"
#include "api/driver/current.h"
#include "base/unsupported.h"

namespace gridlock::python {
namespace {

// python/gridlock_hooks/operands.py has the same.
struct Box {
  std::uint64_t address, width, height, row_pitch, depth, slice_pitch, writes;
};

// A command keeps its call's name for good.
std::string_view lasting(const char* name) {
  static auto* const names = new std::set<std::string>;
  const api::Locked locked;
  return *names->emplace(name).first;
}

void run_through(cuda::Stream& stream, std::span<const Box> boxes) {
  if (stream.capture)
    throw Unsupported("capturing " + std::string(api::Call::name()) +
                      " in a graph is not supported");
  device::Routine routine{.function = [](const std::vector<std::byte*>&) {}};
  for (const Box& box : boxes) {
    const device::Place place{box.address, box.row_pitch, box.slice_pitch};
    const device::Extent extent{box.width, box.height, box.depth};
    cuda::require_allocated(driver::core(), place, extent);
    routine.operands.push_back({place, extent, box.writes != 0});
  }
  const device::Event done =
      api::platform().submit(cuda::uncaptured(stream), api::command(std::move(routine)));
  const api::Unlocked unlocked;
  api::platform().run_through(done);
}

}  // namespace

extern "C" {

// Returns once the stream has got this far, but orders nothing for the host. False on an error.
bool gridlock_operate(const char* name, CUstream stream, const Box* boxes, std::size_t count) {
  const auto body = [&] { run_through(driver::stream_of(stream), {boxes, count}); };
  return driver::attempt(lasting(name), driver::Needs::kAnyContext, body).error == CUDA_SUCCESS;
}

// Where the host can reach a byte of the device's memory; null if it is not allocated.
std::byte* gridlock_bytes_at(memory::Address address) {
  const api::Locked locked;
  const memory::Allocation* const memory = api::platform().find(address);
  return memory != nullptr ? memory->data + (address - memory->address) : nullptr;
}

}  // extern "C"
}  // namespace gridlock::python
