#include "machine/instructions/control/device_runtime.h"

#include <fmt/core.h>

#include "base/unsupported.h"
#include "isa/decode/program_builder.h"
#include "machine/instructions/control/caller.h"

namespace gridlock::machine {
namespace {

using ptx::Type;
using Kind = DeviceCommand::Kind;

enum Error : u32 { kSuccess = 0, kInvalidValue = 1, kNoMemory = 2, kInvalidConfiguration = 9 };

constexpr u64 kPerThreadStream = 2, kFireAndForgetStream = 4;
constexpr u64 kDisableTiming = 2;
constexpr u64 kPerThreadDefault = u64{1} << 32;  // in an operation's immediate

// One lane's call. Each method returns what its row of kCalls then stores, or releases through.
class RuntimeCall {
 public:
  RuntimeCall(Execution& x, const Op& op, u32 lane)
      : x_(x), op_(op), lane_(lane), caller_(x, op, lane), queue_(x.outcome.device_queue) {}

  u64 succeed() { return finish(kSuccess, 0); }
  u64 create_handle() { return finish(kSuccess, ++queue_.last_handle); }
  u64 create_event() {
    const bool is_untimed = (caller_.argument(1) & kDisableTiming) != 0;
    return is_untimed ? create_handle() : finish(kInvalidValue, 0);
  }
  u64 get_device() { return finish(kSuccess, x_.grid->launch->device); }

  u64 peek_at_error() {
    const auto found = queue_.last_errors.find(thread());
    caller_.give(found != queue_.last_errors.end() ? found->second : kSuccess);
    return 0;
  }

  u64 take_error() {
    peek_at_error();
    queue_.last_errors.erase(thread());
    return 0;
  }

  template <bool kName>
  u64 describe_error() {
    const u64 error = caller_.argument(0);
    const auto [name, text] =
        error == kSuccess        ? std::pair("cudaSuccess", "no error")
        : error == kInvalidValue ? std::pair("cudaErrorInvalidValue", "invalid argument")
        : error == kNoMemory     ? std::pair("cudaErrorMemoryAllocation", "out of memory")
        : error == kInvalidConfiguration
            ? std::pair("cudaErrorInvalidConfiguration", "invalid configuration argument")
            : std::pair("cudaErrorUnknown", "unknown error");
    const std::string_view chosen = kName ? name : text;
    const memory::Address address = take_workspace(chosen.size() + 1);
    port::write_text(workspace(), address, chosen);
    caller_.give(address);
    return 0;
  }

  u64 allocate() {
    const u64 address = port::allocate(x_, caller_.argument(1));
    return finish(address != 0 ? kSuccess : kNoMemory, address);
  }

  u64 deallocate() {
    port::deallocate(x_, op_, lane_, caller_.argument(0));
    return succeed();
  }

  // (kernel, grid, block, shared bytes)
  u64 prepare_launch() {
    Launch launch = launch_from(0, 1);
    const memory::Address buffer =
        take_workspace(launch.kernel != nullptr ? launch.kernel->argument_bytes : 0);
    queue_.prepared[buffer] = std::move(launch);
    caller_.give(buffer);
    return 0;
  }

  // (buffer, stream)
  u64 launch_prepared() {
    const auto prepared = queue_.prepared.extract(caller_.argument(0));
    return launch(prepared ? std::move(prepared.mapped()) : Launch{}, caller_.argument(0), 1);
  }

  // (alignment, size)
  u64 get_buffer() {
    caller_.give(take_workspace(caller_.argument(1)));
    return 0;
  }

  // (kernel, buffer, grid, block, shared bytes, stream)
  u64 launch_from_buffer() { return launch(launch_from(0, 2), caller_.argument(1), 5); }

  // (to, from, bytes, kind, stream)
  u64 copy() {
    const u64 to = caller_.argument(0), from = caller_.argument(1), bytes = caller_.argument(2);
    if (!is_allocated(to, bytes) || !is_allocated(from, bytes)) return reject(kInvalidValue);
    return submit({.kind = Kind::kCopy, .to = to, .from = from, .bytes = bytes}, 4);
  }

  // (to, value, bytes, stream)
  u64 fill() {
    const u64 to = caller_.argument(0), bytes = caller_.argument(2);
    if (!is_allocated(to, bytes)) return reject(kInvalidValue);
    return submit({.kind = Kind::kFill, .to = to, .from = caller_.argument(1), .bytes = bytes}, 3);
  }

  u64 record_event() { return submit({.kind = Kind::kRecordEvent, .to = caller_.argument(0)}, 1); }
  u64 wait_for_event() {
    return submit({.kind = Kind::kWaitForEvent, .to = caller_.argument(1)}, 0);
  }

 private:
  u64 block() const { return u64{x_.block->id + 1} << 32; }
  u64 thread() const { return block() + 1 + x_.warp->index * kWarpSize + lane_; }
  memory::Allocation& workspace() const { return *x_.context->queue_workspace; }
  std::byte* workspace_at(memory::Address address) const {
    return workspace().data + (address - workspace().address);
  }

  memory::Address take_workspace(u64 bytes) {
    constexpr u64 kAlignment = 16;
    if (bytes >= DeviceQueue::kWorkspaceBytes - queue_.workspace_used) {
      throw Unsupported(fmt::format("one launch queues more than the limit of {} MiB of launches",
                                    DeviceQueue::kWorkspaceBytes >> 20),
                        locate(x_.sites[op_.site]));
    }
    const u64 used = queue_.workspace_used;
    queue_.workspace_used += round_up(bytes + 1, kAlignment);
    return workspace().address + used;
  }

  u64 finish(Error error, u64 result) {
    if (error != kSuccess) queue_.last_errors[thread()] = error;
    caller_.give(error);
    return result;
  }

  u64 reject(Error error) { return finish(error, take_workspace(sizeof(u32))); }

  u64 submit(DeviceCommand command, u32 stream_argument) {
    const u64 stream = caller_.argument(stream_argument);
    const bool is_threads_own =
        stream == kPerThreadStream || (stream == 0 && (op_.immediate & kPerThreadDefault) != 0);
    command.stream = is_threads_own                   ? thread()
                     : stream < kPerThreadStream      ? block()
                     : stream == kFireAndForgetStream ? ++queue_.last_handle
                                                      : stream;
    command.grid = x_.grid - x_.context->run.grids().data();
    command.site = &x_.sites[op_.site];
    command.flag = take_workspace(sizeof(u32));
    return finish(kSuccess, queue_.commands.emplace_back(std::move(command)).flag);
  }

  bool is_allocated(memory::Address address, u64 bytes) {
    const memory::Allocation* const found = x_.context->memory.find(address);
    if (bytes == 0 || (found != nullptr && bytes <= found->address + found->size - address))
      return true;
    x_.report({.kind = Fault::Kind::kOutOfBounds,
               .at = x_.place(op_.site, lane_),
               .subject = found != nullptr ? Subject::in(*found, static_cast<s64>(found->size), 1)
                                           : Subject{.offset = static_cast<s64>(address)}});
    return false;
  }

  Launch launch_from(u32 kernel_argument, u32 grid_argument) const {
    const Launch& parent = *x_.grid->launch;
    return {.kernel = parent.kernel->module->kernel_at(caller_.argument(kernel_argument)),
            .grid = caller_.extent(grid_argument),
            .block = caller_.extent(grid_argument + 1),
            .device = parent.device,
            .peers = parent.peers,
            .dynamic_shared_bytes = static_cast<u32>(caller_.argument(grid_argument + 2)),
            .stack_bytes = parent.stack_bytes};
  }

  bool fits(const Launch& launch) const {
    const Target& target = *x_.context->gpu.target;
    const Dim3 &grid = launch.grid, &block = launch.block;
    const std::optional<Dim3>& bound = launch.kernel->declaration->max_threads;
    return std::ranges::equal(grid, kMaxGrid, std::less_equal()) &&
           std::ranges::equal(block, max_block(target), std::less_equal()) &&
           volume(block) <= (bound ? volume(*bound) : target.max_threads_per_block) &&
           u64{launch.dynamic_shared_bytes} + launch.kernel->static_shared_bytes <=
               target.max_shared_bytes_per_block();
  }

  u64 launch(Launch launch, memory::Address buffer, u32 stream_argument) {
    // It loses no work, and recursions often end so.
    if (volume(launch.grid) == 0 || volume(launch.block) == 0) return reject(kInvalidConfiguration);
    const u64 size = launch.kernel != nullptr ? launch.kernel->argument_bytes : 0;
    if (launch.kernel == nullptr || !fits(launch) ||
        (size != 0 && buffer - workspace().address > workspace().size - size)) {
      x_.report({.kind = Fault::Kind::kInvalidLaunch,
                 .at = x_.place(op_.site, lane_),
                 .text = launch.kernel != nullptr ? launch.kernel->name : ""});
      return reject(kInvalidConfiguration);
    }
    if (launch.kernel->declaration->required_cluster) {
      throw Unsupported("launching clusters from a kernel is not supported",
                        locate(x_.sites[op_.site]));
    }
    if (size != 0) launch.arguments.assign(workspace_at(buffer), workspace_at(buffer) + size);
    return submit({.launch = std::move(launch)}, stream_argument);
  }

  Execution& x_;
  const Op& op_;
  u32 lane_;
  Caller caller_;
  DeviceQueue& queue_;
};

template <u64 (RuntimeCall::*kMethod)()>
void call_each_lane(Registers& registers, const Op& op) {
  Execution& x = execution(registers);
  if (!port::begin_call(x)) return;
  Result<u64> results{};
  for (const u32 lane : lanes_of(x.active))
    results.set(lane, (RuntimeCall(x, op, lane).*kMethod)());
  x.write(op[0], results);
}

struct Row {
  // What becomes of the method's value. A store goes to where the first argument points.
  enum class Then : u8 { kNothing, kStoreInt, kStorePointer, kRelease };

  std::string_view name;
  std::size_t arguments;
  Handler run;
  Then then = Then::kNothing;
};

using enum Row::Then;
constexpr Row kCalls[] = {
    {"GetLastError", 0, call_each_lane<&RuntimeCall::take_error>},
    {"PeekAtLastError", 0, call_each_lane<&RuntimeCall::peek_at_error>},
    {"GetErrorName", 1, call_each_lane<&RuntimeCall::describe_error<true>>},
    {"GetErrorString", 1, call_each_lane<&RuntimeCall::describe_error<false>>},
    {"GetDevice", 1, call_each_lane<&RuntimeCall::get_device>, kStoreInt},
    {"Malloc", 2, call_each_lane<&RuntimeCall::allocate>, kStorePointer},
    {"Free", 1, call_each_lane<&RuntimeCall::deallocate>},
    {"StreamCreateWithFlags", 2, call_each_lane<&RuntimeCall::create_handle>, kStorePointer},
    {"StreamDestroy", 1, call_each_lane<&RuntimeCall::succeed>},
    {"StreamWaitEvent", 3, call_each_lane<&RuntimeCall::wait_for_event>},
    {"EventCreateWithFlags", 2, call_each_lane<&RuntimeCall::create_event>, kStorePointer},
    {"EventDestroy", 1, call_each_lane<&RuntimeCall::succeed>},
    {"EventRecord", 2, call_each_lane<&RuntimeCall::record_event>},
    {"EventRecordWithFlags", 3, call_each_lane<&RuntimeCall::record_event>},
    {"MemcpyAsync", 5, call_each_lane<&RuntimeCall::copy>, kRelease},
    {"MemsetAsync", 4, call_each_lane<&RuntimeCall::fill>, kRelease},
    {"GetParameterBuffer", 2, call_each_lane<&RuntimeCall::get_buffer>},
    {"GetParameterBufferV2", 4, call_each_lane<&RuntimeCall::prepare_launch>},
    {"LaunchDevice", 6, call_each_lane<&RuntimeCall::launch_from_buffer>, kRelease},
    {"LaunchDeviceV2", 2, call_each_lane<&RuntimeCall::launch_prepared>, kRelease},
};

ptx::Operand emit_load(Decoder& decoder, const ptx::Operand& argument, Type type) {
  ptx::Operand value = decoder.temporary(type);
  decoder.lower({.opcode = "ld",
                 .modifiers = {"param", type == Type::kB64 ? "b64" : "b32"},
                 .operands = {value, isa::address_operand(argument)}});
  return value;
}

void emit_store(Decoder& decoder, std::vector<std::string> modifiers, const ptx::Operand& address,
                const ptx::Operand& value) {
  decoder.lower({.opcode = "st",
                 .modifiers = std::move(modifiers),
                 .operands = {isa::address_operand(address), value}});
}

}  // namespace

bool decode_runtime_call(Decoder& decoder, std::string_view function,
                         std::span<const ptx::Operand> arguments) {
  // The handle of a graph's condition is the address of its value.
  if (function == "cudaGraphSetConditional" && arguments.size() == 2) {
    const ptx::Operand handle = emit_load(decoder, arguments[0], Type::kB64);
    emit_store(decoder, {"global", "b32"}, handle, emit_load(decoder, arguments[1], Type::kB32));
    return true;
  }
  constexpr std::string_view kPrefix = "__cudaCDP2", kPerThread = "_ptsz";
  if (!function.starts_with(kPrefix)) return false;
  function.remove_prefix(kPrefix.size());
  const bool is_per_thread = function.ends_with(kPerThread);
  if (is_per_thread) function.remove_suffix(kPerThread.size());
  const Row* const row = std::ranges::find(kCalls, function, &Row::name);
  if (row == std::end(kCalls) || row->arguments != arguments.size())
    decoder.refuse_because(fmt::format("the call cuda{} is not supported in a kernel", function));

  Program& program = decoder.builder().program();
  program.uses_device_runtime = true;
  const ptx::Operand value = decoder.temporary(Type::kU64);
  decoder
      .emit_at_site(Control::kNone, row->run, {{value, Type::kU64}}, {},
                    (is_per_thread ? kPerThreadDefault : 0) | (program.calls.size() - 1))
      .kind = Site::Kind::kCall;
  if (row->then == kRelease) {
    emit_store(decoder, {"release", "gpu", "global", "b32"}, value, integer_operand(0));
  } else if (row->then != kNothing) {
    emit_store(decoder, {row->then == kStoreInt ? "b32" : "b64"},
               emit_load(decoder, arguments[0], Type::kB64), value);
  }
  return true;
}

}  // namespace gridlock::machine
