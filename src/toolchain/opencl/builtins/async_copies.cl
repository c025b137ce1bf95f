// Copies that a work-group makes together.

// Element i is not left to work-item i, which most often made or will use it: then a missing
// barrier or wait would go unseen.
#define FOR_MY_ELEMENTS(i, count)                                               \
  for (size_t i = (get_local_linear_id() + 1) % work_group_size(); i < (count); \
       i += work_group_size())

#define START_COPY(bytes, to, from)                                                         \
  __asm__ volatile("cp.async.ca.shared.global [%0], [%1], " #bytes ";" ::"l"(to), "l"(from) \
                   : "memory")

// As cp.async where it has the size, so that the copy is really in flight until it is awaited.
static void fetch(local char* to, const global char* from, uint bytes) {
  if (bytes == 1) {
    *to = *from;
  } else if (bytes == 2) {
    *(local short*)to = *(const global short*)from;
  } else if (bytes == 4) {
    START_COPY(4, to, from);
  } else if (bytes == 8) {
    START_COPY(8, to, from);
  } else {
    for (uint done = 0; done < bytes; done += 16) START_COPY(16, to + done, from + done);
  }
}

#define COPIES(T, Element)                                                                       \
  BUILTIN event_t async_work_group_strided_copy(local T* to, const global T* from, size_t count, \
                                                size_t stride, event_t event) {                  \
    FOR_MY_ELEMENTS(i, count) {                                                                  \
      fetch((local char*)(to + i), (const global char*)(from + i * stride), sizeof(T));          \
    }                                                                                            \
    return event;                                                                                \
  }                                                                                              \
  BUILTIN event_t async_work_group_strided_copy(global T* to, const local T* from, size_t count, \
                                                size_t stride, event_t event) {                  \
    FOR_MY_ELEMENTS(i, count) to[i * stride] = from[i];                                          \
    return event;                                                                                \
  }                                                                                              \
  BUILTIN event_t async_work_group_copy(local T* to, const global T* from, size_t count,         \
                                        event_t event) {                                         \
    return async_work_group_strided_copy(to, from, count, 1, event);                             \
  }                                                                                              \
  BUILTIN event_t async_work_group_copy(global T* to, const local T* from, size_t count,         \
                                        event_t event) {                                         \
    return async_work_group_strided_copy(to, from, count, 1, event);                             \
  }                                                                                              \
  BUILTIN void prefetch(const global T* from, size_t count) {}

NUMBERS(COPIES)

BUILTIN void wait_group_events(int count, event_t* events) {
  __asm__ volatile("cp.async.wait_all;" ::: "memory");
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}
