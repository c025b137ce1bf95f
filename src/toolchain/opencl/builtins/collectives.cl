// The work-group functions of OpenCL C 2.0: a scan within each warp, then over the warps' totals.

#define WARP 32

// A slot for each warp. Each call, once inlined, has its own.
static local ulong* scratch(void) {
  local ulong* slots;
  __asm__ volatile("{ .shared .align 8 .b8 collective[256]; mov.u64 %0, collective; }"
                   : "=l"(slots));
  return slots;
}

static uint lanes_in_my_warp(void) {
  return min(work_group_size() - (uint)get_local_linear_id() / WARP * WARP, (uint)WARP);
}

// The value of the lane `distance` below; the lowest lanes get their own.
static uint BUILTIN from_below(uint value, uint distance) {
  __asm__ volatile("shfl.sync.up.b32 %0, %0, %1, 0, %2;"
                   : "+r"(value)
                   : "r"(distance), "r"(~0u >> (WARP - lanes_in_my_warp())));
  return value;
}

static ulong BUILTIN from_below(ulong value, uint distance) {
  const uint2 halves = as_uint2(value);
  return as_ulong((uint2)(from_below(halves.x, distance), from_below(halves.y, distance)));
}

#define ADD(a, b) ((a) + (b))

// The first barrier of each function is where a work-item that stays away is missed.
#define FOLDS(name, combine, identity, T, U)                                                 \
  typedef struct {                                                                           \
    T exclusive, inclusive, total;                                                           \
  } name##_##T##_sums;                                                                       \
  static name##_##T##_sums name##_##T##_scan(T value) {                                      \
    local T* totals = (local T*)scratch();                                                   \
    const uint lane = get_local_linear_id() % WARP, warp = get_local_linear_id() / WARP;     \
    barrier(CLK_LOCAL_MEM_FENCE);                                                            \
    for (uint distance = 1; distance < WARP; distance *= 2) {                                \
      const T below = as_##T(from_below(as_##U(value), distance));                           \
      if (lane >= distance) value = combine(below, value);                                   \
    }                                                                                        \
    const T below = as_##T(from_below(as_##U(value), 1));                                    \
    if (lane == lanes_in_my_warp() - 1) totals[warp] = value;                                \
    barrier(CLK_LOCAL_MEM_FENCE);                                                            \
    T before = identity, total = identity;                                                   \
    for (uint other = 0; other * WARP < work_group_size(); ++other) {                        \
      if (other == warp) before = total;                                                     \
      total = combine(total, totals[other]);                                                 \
    }                                                                                        \
    return (name##_##T##_sums){lane == 0 ? before : combine(before, below),                  \
                               combine(before, value), total};                               \
  }                                                                                          \
  BUILTIN T work_group_reduce_##name(T x) { return name##_##T##_scan(x).total; }             \
  BUILTIN T work_group_scan_inclusive_##name(T x) { return name##_##T##_scan(x).inclusive; } \
  BUILTIN T work_group_scan_exclusive_##name(T x) { return name##_##T##_scan(x).exclusive; }

#define COLLECTIVES(T, U, lowest, highest)                                                   \
  FOLDS(add, ADD, 0, T, U)                                                                   \
  FOLDS(min, min, highest, T, U)                                                             \
  FOLDS(max, max, lowest, T, U)                                                              \
  BUILTIN T work_group_broadcast(T value, size_t x, size_t y, size_t z) {                    \
    local T* slot = (local T*)scratch();                                                     \
    barrier(CLK_LOCAL_MEM_FENCE);                                                            \
    if (get_local_id(0) == x && get_local_id(1) == y && get_local_id(2) == z) *slot = value; \
    barrier(CLK_LOCAL_MEM_FENCE);                                                            \
    return *slot;                                                                            \
  }                                                                                          \
  BUILTIN T work_group_broadcast(T value, size_t x, size_t y) {                              \
    return work_group_broadcast(value, x, y, 0);                                             \
  }                                                                                          \
  BUILTIN T work_group_broadcast(T value, size_t x) { return work_group_broadcast(value, x, 0); }

COLLECTIVES(int, uint, INT_MIN, INT_MAX)
COLLECTIVES(uint, uint, 0, UINT_MAX)
COLLECTIVES(long, ulong, LONG_MIN, LONG_MAX)
COLLECTIVES(ulong, ulong, 0, ULONG_MAX)
COLLECTIVES(float, uint, -INFINITY, INFINITY)
COLLECTIVES(double, ulong, -INFINITY, INFINITY)

BUILTIN int work_group_all(int holds) { return work_group_reduce_min(holds != 0); }
BUILTIN int work_group_any(int holds) { return work_group_reduce_max(holds != 0); }
