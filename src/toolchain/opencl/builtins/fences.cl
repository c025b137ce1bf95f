// Barriers and fences. libclc drops their flags, which decide what a program may rely on.

// Emits `before`, the PTX scope that stands for `scope`, and `after`; then come the operands.
#define AT_SCOPE(scope, before, after, ...)                       \
  if ((scope) == memory_scope_device) {                           \
    __asm__ volatile(before ".gpu" after:__VA_ARGS__ : "memory"); \
  } else if ((scope) == memory_scope_all_svm_devices) {           \
    __asm__ volatile(before ".sys" after:__VA_ARGS__ : "memory"); \
  } else {                                                        \
    __asm__ volatile(before ".cta" after:__VA_ARGS__ : "memory"); \
  }

// Images lie in global memory.
static cl_mem_fence_flags spaces_of(cl_mem_fence_flags flags) {
  return (flags & CLK_LOCAL_MEM_FENCE) |
         (flags & (CLK_GLOBAL_MEM_FENCE | CLK_IMAGE_MEM_FENCE) ? CLK_GLOBAL_MEM_FENCE : 0);
}

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order,
                                    memory_scope scope) {
  flags = spaces_of(flags);
  if (flags == 0) return;
  if (order == memory_order_relaxed || scope == memory_scope_work_item) return;
  if (!(flags & CLK_GLOBAL_MEM_FENCE)) scope = memory_scope_work_group;
  if (order == memory_order_acquire) {
    AT_SCOPE(scope, "fence.acquire", ";", :)
  } else if (order == memory_order_release) {
    AT_SCOPE(scope, "fence.release", ";", :)
  } else {
    AT_SCOPE(scope, "fence.acq_rel", ";", :)
  }
}

// See prelude.cl.
void __work_item_fence(uint flags, int order, int scope) {
  atomic_work_item_fence(flags, (memory_order)order, (memory_scope)scope);
}

BUILTIN void mem_fence(cl_mem_fence_flags flags) {
  atomic_work_item_fence(flags, memory_order_acq_rel, memory_scope_work_group);
}

BUILTIN void read_mem_fence(cl_mem_fence_flags flags) {
  atomic_work_item_fence(flags, memory_order_acquire, memory_scope_work_group);
}

BUILTIN void write_mem_fence(cl_mem_fence_flags flags) {
  atomic_work_item_fence(flags, memory_order_release, memory_scope_work_group);
}

BUILTIN void barrier(cl_mem_fence_flags flags) {
#define BARRIER(literal) __asm__ volatile("gridlock.barrier " #literal ";" ::: "memory")
  // Literals, so that work-items that disagree about the flags meet different barriers.
  switch (spaces_of(flags)) {
    case 0:
      BARRIER(0);
      break;
    case 1:
      BARRIER(1);
      break;
    case 2:
      BARRIER(2);
      break;
    default:
      BARRIER(3);
  }
}

BUILTIN void work_group_barrier(cl_mem_fence_flags flags) { barrier(flags); }

BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
  const bool wide = scope == memory_scope_device || scope == memory_scope_all_svm_devices;
  if (wide) atomic_work_item_fence(flags, memory_order_acq_rel, scope);
  barrier(flags);
  if (wide) atomic_work_item_fence(flags, memory_order_acq_rel, scope);
}

// The pointer after `conversion` if it leads into that PTX state space, or else zero. A cast would
// not do: of a pointer that is known to lead elsewhere, it stops the back end.
#define WITHIN(space, conversion, pointer)          \
  ({                                                \
    ulong address;                                  \
    __asm__(                                        \
        "{ .reg .pred inside; .reg .b64 converted;" \
        "isspacep." space " inside, %1;" conversion \
        ".u64 converted, %1;"                       \
        "selp.b64 %0, converted, 0, inside; }"      \
        : "=l"(address)                             \
        : "l"(pointer));                            \
    address;                                        \
  })

// What clang calls for to_global, to_local and to_private. Private pointers are generic in PTX.
global void* __to_global(void* p) { return (global void*)WITHIN("global", "cvta.to.global", p); }
local void* __to_local(void* p) { return (local void*)WITHIN("shared", "cvta.to.shared", p); }
private
void* __to_private(void* p) { return (private void*)WITHIN("local", "mov", p); }

BUILTIN cl_mem_fence_flags get_fence(const void* p) {
  return WITHIN("shared", "mov", p) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}
BUILTIN cl_mem_fence_flags get_fence(void* p) { return get_fence((const void*)p); }
