// The GPUs behind all APIs: memory, modules, streams and events. Any thread may call it.
// The devices share one address space and one queue, so pointers, events and races cross them.
// Work runs in the order submitted, when the host waits, polls or exits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "device/command.h"
#include "device/device.h"
#include "device/host_traps.h"
#include "device/stream.h"
#include "isa/link/module.h"
#include "machine/texture.h"
#include "ptx/module.h"

namespace gridlock::report {
class Recorder;
struct Settings;
}  // namespace gridlock::report

namespace gridlock::device {

struct LoadedModule {
  std::shared_ptr<isa::Module> code{};
  std::vector<memory::Allocation*> variables{};
};

class Platform {
 public:
  // `arm` is called before pages are protected, and must see to it that the handlers below get
  // SIGSEGV and SIGTRAP.
  Platform(const report::Settings& settings, report::Recorder& recorder, std::function<void()> arm,
           std::uint32_t device_count);
  ~Platform();

  // By ordinal. All are of one model.
  std::span<const Device> devices() const;

  // Memory of any kind but kHeap and kShared, of one byte at least; null if there is no room.
  // Only `name`, `element_size` and `restriction` may be changed; the last by a HostFunction.
  memory::Allocation* allocate(std::uint64_t size, memory::Allocation::Kind kind,
                               memory::HostLine allocated_at, std::uint32_t device = 0);
  // A copy of the texture for kernels to read; its address is the handle. Null if there is no room.
  memory::Allocation* add_descriptor(const machine::Texture& texture, const char* name,
                                     memory::HostLine created_at, std::uint32_t device = 0);
  // For any other change to an allocation: no kernel runs meanwhile.
  void change_memory(const std::function<void()>& change);
  // Pins the host's own memory. Null if some of it is pinned already.
  memory::Allocation* pin(void* start, std::uint64_t size, memory::HostLine pinned_at,
                          std::uint32_t device = 0);
  // A part of an allocation, at an address of its own and with its own bounds, for kernels alone.
  // It must be released before its parent. Null if no address is left.
  memory::Allocation* view(memory::Allocation& parent, std::uint64_t origin, std::uint64_t size);
  // Frees it once all work submitted so far has run. It neither waits nor orders anything.
  // The caller must forget the allocation, whose record will be used again.
  void release(memory::Allocation& allocation, memory::HostLine freed_at);
  // The allocation that holds this byte, or null. One whose free is queued counts as freed.
  memory::Allocation* find(Address address) const;
  // The line that freed the allocation which held this byte; null if none is remembered.
  memory::HostLine freed_at(Address address) const;
  // Whether the address is in a range kept for allocations, and so is no pageable memory.
  bool is_device_address(Address address) const;
  std::uint64_t bytes_in_use(std::uint32_t device) const;
  void set_heap_limit(std::uint64_t bytes);

  // Links the parts and gives their variables memory. Both throw Unsupported.
  LoadedModule load(std::vector<std::shared_ptr<const ptx::Module>> parts, std::uint32_t device = 0,
                    const isa::Module* twin = nullptr);
  const isa::Kernel* kernel(const LoadedModule& module, std::string_view name);
  // Releases its variables. Its code lasts while a launch holds it.
  void unload(const LoadedModule& module, const memory::HostLine& unloaded_at);

  // Starts a set of streams that can be waited for together, and gives its legacy stream.
  Stream create_context();
  Stream create_stream(Stream::Kind kind = Stream::Kind::kIndependent,
                       std::uint32_t context = Stream::kNoContext);

  // Queues the command behind the stream's earlier work and behind `after`.
  Event submit(const Stream& stream, Command command, std::span<const Event> after = {});
  // Submits and runs it, for a call that blocks. The host learns that the stream's earlier work has
  // ended, but unless it `waits`, not that this has: the call may return early on a real GPU.
  void run(const Stream& stream, Command command, bool waits);
  // Queues a Free or Unmap that takes effect with its call, and so is ordered after nothing but
  // `after`.
  Event free_at_once(Command command, std::span<const Event> after = {});
  // Runs a copy, fill or claim now, unordered and unchecked: for memory that no work can be using
  // yet.
  void initialize(const Command& command);

  // An event that ends when the host signals it. If it failed, what waits for it fails unrun.
  Event create_user_event();
  void signal(const Event& user_event, bool failed = false);

  // These run work until the event has ended. Later commands are then ordered after it.
  Status wait(const Event& event);
  void wait(const Stream& stream);
  void wait_for_context(std::uint32_t context);
  // As wait(), but it gives up if the event depends on something that the host has yet to do.
  Status poll(const Event& event);
  // For a program's query. Work that the host has not waited for is said not to have ended, as on a
  // GPU, until `is_waiting` takes the number of earlier queries to show a wait. It is then polled.
  using IsWaiting = bool (*)(unsigned earlier_queries);
  Status query(const Event& event, IsWaiting is_waiting);
  bool query(const Stream& stream, IsWaiting is_waiting);
  // As wait(), but it orders nothing.
  void run_through(const Event& event);
  // Likewise, but it gives up as poll() does.
  Status try_running(const Event& event);
  // Runs nothing and orders nothing.
  Status status(const Event& event) const;
  std::uint64_t now() const;

  // How the first launch that failed ended, or kFinished. Until it is cleared, all work but
  // host functions and markers fails unrun.
  Ending fault() const;
  void clear_fault();

  HostTraps& traps();
  // Runs what can run without the host, and records all that it shows. It orders nothing.
  void catch_up();
  // Runs and checks what is still queued, but calls no host function and writes no pageable memory.
  // False if it can't, because it was called from within the device.
  bool finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gridlock::device
