// One side publishes data, and others wait for it. A signal holds a step that only rises, so it is
// used again with the next step and needs no reset.
//
//   __device__ gridlock::signal<> ready;
//
//   tile[threadIdx.x] = ...;      // one block
//   ready.block_publish(step);
//
//   ready.block_wait(step);       // any others
//   ... = tile[threadIdx.x];
//
// To reuse the data's memory too, the publisher waits for a second signal from each reader.
//
// Called by: threads in the signal's scope. Only one publishes at a time: a publish must be ordered
//            after the one before it, and have a higher step. Any number may wait.
// Orders:    all that was done before a step was published, before all that a waiter does after its
//            wait for that step, in the signal's scope.
// Hangs:     if the step never comes, or the publisher can't run beside the waiter. Blocks of one
//            launch need launch_resident, or to wait only for lower ranks of a start_order. CUDA
//            doesn't promise that two kernels run at once: launch the publisher first. Where a warp
//            runs in lockstep, a lane must not wait for another of its warp.
#pragma once

#include <thread>

#include "detail/spin.cuh"
#include "detail/threads.cuh"

namespace gridlock {

// Starts as zero bytes, which is step 0. Where it lives depends on its scope:
//
//   block    in shared memory, after init(); or in global memory
//   gpu      in global memory
//   system   in memory that all sides reach: pinned, a peer's, or managed where the device has
//            concurrentManagedAccess. It uses only loads and stores, as PCIe may lack atomics.
template <scope kScope = scope::gpu>
class signal {
 public:
  using step_type = std::uint64_t;

  // Called by: every thread of the block, first, where it could call __syncthreads().
  __device__ void init() {
    static_assert(kScope == scope::block, "only a signal in shared memory needs init()");
    if (detail::thread_rank() == 0) step_ = 0;
    __syncthreads();
  }

  // These three are for one thread, in divergent code too. The host needs the scope of the system.

  __host__ __device__ void publish(step_type step) {
#ifdef __CUDA_ARCH__
    detail::store_release(&step_, step, kScope);
#else
    require_system_scope();
    __atomic_store_n(&step_, step, __ATOMIC_RELEASE);
#endif
  }

  // Whether `step` or a later one is published. If so, it orders as wait() does.
  [[nodiscard]] __host__ __device__ bool try_wait(step_type step) const {
#ifdef __CUDA_ARCH__
    if (detail::load_relaxed(&step_, kScope) < step) return false;
    detail::acquire(&step_, kScope);
    return true;
#else
    require_system_scope();
    return __atomic_load_n(&step_, __ATOMIC_ACQUIRE) >= step;
#endif
  }

  __host__ __device__ void wait(step_type step) const {
    for (detail::spin polls; !try_wait(step); polls.again()) {
#ifndef __CUDA_ARCH__
      std::this_thread::yield();
#endif
    }
  }

  // These two publish the work of a whole block, and wait on behalf of one.
  // Called by: every thread of the block, with the same step, where it could call __syncthreads().

  __device__ void block_publish(step_type step) {
    __syncthreads();
    if (detail::thread_rank() == 0) publish(step);
  }

  __device__ void block_wait(step_type step) const {
    if (detail::thread_rank() == 0) wait(step);
    __syncthreads();
  }

 private:
  // Not a static_assert: the host's pass also compiles the calls that only the device makes.
  static void require_system_scope() {
    if (kScope != scope::system) detail::fail_on_host("the host needs a signal of scope::system");
  }

  step_type step_;
};

}  // namespace gridlock
