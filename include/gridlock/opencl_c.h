// The primitives for OpenCL C 1.2 and later. Include this in kernel source, and pass -I with the
// folder that holds gridlock/ to clBuildProgram.
//
// All but the atomic adds need a fence of device scope, which mem_fence is not. They exist, and
// GRIDLOCK_HAS_DEVICE_FENCE is defined, with -cl-std=CL2.0, with -cl-std=CL3.0 where the device has
// such fences, and in any version on NVIDIA's GPUs.
#ifndef GRIDLOCK_OPENCL_C_H_
#define GRIDLOCK_OPENCL_C_H_

// Adds `term` to *sum atomically, and returns the sum before.
// Called by: any work-items.
// Orders:    nothing.
// Hangs:     never; an attempt fails only because another succeeded.
static inline float gridlock_atomic_add_float(__global float* sum, float term) {
  // Compares bits, as a NaN never equals itself. The first attempt serves as the atomic load.
  uint seen = 0, expected;
  do {
    expected = seen;
    seen = atomic_cmpxchg((__global uint*)sum, expected, as_uint(as_float(expected) + term));
  } while (seen != expected);
  return as_float(seen);
}

#if defined(cl_khr_fp64) && defined(cl_khr_int64_base_atomics)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

// The same for a double.
static inline double gridlock_atomic_add_double(__global double* sum, double term) {
  ulong seen = 0, expected;
  do {
    expected = seen;
    seen = atom_cmpxchg((__global ulong*)sum, expected, as_ulong(as_double(expected) + term));
  } while (seen != expected);
  return as_double(seen);
}
#endif

// Not part of the interface: relaxed atomics and fences, at device scope.
#if __OPENCL_C_VERSION__ == 200 || \
    (defined(__opencl_c_atomic_scope_device) && defined(__opencl_c_atomic_order_acq_rel))
#define GRIDLOCK_HAS_DEVICE_FENCE 1
#define GRIDLOCK_RELAXED_(operation, word, value)                                           \
  atomic_##operation##_explicit((__global atomic_uint*)(word), value, memory_order_relaxed, \
                                memory_scope_device)
#define GRIDLOCK_ADD_(word, term) GRIDLOCK_RELAXED_(fetch_add, word, term)
#define GRIDLOCK_EXCHANGE_(word, value) GRIDLOCK_RELAXED_(exchange, word, value)
#define GRIDLOCK_FENCE_(order) \
  atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_##order, memory_scope_device)
#elif defined(__NV_CL_C_VERSION) || defined(__NVPTX__)
#define GRIDLOCK_HAS_DEVICE_FENCE 1
#define GRIDLOCK_ADD_(word, term) atomic_add(word, term)
#define GRIDLOCK_EXCHANGE_(word, value) atomic_xchg(word, value)
#define GRIDLOCK_FENCE_(order) __asm__ volatile("membar.gl;" ::: "memory")
#endif

#ifdef GRIDLOCK_HAS_DEVICE_FENCE

// Runs the statement after it under a lock: a __global uint* to a word that starts as zero.
//
//   GRIDLOCK_CRITICAL(&locks[bucket]) { lists[bucket][lengths[bucket]++] = item; }
//
// Called by: any work-items, in divergent code too. The lock is not fair.
// Orders:    each section before the next one of the same lock, in global memory, on the device.
// Hangs:     if the statement is left by break, goto or return, or takes a lock, or has a barrier.
//
// The section stands inside the loop that spins, so in lockstep the winner runs it before the
// others try again. `volatile` keeps the compiler from moving it out of that loop.
#define GRIDLOCK_CRITICAL(lock)                                                      \
  for (__global uint* volatile gridlock_wanted_ = (lock); gridlock_wanted_;)         \
    for (bool gridlock_held_ = gridlock_try_lock_(gridlock_wanted_); gridlock_held_; \
         gridlock_unlock_(gridlock_wanted_), gridlock_held_ = false, gridlock_wanted_ = 0)

static inline bool gridlock_try_lock_(__global uint* lock) {
  if (GRIDLOCK_EXCHANGE_(lock, 1u) != 0) return false;
  GRIDLOCK_FENCE_(acquire);
  return true;
}

static inline void gridlock_unlock_(__global uint* lock) {
  GRIDLOCK_FENCE_(release);
  GRIDLOCK_EXCHANGE_(lock, 0u);
}

// True in every work-item of the last work-group to call. *arrivals starts as zero, and is zero
// again after the launch. *is_last is any word of local memory, which the call overwrites. The
// group may use it right up to the call and right after it, as part of a reduction's scratch array.
// Called by: every work-item, once in a launch, where it could call barrier().
// Orders:    all that any work-item did to global memory before it called, before all that the
//            last group does afterwards. The scope is the device.
// Hangs:     never; no group waits for another.
static inline bool gridlock_last_group(__global uint* arrivals, __local uint* is_last) {
  barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0 && get_local_id(1) == 0 && get_local_id(2) == 0) {
    const size_t groups = get_num_groups(0) * get_num_groups(1) * get_num_groups(2);
    GRIDLOCK_FENCE_(release);
    *is_last = GRIDLOCK_ADD_(arrivals, 1u) == groups - 1;
    if (*is_last) {
      GRIDLOCK_FENCE_(acquire);
      GRIDLOCK_EXCHANGE_(arrivals, 0u);
    }
  }
  barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
  const bool last = *is_last;
  barrier(CLK_LOCAL_MEM_FENCE);
  return last;
}

#define GRIDLOCK_NO_NODE 0xffffffffu

// One step of the bottom-up pass over a tree in which each inner node has two children. Says that
// `node` is finished. Returns its parent if the sibling is too, or else GRIDLOCK_NO_NODE.
//
//   for (uint node = leaf; (node = gridlock_climb(node, parent, arrivals)) != GRIDLOCK_NO_NODE;)
//     values[node] = min(values[left[node]], values[right[node]]);
//
// The root's parent is GRIDLOCK_NO_NODE. `arrivals` has a word for each inner node; they start as
// zero and need no reset.
// Called by: one work-item for each leaf, and on from there as above.
// Orders:    all that was done to global memory for both subtrees, before all that the caller does
//            with the parent. The scope is the device.
// Hangs:     never on a tree; no work-item waits for another.
static inline uint gridlock_climb(uint node, __global const uint* parent, __global uint* arrivals) {
  const uint above = parent[node];
  if (above == GRIDLOCK_NO_NODE) return GRIDLOCK_NO_NODE;
  GRIDLOCK_FENCE_(release);
  if (GRIDLOCK_ADD_(&arrivals[above], 1u) % 2 == 0) return GRIDLOCK_NO_NODE;
  GRIDLOCK_FENCE_(acquire);
  return above;
}

#endif  // GRIDLOCK_HAS_DEVICE_FENCE
#endif  // GRIDLOCK_OPENCL_C_H_
