// How many blocks of a kernel fit on the device at once.
#pragma once

#include <optional>

#include "api/cuda/modules.h"

namespace gridlock::cuda {

// As in CUDA, a kernel's launch bounds don't count.
std::uint32_t blocks_per_sm(const Function& function, std::uint64_t threads,
                            std::uint64_t dynamic_shared_bytes);
std::uint32_t blocks_per_device(const Function& function, std::uint64_t threads,
                                std::uint64_t dynamic_shared_bytes);
// The most that each of these blocks can have while all are on one SM.
std::uint32_t dynamic_shared_bytes_for(const Function& function, int blocks, int threads);
// The largest size of block, up to `most` unless that is 0, with which an SM has the most threads.
int best_block_size(const Function& function, int most,
                    const std::function<std::size_t(int threads)>& dynamic_shared_bytes);

std::uint32_t largest_cluster(const Function& function, const Dim3& block,
                              std::uint64_t dynamic_shared_bytes);
std::uint32_t clusters_per_device(const Function& function, const Dim3& block,
                                  std::uint64_t dynamic_shared_bytes, std::optional<Dim3> cluster);

}  // namespace gridlock::cuda
