// Copies that a work-group makes together. Each is in flight until its event is waited for.

// All work-items must make the call, with the same arguments. They meet at a barrier that orders no
// memory, and each brings a digest of what it passed. The digest also serves as a new event.
static ulong meet_for_copy(ulong to, ulong from, ulong count, ulong stride) {
  const ulong odd = 0x9e3779b97f4a7c15;
  const ulong digest = ((to * odd + from) * odd + count) * odd + stride;
  __asm__ volatile("gridlock.barrier 0, %0;" ::"l"(digest) : "memory");
  return digest | 1UL << 63;
}

static event_t commit(event_t given, ulong fresh) {
  ulong event;
  __builtin_memcpy(&event, &given, sizeof event);
  if (event == 0) event = fresh;
  __asm__ volatile("gridlock.commit %0;" ::"l"(event) : "memory");
  __builtin_memcpy(&given, &event, sizeof event);
  return given;
}

#define MOVE(spaces, type, to, from) \
  __asm__ volatile("gridlock.copy." spaces type " [%0], [%1];" ::"l"(to), "l"(from) : "memory")

// Element i is not left to work-item i, which most often made or will use it: then a missing
// barrier or wait would go unseen.
#define COPY(name, spaces, To, From)                                                              \
  static event_t name(To char* to, const From char* from, size_t count, uint bytes,               \
                      size_t to_stride, size_t from_stride, event_t event) {                      \
    const ulong digest = meet_for_copy((ulong)to, (ulong)from, count, to_stride * from_stride);   \
    for (size_t i = (get_local_linear_id() + 1) % work_group_size(); i < count;                   \
         i += work_group_size()) {                                                                \
      To char* const target = to + i * to_stride * bytes;                                         \
      const From char* const source = from + i * from_stride * bytes;                             \
      if (bytes == 1) MOVE(spaces, ".b8", target, source);                                        \
      if (bytes == 2) MOVE(spaces, ".b16", target, source);                                       \
      if (bytes == 4) MOVE(spaces, ".b32", target, source);                                       \
      for (uint at = 0; at + 8 <= bytes; at += 8) MOVE(spaces, ".b64", target + at, source + at); \
    }                                                                                             \
    return commit(event, digest);                                                                 \
  }

COPY(copy_in, "shared.global", local, global)
COPY(copy_out, "global.shared", global, local)

#define COPIES(T, Element)                                                                         \
  BUILTIN event_t async_work_group_strided_copy(local T* to, const global T* from, size_t count,   \
                                                size_t stride, event_t event) {                    \
    return copy_in((local char*)to, (const global char*)from, count, sizeof(T), 1, stride, event); \
  }                                                                                                \
  BUILTIN event_t async_work_group_strided_copy(global T* to, const local T* from, size_t count,   \
                                                size_t stride, event_t event) {                    \
    return copy_out((global char*)to, (const local char*)from, count, sizeof(T), stride, 1,        \
                    event);                                                                        \
  }                                                                                                \
  BUILTIN event_t async_work_group_copy(local T* to, const global T* from, size_t count,           \
                                        event_t event) {                                           \
    return async_work_group_strided_copy(to, from, count, 1, event);                               \
  }                                                                                                \
  BUILTIN event_t async_work_group_copy(global T* to, const local T* from, size_t count,           \
                                        event_t event) {                                           \
    return async_work_group_strided_copy(to, from, count, 1, event);                               \
  }                                                                                                \
  BUILTIN void prefetch(const global T* from, size_t count) {}

NUMBERS(COPIES)

BUILTIN void wait_group_events(int count, event_t* events) {
  for (int i = 0; i < count; ++i) {
    ulong event;
    __builtin_memcpy(&event, events + i, sizeof event);
    __asm__ volatile("gridlock.wait %0;" ::"l"(event) : "memory");
  }
  // It orders both local and global memory.
  __asm__ volatile("gridlock.barrier 3, %0;" ::"l"((ulong)count) : "memory");
}
