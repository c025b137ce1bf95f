#include "host/stepping.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <utility>

namespace gridlock::host {
namespace {

using memory::Address;

constexpr std::size_t kMostAccesses = 32;

struct Stepping {
  std::vector<SteppedRange> ranges;
  std::uint64_t most_steps;
  Stepped so_far{};
  bool is_over = false;
};

thread_local Stepping* stepping = nullptr;

// The code of the C library.
std::pair<Address, Address> c_library() {
  static const std::pair<Address, Address> code = [] {
    std::pair<Address, Address> found{};
    const auto visit = [](dl_phdr_info* object, std::size_t, void* result) {
      if (std::strstr(object->dlpi_name, "/libc.so") == nullptr) return 0;
      for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
        if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
        const Address begin = object->dlpi_addr + segment.p_vaddr;
        *static_cast<std::pair<Address, Address>*>(result) = {begin, begin + segment.p_memsz};
      }
      return 1;
    };
    dl_iterate_phdr(visit, &found);
    return found;
  }();
  return code;
}

// The C library's functions for strings load whole vectors, past both ends of their string. So its
// vector loads count only where they lie wholly inside the range.
bool touches(const Access& access, const SteppedRange& range) {
  const Address end = access.address + access.size;
  if (access.size == 0 || end <= range.begin || access.address >= range.end) return false;
  if (access.writes || !range.reads_too) return access.writes;
  const auto [first, last] = c_library();
  const bool may_overreach =
      access.size >= 16 && access.instruction >= first && access.instruction < last;
  return !may_overreach || (!access.scans && access.address >= range.begin && end <= range.end);
}

// It allocates nothing.
void note(Stepping& state, const Access& access) {
  std::vector<SteppedAccess>& all = state.so_far.accesses;
  const auto same = std::ranges::find_if(all, [&](const SteppedAccess& other) {
    return other.access.instruction == access.instruction && other.access.address == access.address;
  });
  if (same != all.end()) {
    ++same->repeats;
  } else if (all.size() < kMostAccesses) {
    all.push_back({access, Stack::capture_from(access.instruction)});
  }
}

}  // namespace

void begin_stepping(std::span<const SteppedRange> ranges, std::uint64_t most_steps) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  // Its runtime takes every signal first, and can't take one in the middle of its own code.
  static const bool has_thread_sanitizer = dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr;
  if (stepping != nullptr || has_thread_sanitizer || sigismember(&blocked, SIGTRAP) != 0) return;
  c_library();
  stepping = new Stepping{{ranges.begin(), ranges.end()}, most_steps};
  stepping->so_far.accesses.reserve(kMostAccesses);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  set_single_step(true);
}

Stepped end_stepping() {
  if (stepping == nullptr) return {};
  stepping->is_over = true;  // the next step clears the trap flag
  std::atomic_signal_fence(std::memory_order_seq_cst);
  set_single_step(false);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  Stepped result = std::move(stepping->so_far);
  delete std::exchange(stepping, nullptr);
  return result;
}

bool continue_stepping(void* context) {
  if (stepping == nullptr) return false;
  Stepping& state = *stepping;
  if (!state.is_over) {
    const NextInstruction next = next_instruction(context);
    for (const Access& access : next.accesses) {
      const auto is_touched = [&](const SteppedRange& range) { return touches(access, range); };
      if (std::ranges::any_of(state.ranges, is_touched)) note(state, access);
    }
    state.is_over = !next.can_be_stepped || ++state.so_far.steps >= state.most_steps;
  }
  set_single_step(context, !state.is_over);
  return true;
}

memory::Range own_stack() {
  static thread_local const auto stack = [] {
    pthread_attr_t attributes;
    void* lowest = nullptr;
    std::size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &lowest, &size);
      pthread_attr_destroy(&attributes);
    }
    const auto begin = reinterpret_cast<Address>(lowest);
    return memory::Range{begin, begin + size};
  }();
  return stack;
}

}  // namespace gridlock::host
