// The work-group functions of OpenCL C 2.0: a scan within each warp, then over the warps' totals.

#define WARP 32

// A slot for each warp. Each call, once inlined, has its own.
static local ulong* scratch(void) {
  local ulong* slots;
  __asm__ volatile("{ .shared .align 8 .b8 collective[256]; mov.u64 %0, collective; }"
                   : "=l"(slots));
  return slots;
}

// Warps are cut from a group of the full size. A smaller group leaves some of their lanes empty.
static uint my_thread(void) {
  return (get_local_id(2) * get_enqueued_local_size(1) + get_local_id(1)) *
             get_enqueued_local_size(0) +
         get_local_id(0);
}

static uint threads_in_full_group(void) {
  return get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2);
}

static uint lanes_of_warp(uint warp) {
  const uint width = get_enqueued_local_size(0), height = get_enqueued_local_size(1);
  if (work_group_size() == threads_in_full_group())
    return ~0u >> (WARP - min(work_group_size() - warp * WARP, (uint)WARP));
  uint lanes = 0;
#pragma nounroll
  for (uint lane = 0; lane < WARP; ++lane) {
    const uint thread = warp * WARP + lane;
    lanes |= (uint)(thread % width < get_local_size(0) &
                    thread / width % height < get_local_size(1) &
                    thread / width / height < get_local_size(2))
             << lane;
  }
  return lanes;
}

// The value of the lane that has this rank among `lanes`; the first one's if it is negative.
static uint BUILTIN from_rank(uint value, uint lanes, int rank) {
  uint lane;
  __asm__("fns.b32 %0, %1, 0, %2;" : "=r"(lane) : "r"(lanes), "r"(max(rank, 0) + 1));
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;" : "+r"(value) : "r"(lane), "r"(lanes));
  return value;
}

static ulong BUILTIN from_rank(ulong value, uint lanes, int rank) {
  const uint2 halves = as_uint2(value);
  return as_ulong((uint2)(from_rank(halves.x, lanes, rank), from_rank(halves.y, lanes, rank)));
}

#define ADD(a, b) ((a) + (b))

// The first barrier of each function is where a work-item that stays away is missed.
#define FOLDS(name, combine, identity, T, U)                                                 \
  typedef struct {                                                                           \
    T exclusive, inclusive, total;                                                           \
  } name##_##T##_sums;                                                                       \
  static name##_##T##_sums name##_##T##_scan(T value) {                                      \
    local T* totals = (local T*)scratch();                                                   \
    const uint lane = my_thread() % WARP, warp = my_thread() / WARP;                         \
    const uint lanes = lanes_of_warp(warp);                                                  \
    const int rank = popcount(lanes & ((1u << lane) - 1));                                   \
    barrier(CLK_LOCAL_MEM_FENCE);                                                            \
    for (int distance = 1; distance < WARP; distance *= 2) {                                 \
      const T below = as_##T(from_rank(as_##U(value), lanes, rank - distance));              \
      if (rank >= distance) value = combine(below, value);                                   \
    }                                                                                        \
    const T below = as_##T(from_rank(as_##U(value), lanes, rank - 1));                       \
    if (lanes >> lane == 1) totals[warp] = value;                                            \
    barrier(CLK_LOCAL_MEM_FENCE);                                                            \
    T before = identity, total = identity;                                                   \
    for (uint other = 0; other * WARP < threads_in_full_group(); ++other) {                  \
      if (other == warp) before = total;                                                     \
      if (lanes_of_warp(other) != 0) total = combine(total, totals[other]);                  \
    }                                                                                        \
    return (name##_##T##_sums){rank == 0 ? before : combine(before, below),                  \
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
