// Launches, made ready to run.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "isa/program.h"
#include "machine/gpu.h"
#include "machine/launch.h"

namespace gridlock::machine {

struct PlacedArray {
  SharedArray array;
  u32 address = 0;
};

// One launch. Blocks are numbered in the order in which they start: cluster by cluster.
struct Grid {
  static constexpr u32 kSharedPageBits = 12;

  Grid(const Launch& launch, std::shared_ptr<const Program> program, const Gpu& gpu,
       memory::Address workspace);

  Dim3 cluster_index(u32 block) const;
  Dim3 index_in_cluster(u32 block) const;
  Dim3 block_index(u32 block) const;
  Dim3 thread_index(u32 thread) const;

  const Launch* launch;
  std::shared_ptr<const Program> program;
  u32 first_block = 0;  // of its blocks and sites, among those of the whole run
  u32 first_site = 0;
  u32 blocks = 0;
  u32 cluster_blocks = 0;
  u32 threads = 0;  // in a block
  u32 warps = 0;
  u32 resident_clusters = 0;
  // The arrays lie far apart, so that an index out of one's bounds lands in no other.
  std::vector<PlacedArray> shared_arrays;
  std::vector<u16> nearest_array;  // by page of shared addresses
  std::vector<std::byte> arguments;
  std::vector<Plane> constants;
  std::vector<Plane> warp_planes;  // a bank for each warp of a block
};

// Launches that run side by side; usually one. A block or site has one number among them all.
class Run {
 public:
  void add(Grid grid);

  std::span<const Grid> grids() const { return grids_; }
  u32 blocks() const { return blocks_; }
  u32 sites() const { return sites_; }

  // The narrowest scope that holds all of its threads.
  Scope scope_of_all() const { return spans_devices_ ? Scope::kSystem : Scope::kGpu; }
  const Grid& grid_of_block(u32 block) const { return last_from(&Grid::first_block, block); }
  const Grid& grid_of_site(u32 site) const { return last_from(&Grid::first_site, site); }
  const Site& site(u32 site) const {
    const Grid& grid = grid_of_site(site);
    return grid.program->sites[site - grid.first_site];
  }
  u32 first_of_cluster(u32 block) const {
    const Grid& grid = grid_of_block(block);
    return block - (block - grid.first_block) % grid.cluster_blocks;
  }

 private:
  const Grid& last_from(u32 Grid::*first, u32 number) const {
    const Grid* grid = &grids_.back();
    while (grid->*first > number) --grid;
    return *grid;
  }

  std::vector<Grid> grids_;
  u32 blocks_ = 0;
  u32 sites_ = 0;
  bool spans_devices_ = false;
};

}  // namespace gridlock::machine
