// The kernels of opencl.cpp. `words` and `sync` start as zero; words[0] counts the failures.
#include <gridlock/opencl_c.h>

void expect(__global uint* words, bool holds) {
  if (!holds) atomic_inc(words);
}

// Work-items of a warp share a sum. Whole numbers below 2^24 add exactly.
__kernel void add(__global uint* words, __global uint* sync) {
  const uint sum = get_global_id(0) % 16;
  gridlock_atomic_add_float((__global float*)words + 16 + sum, 1);
  gridlock_atomic_add_double((__global double*)words + 16 + sum, 1);
}

// On a real GPU, a work-item that has tried too often fails the test and goes on.
#ifdef SPIN_LIMIT
#define gridlock_try_lock_(lock) \
  (gridlock_try_lock_(lock) || (++tries > SPIN_LIMIT && (expect(words, false), true)))
#endif

// Each of 16 locks guards two words on different cache lines.
__kernel void critical(__global uint* words, __global uint* sync) {
  const uint lock = get_global_id(0) % 16;
  uint tries = 0;
  GRIDLOCK_CRITICAL(&sync[lock]) { expect(words, words[16 + lock]++ == words[64 + lock]++); }
}

// words[1] counts the launches. The answer lies in scratch that is in use before and after the call,
// as a reduction's is.
__kernel void last_group(__global uint* words, __global uint* sync) {
  __local uint scratch[64];
  const uint now = words[1], size = get_local_size(0), mirror = size - 1 - get_local_id(0);
  expect(words, words[16 + get_global_id(0)]++ == now);
  scratch[get_local_id(0)] = now + 2;
  barrier(CLK_LOCAL_MEM_FENCE);
  expect(words, scratch[mirror] == now + 2);
  const bool last = gridlock_last_group(sync, scratch);
  scratch[mirror] = now + 3;
  barrier(CLK_LOCAL_MEM_FENCE);
  expect(words, scratch[get_local_id(0)] == now + 3);
  if (!last) return;
  for (uint i = mirror; i < get_global_size(0); i += size) {
    expect(words, words[16 + i] == now + 1);
  }
  if (get_local_id(0) == 0) ++words[1];
}

// A heap's nodes count their leaves' launches. The parents follow the arrivals in `sync`.
__kernel void climb(__global uint* words, __global uint* sync) {
  const uint leaves = get_global_size(0), leaf = leaves + get_global_id(0);
  __global uint* const values = words + 16;
  const uint launches = ++values[leaf];
  for (uint node = leaf; (node = gridlock_climb(node, sync + leaves, sync)) != GRIDLOCK_NO_NODE;) {
    values[node] = values[2 * node] + values[2 * node + 1];
    if (node == 1) {
      expect(words, values[node] == launches * leaves);
      ++words[1];
    }
  }
}
