// The model GPUs. A profile sets behaviour; the same PTX runs on all of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "isa/target.h"

namespace gridlock::machine {

struct Gpu {
  std::string_view name;
  std::uint32_t sms;
  std::uint32_t threads_per_sm;
  std::uint32_t blocks_per_sm;
  std::uint32_t l1_fill_bytes;  // what a plain global load brings into L1; 0 if it bypasses L1
  bool lockstep;
  bool barrier_awaits_exited_warps;
  const isa::Target* target = &isa::kSm90;
};

// clang-format off
inline constexpr Gpu kGpus[] = {
    {"tesla",    30, 1024,  8,   0, true,  true},
    {"fermi",    16, 1536,  8, 128, true,  false},
    {"kepler",    8, 2048, 16,   0, true,  false},
    {"maxwell",  16, 2048, 32,   0, true,  false},
    {"pascal",   20, 2048, 32,   0, true,  false},
    {"volta",    80, 2048, 32,  32, false, false},
    {"ampere",  108, 2048, 32,  32, false, false},
    {"hopper",  132, 2048, 32,  32, false, false},
};
// clang-format on
inline constexpr std::string_view kDefaultGpu = "hopper";

constexpr const Gpu* find_gpu(std::string_view name) {
  for (const Gpu& gpu : kGpus) {
    if (gpu.name == name) return &gpu;
  }
  return nullptr;
}

// Registers don't count: PTX doesn't say how many a kernel needs.
constexpr std::uint32_t resident_blocks_per_sm(const Gpu& gpu, std::uint32_t threads,
                                               std::uint64_t shared_bytes) {
  const std::uint32_t whole_warps = (std::max(threads, 1U) + 31) / 32 * 32;
  const auto by_shared =
      static_cast<std::uint32_t>(gpu.target->shared_bytes_per_sm /
                                 (shared_bytes + gpu.target->shared_bytes_reserved_per_block));
  return std::min({gpu.blocks_per_sm, gpu.threads_per_sm / whole_warps, by_shared});
}

}  // namespace gridlock::machine
