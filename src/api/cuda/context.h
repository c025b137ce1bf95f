// The CUDA core: what the driver keeps for one platform. The driver API, the runtime and cuBLAS are
// layers over it. Its functions run within an api::Call, and throw Failure or Unsupported.
#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "api/cuda/handles.h"
#include "device/platform.h"

namespace gridlock::cuda {

inline constexpr int kDriverVersion = 13000;

struct Array;
struct Capture;
struct Condition;
struct Driver;
struct Event;
struct Function;
struct Graph;
struct GraphMemory;
struct Kernel;
struct Library;
struct Link;
struct Module;
struct PhysicalMemory;
struct Pool;
struct Reservation;
struct Stream;
struct TextureObject;
struct Vertex;

// Owns the modules, functions, streams, events, pools, graphs and memory that were made in it.
struct Context {
  // Only the sizes of the stack and the heap change what a kernel does; the rest is kept to be read
  // back.
  struct Settings {
    std::array<std::size_t, 7> limits{1024, 8'650'752, 8 << 20, 2, 2048, 64, 0};  // by CUlimit
    unsigned flags = CU_CTX_MAP_HOST;
    CUfunc_cache cache = CU_FUNC_CACHE_PREFER_NONE;
  };

  Driver& driver;
  const device::Device& device;
  CUcontext handle = nullptr;
  Settings settings{};
  std::shared_ptr<Stream> legacy_stream{};
  std::map<std::uint64_t, std::shared_ptr<Stream>> per_thread_streams{};
  CUmemoryPool default_pool = nullptr;
  CUmemoryPool current_pool = nullptr;
  bool is_destroyed = false;  // the record stays, since it may be current on some thread

  // Only for a primary context.
  unsigned retains = 0;
  bool is_used_by_runtime = false;

  device::Platform& platform() const;
  const isa::Target& target() const { return *device.gpu.target; }
  bool is_primary() const;
};

// How memory was allocated, and so how it must be freed.
enum class Origin : std::uint8_t { kDevice, kManaged, kHost, kRegistered };

// An allocation that the program made.
struct Buffer {
  Context* context = nullptr;
  memory::Allocation* allocation = nullptr;
  Origin origin = Origin::kDevice;
  unsigned flags = 0;
  std::shared_ptr<Pool> pool{};
  device::Event claimed{};  // from the pool
  // A graph's allocation keeps its address and memory from launch to launch.
  std::weak_ptr<GraphMemory> graph_memory{};
  bool freed_by_program = false;  // and only a graph holds it
  // Set from a free of a graph's allocation until the graph's next launch, in the order submitted.
  memory::HostLine given_up_at{};
};

struct MemoryUse {
  std::uint64_t bytes = 0;
  std::uint64_t peak = 0;
};

// A handle or pointer is valid whichever context is current, so the tables are the driver's, and
// each entry names the context that owns it. A later table's objects may use an earlier table.
struct Driver {
  explicit Driver(device::Platform& platform) : platform(platform) {}
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  device::Platform& platform;
  Handles<CUcontext, Context> contexts{"context", CUDA_ERROR_INVALID_CONTEXT};
  std::map<int, Context*> primary_contexts;  // by ordinal
  std::map<Address, Buffer> buffers;
  std::set<Address> freed_by_reset;  // the program's own free of these is not its second
  std::set<std::pair<const Context*, const Context*>> peer_access;  // of the first, to the second
  std::map<std::uint32_t, MemoryUse> graph_memory_use;              // by ordinal
  std::map<Address, std::weak_ptr<Condition>> conditions;
  std::map<Address, std::shared_ptr<TextureObject>> texture_objects;  // and those of surfaces
  Handles<PhysicalMemory*, PhysicalMemory> physical_memory{"memory", CUDA_ERROR_INVALID_VALUE};
  std::map<Address, std::shared_ptr<Reservation>> reservations;
  Handles<CUarray, Array> arrays{"array"};
  Handles<CUmipmappedArray, Array> mipmaps{"mipmapped array"};
  Handles<CUmemoryPool, Pool> pools{"memory pool", CUDA_ERROR_INVALID_VALUE};
  Handles<CUmodule, Module> modules{"module"};
  Handles<CUfunction, Function> functions{"function"};
  Handles<CUlibrary, Library> libraries{"library"};
  Handles<CUkernel, Kernel> kernels{"kernel"};
  Handles<CUlinkState, Link> links{"link"};
  Handles<CUstream, Stream> streams{"stream"};
  Handles<CUevent, Event> events{"event"};
  Handles<CUgraphNode, Vertex> vertices{"node", CUDA_ERROR_INVALID_VALUE};
  Handles<CUgraph, Graph> graphs{"graph", CUDA_ERROR_INVALID_VALUE};
  Handles<CUgraphExec, Graph> executable_graphs{"executable graph", CUDA_ERROR_INVALID_VALUE};
  std::vector<std::shared_ptr<Capture>> captures;
};

inline device::Platform& Context::platform() const { return driver.platform; }

void require_ordinal(int ordinal, std::uint32_t device_count);
const device::Device& device_at(const Driver& driver, int ordinal);

Context& create_context(Driver& driver, int ordinal, unsigned flags);
// The one that the runtime uses. It is made on first use, and can be reset but not destroyed.
Context& primary_context(Driver& driver, int ordinal);
// Resets it if nothing else has retained it.
void release_primary_context(Context& context);
// Fails the call if it has been destroyed.
Context& require_alive(Context& context);

// Lets the context's kernels use the peer's memory, but for that of pools and mapped ranges.
void enable_peer_access(Context& context, const Context& peer, unsigned flags);
void disable_peer_access(Context& context, const Context& peer);
// A bit for each device to which this one has that access.
std::uint32_t peers_of(const Driver& driver, std::uint32_t ordinal);

// Waits for the work of this context alone.
void synchronize(Context& context);
// Waits, and frees all but its pools and its graphs that are not executable, as CUDA does.
void reset(Context& context);
void destroy(Context& context);

void set_flags(Context& context, unsigned flags);
std::size_t limit(const Context& context, CUlimit which);
void set_limit(Context& context, CUlimit which, std::size_t value);

// What every call that uses a device returns once a kernel has faulted, in any context.
CUresult sticky_error(const device::Platform& platform);

}  // namespace gridlock::cuda
