#include "machine/grid.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/unsupported.h"
#include "base/vectorized.h"
#include "isa/addresses.h"
#include "machine/float_environment.h"

namespace gridlock::machine {
namespace {

constexpr u64 kMaxBlocks = u64{1} << 30;
constexpr u32 kPage = 1U << Grid::kSharedPageBits;
constexpr u32 kSharedPages = (kSharedAddressMask + 1) / kPage;

Dim3 unflatten(u32 number, const Dim3& extent) {
  return {number % extent[0], number / extent[0] % extent[1], number / extent[0] / extent[1]};
}

Dim3 cluster_counts(const Launch& launch) {
  return {launch.grid[0] / launch.cluster[0], launch.grid[1] / launch.cluster[1],
          launch.grid[2] / launch.cluster[2]};
}

// Moves each array within its margins, so that the bits which a descriptor of wgmma holds tell it
// from the others.
void make_low_bits_distinct(Grid& grid, u32 margin) {
  constexpr u32 kWindow = kDescriptorAddressMask + 1, kSwizzlePeriod = 1024, kLeastAlignment = 128;
  u32 low = kSwizzlePeriod;
  for (PlacedArray& placed : grid.shared_arrays) {
    const u32 size = placed.array.size;
    low = round_up(low, std::clamp(std::bit_ceil(size), kLeastAlignment, kSwizzlePeriod));
    if (margin <= kWindow / 2 || low + size > kWindow) {
      throw Unsupported(fmt::format("{} has too many shared arrays for a kernel with wgmma: {}",
                                    grid.launch->kernel->name, grid.shared_arrays.size()));
    }
    const u32 least = placed.address - kWindow / 2;
    placed.address = least + ((low - least) & kDescriptorAddressMask);
    low += size + 1;
  }
}

// Returns the bytes that count against the SM.
u64 place_shared_arrays(Grid& grid) {
  const Launch& launch = *grid.launch;
  for (SharedArray array : grid.program->shared_arrays) {
    if (array.kind == SharedArray::Kind::kDynamic) array.size = launch.dynamic_shared_bytes;
    grid.shared_arrays.push_back({std::move(array)});
  }
  u64 bytes = u64{launch.kernel->static_shared_bytes} + launch.dynamic_shared_bytes;
  for (const auto& [parameter, size, name, element_size] : launch.shared_arguments) {
    const std::string shown = name.empty() ? fmt::format("argument {}", parameter) : name;
    grid.shared_arrays.push_back({{SharedArray::Kind::kStatic, shown, size, element_size}});
    bytes += size;
  }
  if (grid.shared_arrays.empty()) return bytes;

  const u64 count = grid.shared_arrays.size();
  u64 pages = 0;
  for (const PlacedArray& placed : grid.shared_arrays) pages += placed.array.size / kPage + 1;
  if (pages + 2 * count > kSharedPages) {
    throw Unsupported(fmt::format("{} has too much shared memory: {} bytes in {} arrays",
                                  launch.kernel->name, bytes, count));
  }
  const u32 margin = (kSharedPages - pages) / (2 * count);
  for (u32 index = 0; index < count; ++index) {
    PlacedArray& placed = grid.shared_arrays[index];
    placed.address = (grid.nearest_array.size() + margin) * kPage;
    grid.nearest_array.insert(grid.nearest_array.end(), placed.array.size / kPage + 1 + 2 * margin,
                              index);
  }
  grid.nearest_array.resize(kSharedPages, count - 1);
  if (grid.program->has_products) make_low_bits_distinct(grid, margin * kPage);
  return bytes;
}

u32 argument_value(const Grid& grid, const Constant& constant) {
  u32 bits = 0;
  std::memcpy(&bits, grid.arguments.data() + constant.index, constant.bytes);
  const u32 spare = 32 - 8 * constant.bytes;
  return constant.value != 0 ? static_cast<s32>(bits << spare) >> spare : bits;
}

u32 value_of(const Constant& constant, const Grid& grid, const Gpu& gpu, u64 workspace) {
  const Launch& launch = *grid.launch;
  switch (constant.kind) {
    case Constant::Kind::kLiteral:
    case Constant::Kind::kComputed:
      return constant.value;
    case Constant::Kind::kArgument:
      return argument_value(grid, constant);
    case Constant::Kind::kSharedArray:
      return grid.shared_arrays[constant.index].address + constant.value;
    case Constant::Kind::kBlockSize:
      return launch.block[constant.index];
    case Constant::Kind::kGridSize:
      return launch.grid[constant.index];
    case Constant::Kind::kClusterSize:
      return launch.cluster[constant.index];
    case Constant::Kind::kClusterCount:
      return cluster_counts(launch)[constant.index];
    case Constant::Kind::kClusterBlocks:
      return grid.cluster_blocks;
    case Constant::Kind::kExplicitCluster:
      return launch.explicit_cluster ? ~0U : 0;
    case Constant::Kind::kSms:
      return gpu.sms;
    case Constant::Kind::kEnvironment:
      if (launch.cooperative && constant.index == 1) return workspace >> 32;
      if (launch.cooperative && constant.index == 2) return workspace;
      return launch.environment[constant.index];
    case Constant::Kind::kDynamicSharedBytes:
      return launch.dynamic_shared_bytes;
    case Constant::Kind::kTotalSharedBytes:
      return launch.dynamic_shared_bytes + launch.kernel->static_shared_bytes;
  }
  return 0;
}

GRIDLOCK_VECTORIZED void fill_warp_planes(Grid& grid) {
  const Invariants& per_warp = grid.program->per_warp;
  grid.warp_planes.resize(grid.warps * per_warp.planes);
  const Dim3& extent = grid.launch->block;
  Dim3 index{};
  for (u32 warp = 0; warp < grid.warps; ++warp) {
    Plane* const planes = &grid.warp_planes[warp * per_warp.planes];
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      for (u32 axis = 0; axis < 3; ++axis) planes[kTid + axis][lane] = index[axis];
      for (u32 axis = 0; axis < 3 && ++index[axis] == extent[axis]; ++axis) index[axis] = 0;
      const LaneMask own = lane_bit(lane), lower = own - 1;
      planes[kLaneId][lane] = lane;
      planes[kWarpId][lane] = warp;
      planes[kLanemaskEq][lane] = own;
      planes[kLanemaskLt][lane] = lower;
      planes[kLanemaskLe][lane] = lower | own;
      planes[kLanemaskGt][lane] = ~(lower | own);
      planes[kLanemaskGe][lane] = ~lower;
    }
    per_warp.compute(planes, grid.constants.data());
  }
}

}  // namespace

Grid::Grid(const Launch& to_run, std::shared_ptr<const Program> code, const Gpu& gpu,
           memory::Address workspace)
    : launch(&to_run),
      program(std::move(code)),
      blocks(volume(to_run.grid)),
      cluster_blocks(volume(to_run.cluster)),
      threads(volume(to_run.block)),
      warps((threads + kWarpSize - 1) / kWarpSize),
      arguments(to_run.arguments) {
  if (volume(to_run.grid) > kMaxBlocks) {
    throw Unsupported(fmt::format("{} is launched with more than the limit of {} blocks",
                                  to_run.kernel->name, kMaxBlocks));
  }
  const u64 shared_bytes = place_shared_arrays(*this);
  resident_clusters =
      std::max(1U, gpu.sms * resident_blocks_per_sm(gpu, threads, shared_bytes) / cluster_blocks);
  arguments.resize(to_run.kernel->argument_bytes);
  std::size_t array = program->shared_arrays.size();
  for (const Launch::SharedArgument& argument : to_run.shared_arguments) {
    const Kernel::Parameter parameter = to_run.kernel->parameters[argument.parameter];
    const u64 address = shared_arrays[array++].address;
    std::memcpy(&arguments[parameter.offset], &address, std::min(parameter.size, 8U));
  }
  constants.reserve(program->constants.size());
  for (const Constant& constant : program->constants) {
    constants.push_back(broadcast(value_of(constant, *this, gpu, workspace)));
  }
  const DefaultFloatEnvironment environment;
  program->per_launch.compute(constants.data(), constants.data());
  fill_warp_planes(*this);
}

Dim3 Grid::cluster_index(u32 block) const {
  return unflatten((block - first_block) / cluster_blocks, cluster_counts(*launch));
}

Dim3 Grid::index_in_cluster(u32 block) const {
  return unflatten((block - first_block) % cluster_blocks, launch->cluster);
}

Dim3 Grid::block_index(u32 block) const {
  Dim3 index = index_in_cluster(block);
  const Dim3 cluster = cluster_index(block);
  for (u32 axis = 0; axis < 3; ++axis) index[axis] += cluster[axis] * launch->cluster[axis];
  return index;
}

Dim3 Grid::thread_index(u32 thread) const { return unflatten(thread, launch->block); }

void Run::add(Grid grid) {
  grid.first_block = blocks_;
  grid.first_site = sites_;
  blocks_ += grid.blocks;
  sites_ += grid.program->sites.size();
  grids_.push_back(std::move(grid));
  spans_devices_ = spans_devices_ || grids_.back().launch->device != grids_[0].launch->device;
}

}  // namespace gridlock::machine
