#include "api/cuda/occupancy.h"

#include <algorithm>

namespace gridlock::cuda {

std::uint32_t blocks_per_sm(const Function& function, std::uint64_t threads,
                            std::uint64_t dynamic_shared_bytes) {
  const Context& context = function.module.context;
  if (threads > context.target().max_threads_per_block ||
      dynamic_shared_bytes > function.dynamic_shared_limit()) {
    return 0;
  }
  return machine::resident_blocks_per_sm(
      context.device.gpu, threads, function.kernel().static_shared_bytes + dynamic_shared_bytes);
}

std::uint32_t blocks_per_device(const Function& function, std::uint64_t threads,
                                std::uint64_t dynamic_shared_bytes) {
  return function.module.context.device.gpu.sms *
         blocks_per_sm(function, threads, dynamic_shared_bytes);
}

std::uint32_t dynamic_shared_bytes_for(const Function& function, int blocks, int threads) {
  require(
      blocks > 0 && threads > 0 && blocks <= static_cast<int>(blocks_per_sm(function, threads, 0)),
      "that many blocks don't fit on an SM");
  const isa::Target& target = function.module.context.target();
  const std::uint32_t share = target.shared_bytes_per_sm / blocks -
                              target.shared_bytes_reserved_per_block -
                              function.kernel().static_shared_bytes;
  return std::min(share, function.dynamic_shared_limit());
}

int best_block_size(const Function& function, int most,
                    const std::function<std::size_t(int threads)>& dynamic_shared_bytes) {
  require(most >= 0, "the limit is negative");
  constexpr int kWarp = 32;
  const auto allowed = static_cast<int>(function.max_threads());
  int best = 0;
  std::uint32_t most_threads = 0;
  for (int threads = most == 0 ? allowed : std::min(most, allowed); threads > 0;
       threads = (threads - 1) / kWarp * kWarp) {
    const std::uint32_t resident =
        threads * blocks_per_sm(function, threads, dynamic_shared_bytes(threads));
    if (resident <= most_threads) continue;
    best = threads;
    most_threads = resident;
  }
  return best;
}

std::uint32_t largest_cluster(const Function& function, const Dim3& block,
                              std::uint64_t dynamic_shared_bytes) {
  return std::min(blocks_per_device(function, volume(block), dynamic_shared_bytes),
                  function.max_cluster_blocks());
}

std::uint32_t clusters_per_device(const Function& function, const Dim3& block,
                                  std::uint64_t dynamic_shared_bytes, std::optional<Dim3> cluster) {
  std::uint64_t blocks = volume(function.required_cluster());
  if (blocks == 0) blocks = volume(cluster.value_or(Dim3{}));
  if (blocks == 0) fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, "the launch has no cluster size");
  return blocks_per_device(function, volume(block), dynamic_shared_bytes) / blocks;
}

}  // namespace gridlock::cuda
