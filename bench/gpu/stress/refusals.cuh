// Bad input to the library's host functions gets an error, and starts nothing.
#pragma once

#include "passes.cuh"

__global__ void count_blocks(unsigned* blocks) {
  if (thread_rank() == 0) atomicAdd(blocks, 1);
}

inline void check_launch_refusals(const Settings& settings) {
  const DeviceArray<unsigned> started;
  unsigned limit = 0;
  check(gridlock::resident_blocks(limit, count_blocks, settings.block));
  for (const dim3 grid : {dim3(limit + 1), dim3(limit, 2), dim3(1 << 16, 1 << 15, 2)}) {
    require(gridlock::launch_resident(count_blocks, {grid, settings.block}, started.data()) ==
                cudaErrorCooperativeLaunchTooLarge,
            "a grid that can't be resident was not refused");
  }
  check(gridlock::launch_resident(count_blocks, {gridlock::whole_gpu, settings.block},
                                  started.data()));
  require(started.read()[0] == limit, "whole_gpu is not the most blocks that fit");
}

inline void check_tree_refusals() {
  const auto refused = [](cudaError_t error) {
    require(error == cudaErrorInvalidValue, "a bad tree was not refused");
  };
  const DeviceArray<SmallValue> values(8);
  const DeviceArray<gridlock::last_block> finish;
  gridlock::tree_plan<SmallValue> plan;
  const unsigned root[] = {gridlock::binary_tree::no_parent};
  refused(plan.build({0, root, root}));
  refused(gridlock::propagate_up(plan, values.data(), Compose{}));
  refused(gridlock::propagate_up(gridlock::binary_tree{0, root, root}, values.data(), nullptr,
                                 Compose{}));
  refused(gridlock::propagate_up(gridlock::heap_tree{0}, values.data(), finish.data(), Compose{}));
  refused(
      gridlock::propagate_up(gridlock::heap_tree{2}, values.data() + 1, finish.data(), Compose{}));
}

inline void check_refusals(const Settings& settings) {
  check_launch_refusals(settings);
  check_tree_refusals();
}
