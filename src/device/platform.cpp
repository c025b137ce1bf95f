#include "device/platform.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <new>
#include <utility>

#include "base/unsupported.h"
#include "device/context_order.h"
#include "device/host_traps.h"
#include "device/quarantine.h"
#include "device/scheduler.h"
#include "device/transfers.h"
#include "machine/instructions/instruction_set.h"
#include "report/frames.h"
#include "report/records.h"

namespace gridlock::device {
namespace {

using memory::Allocation;
using Mode = Scheduler::Mode;

// A real queue is shorter, and blocks the host when it is full.
constexpr std::size_t kQueueDepth = 4096;

}  // namespace

struct Platform::State {
  State(const report::Settings& settings, report::Recorder& recorder, std::function<void()> arm)
      : gpu(*machine::find_gpu(settings.gpu)),
        recorder(recorder),
        watch(memory, queue, recorder, std::move(arm)),
        executor({&gpu, settings.seed, settings.schedules, settings.jobs, settings.usual_timing},
                 memory, queue, watch, recorder),
        scheduler(gpu, settings.seed, mutex, queue, watch, executor) {}

  Stream new_stream() { return {++streams}; }

  Event push(const Stream& stream, Command command, Clock after, bool may_wait = true) {
    quarantine.age();
    Event work = order.push(stream, std::move(command), std::move(after));
    work->status.submitted = executor.now();
    bind_memory(*work, memory.space(), may_wait);
    if (work->as<Free>() != nullptr && work->allocations[0] != nullptr) {
      work->allocations[0]->freed_at = work->command.called_at;
      while (!being_freed.empty() && being_freed.front()->status.has_ended) being_freed.pop_front();
      being_freed.push_back(work);
    }
    scheduler.notice(*work);
    watch.on_submitted(work);
    scheduler.watch_for_idle_host();
    return work;
  }

  void make_room_in_queue() {
    if (queue.in_flight_count() < queue_limit) return;
    scheduler.run_until(queue.oldest(queue_limit / 2), Mode::kPoll);
    queue_limit = std::max(kQueueDepth, queue.in_flight_count() * 3 / 2);
  }

  void run_queued_frees() {
    Clock frees;
    for (const Event& work : being_freed) queue.join(frees, work->clock);
    scheduler.run_until(frees, Mode::kTry);
    std::erase_if(being_freed, [](const Event& work) { return work->status.has_ended; });
  }

  bool await(const Clock& goal, Mode mode) {
    scheduler.hold_back(goal);
    return scheduler.run_until(goal, mode);
  }

  bool query(const Clock& goal, IsWaiting is_waiting) {
    watch.on_query();
    const auto takes_time = [](const Work& work) {
      return work.held ||
             (work.as<Marker>() == nullptr && !work.housekeeping && !work.ends_with_call);
    };
    if (!queue.any_in_flight(goal, takes_time)) return await(goal, Mode::kPoll);
    return is_waiting(queue.ask(goal)) && await(goal, Mode::kPoll);
  }

  const machine::Gpu& gpu;
  std::vector<Device> devices;
  report::Recorder& recorder;
  DeviceMutex mutex;
  DeviceMemory memory;
  WorkQueue queue;
  ContextOrder order{queue};
  Quarantine quarantine{memory.space(), queue};
  HostWatch watch;
  Executor executor;
  Scheduler scheduler;
  HostTraps traps{mutex, memory, queue, watch, scheduler, recorder};
  std::deque<Event> being_freed;
  std::uint64_t streams = 0;
  std::size_t queue_limit = kQueueDepth;
};

Platform::Platform(const report::Settings& settings, report::Recorder& recorder,
                   std::function<void()> arm, std::uint32_t device_count)
    : state_(std::make_unique<State>(settings, recorder, std::move(arm))) {
  for (std::uint32_t ordinal = 0; ordinal < device_count; ++ordinal) {
    state_->devices.push_back({ordinal, state_->gpu});
  }
}

Platform::~Platform() = default;

std::span<const Device> Platform::devices() const { return state_->devices; }

Allocation* Platform::allocate(std::uint64_t size, Allocation::Kind kind,
                               memory::HostLine allocated_at, std::uint32_t device) {
  const std::lock_guard lock(state_->mutex);
  state_->quarantine.age();
  size = std::max<std::uint64_t>(size, 1);
  Allocation* allocation = state_->memory.allocate(size, kind, device);
  if (allocation == nullptr && !state_->being_freed.empty()) {
    state_->run_queued_frees();
    allocation = state_->memory.allocate(size, kind, device);
  }
  if (allocation != nullptr) allocation->allocated_at = std::move(allocated_at);
  return allocation;
}

Allocation* Platform::add_descriptor(const machine::Texture& texture, const char* name,
                                     memory::HostLine created_at, std::uint32_t device) {
  Allocation* const descriptor =
      allocate(sizeof texture, Allocation::Kind::kDescriptor, std::move(created_at), device);
  if (descriptor == nullptr) return nullptr;
  descriptor->name = name;
  initialize(
      {Copy{{descriptor->address}, {reinterpret_cast<Address>(&texture)}, {sizeof texture}}});
  return descriptor;
}

void Platform::change_memory(const std::function<void()>& change) {
  const std::lock_guard lock(state_->mutex);
  change();
}

Allocation* Platform::pin(void* start, std::uint64_t size, memory::HostLine pinned_at,
                          std::uint32_t device) {
  const std::lock_guard lock(state_->mutex);
  state_->quarantine.age();
  state_->watch.memory().note_stack();
  Allocation* const allocation = state_->memory.pin(reinterpret_cast<Address>(start), size, device);
  if (allocation != nullptr) allocation->allocated_at = std::move(pinned_at);
  return allocation;
}

Allocation* Platform::view(Allocation& parent, std::uint64_t origin, std::uint64_t size) try {
  const std::lock_guard lock(state_->mutex);
  state_->quarantine.age();
  return &state_->memory.space().view(parent, origin, size);
} catch (const std::bad_alloc&) {
  return nullptr;
}

void Platform::release(Allocation& allocation, memory::HostLine freed_at) {
  const std::lock_guard lock(state_->mutex);
  if (state_->queue.pending().empty()) {
    allocation.freed_at = std::move(freed_at);
    state_->watch.on_freed(allocation);
    state_->memory.release(allocation);
    if (allocation.host_visible()) state_->watch.refresh();
    return;
  }
  const Command free{Free{allocation.address}, {}, std::move(freed_at)};
  state_->push(state_->new_stream(), free, state_->queue.everything())->housekeeping = true;
  state_->make_room_in_queue();
}

Allocation* Platform::find(Address address) const {
  const std::lock_guard lock(state_->mutex);
  Allocation* const allocation = state_->memory.space().find(address);
  return allocation == nullptr || allocation->freed_at ? nullptr : allocation;
}

memory::HostLine Platform::freed_at(Address address) const {
  const std::lock_guard lock(state_->mutex);
  const Allocation* const nearest = state_->memory.space().nearest(address);
  const bool held_it = nearest != nullptr && address - nearest->address < nearest->size;
  return held_it ? nearest->freed_at : nullptr;
}

bool Platform::is_device_address(Address address) const {
  const std::lock_guard lock(state_->mutex);
  return state_->memory.space().is_device_address(address) || state_->memory.is_in_arena(address);
}

std::uint64_t Platform::bytes_in_use(std::uint32_t device) const {
  const std::lock_guard lock(state_->mutex);
  return state_->memory.space().bytes_in_use(device);
}

void Platform::set_heap_limit(std::uint64_t bytes) {
  const std::lock_guard lock(state_->mutex);
  state_->executor.runner().set_heap_limit(bytes);
}

LoadedModule Platform::load(std::vector<std::shared_ptr<const ptx::Module>> parts,
                            std::uint32_t device, const isa::Module* twin) {
  const std::lock_guard lock(state_->mutex);
  state_->quarantine.age();
  LoadedModule module;
  const auto allocate = [&](const ptx::Variable& variable) -> Allocation& {
    Allocation* const allocation = state_->memory.allocate(
        std::max<std::uint64_t>(variable.size, 1),
        variable.managed ? Allocation::Kind::kManaged : Allocation::Kind::kVariable, device);
    const std::string name = report::short_name(variable.name);
    if (allocation == nullptr) {
      throw Unsupported("the variable " + name + " doesn't fit in device memory");
    }
    allocation->name = name;
    return *module.variables.emplace_back(allocation);
  };
  module.code =
      std::make_shared<isa::Module>(std::move(parts), machine::instruction_set(), allocate, twin);
  return module;
}

void Platform::unload(const LoadedModule& module, const memory::HostLine& unloaded_at) {
  for (Allocation* const variable : module.variables) release(*variable, unloaded_at);
}

const isa::Kernel* Platform::kernel(const LoadedModule& module, std::string_view name) {
  const std::lock_guard lock(state_->mutex);
  return module.code->kernel(name);
}

Stream Platform::create_context() {
  const std::lock_guard lock(state_->mutex);
  const std::uint32_t context = state_->order.create_context();
  return {context == 1 ? 0 : state_->new_stream().id, Stream::Kind::kLegacy, context};
}

Stream Platform::create_stream(Stream::Kind kind, std::uint32_t context) {
  const std::lock_guard lock(state_->mutex);
  return {state_->new_stream().id, kind, context};
}

Event Platform::submit(const Stream& stream, Command command, std::span<const Event> after) {
  const std::lock_guard lock(state_->mutex);
  Clock clock;
  for (const Event& event : after) state_->queue.join(clock, event->clock);
  Event work = state_->push(stream, std::move(command), std::move(clock));
  work->prerequisites.assign(after.begin(), after.end());
  state_->make_room_in_queue();
  return work;
}

void Platform::run(const Stream& stream, Command command, bool waits) {
  const std::lock_guard lock(state_->mutex);
  const Clock earlier = state_->order.horizon(stream);
  const Event work = state_->push(stream, std::move(command), {}, false);
  state_->scheduler.hold_back(waits ? work->clock : earlier);
  if (!waits) state_->scheduler.run_until(earlier, Mode::kWait);
  state_->scheduler.run_until(work->clock, waits ? Mode::kWait : Mode::kRunThrough);
}

Event Platform::free_at_once(Command command, std::span<const Event> after) {
  const std::lock_guard lock(state_->mutex);
  Clock clock;
  for (const Event& event : after) state_->queue.join(clock, event->clock);
  Event work = state_->push(state_->new_stream(), std::move(command), std::move(clock));
  work->ends_with_call = true;
  state_->make_room_in_queue();
  return work;
}

void Platform::initialize(const Command& command) {
  const std::lock_guard lock(state_->mutex);
  Work work;
  work.command = command;
  bind_memory(work, state_->memory.space(), false);
  run_transfer(work);
}

Event Platform::create_user_event() {
  const std::lock_guard lock(state_->mutex);
  Event event = state_->push(state_->new_stream(), {}, {});
  event->held = true;
  state_->watch.add_gate(*event);
  return event;
}

void Platform::signal(const Event& user_event, bool failed) {
  const std::lock_guard lock(state_->mutex);
  if (!std::exchange(user_event->held, false)) return;
  state_->watch.open_gate(*user_event);
  if (failed) {
    state_->executor.drop(*user_event);
  } else {
    state_->executor.run_other(user_event, {});
  }
  state_->scheduler.notice(*user_event);
  state_->watch.refresh();
  state_->scheduler.watch_for_idle_host();
}

Status Platform::wait(const Event& event) {
  const std::lock_guard lock(state_->mutex);
  state_->await(event->clock, Mode::kWait);
  return event->status;
}

void Platform::wait(const Stream& stream) {
  const std::lock_guard lock(state_->mutex);
  state_->await(state_->order.horizon(stream), Mode::kWait);
}

void Platform::wait_for_context(std::uint32_t context) {
  const std::lock_guard lock(state_->mutex);
  state_->await(state_->order.everything(context), Mode::kWait);
  // The frees of release() are on no context's stream.
  if (!state_->being_freed.empty()) state_->run_queued_frees();
}

Status Platform::poll(const Event& event) {
  const std::lock_guard lock(state_->mutex);
  state_->scheduler.run_until(event->clock, Mode::kPoll);
  return event->status;
}

Status Platform::query(const Event& event, IsWaiting is_waiting) {
  const std::lock_guard lock(state_->mutex);
  return state_->query(event->clock, is_waiting) ? event->status : Status{};
}

bool Platform::query(const Stream& stream, IsWaiting is_waiting) {
  const std::lock_guard lock(state_->mutex);
  return state_->query(state_->order.horizon(stream), is_waiting);
}

void Platform::run_through(const Event& event) {
  const std::lock_guard lock(state_->mutex);
  state_->scheduler.run_until(event->clock, Mode::kRunThrough);
}

Status Platform::try_running(const Event& event) {
  const std::lock_guard lock(state_->mutex);
  state_->scheduler.run_until(event->clock, Mode::kTry);
  return event->status;
}

Status Platform::status(const Event& event) const {
  const std::lock_guard lock(state_->mutex);
  return event->status;
}

std::uint64_t Platform::now() const {
  const std::lock_guard lock(state_->mutex);
  return state_->executor.now();
}

Ending Platform::fault() const { return state_->executor.fault(); }

void Platform::clear_fault() { state_->executor.clear_fault(); }

HostTraps& Platform::traps() { return state_->traps; }

void Platform::catch_up() {
  const std::lock_guard lock(state_->mutex);
  state_->scheduler.run_until(state_->queue.everything(), Mode::kTry);
  state_->executor.flush_findings();
}

bool Platform::finish() {
  if (state_->mutex.is_held_by_this_thread()) return false;
  state_->traps.enter_call();
  const std::lock_guard lock(state_->mutex);
  state_->scheduler.begin_exit();
  state_->scheduler.run_until(state_->queue.everything(), Mode::kWait);
  state_->executor.flush_findings();
  state_->watch.suspend();
  return true;
}

}  // namespace gridlock::device
