// Read before each program.

// The only fence that reaches across work-groups, so fixes name it under every -cl-std. It is a
// macro, which leaves the names of its orders and scopes free for a 1.x program to define.
#if !defined(__OPENCL_CPP_VERSION__) && __OPENCL_C_VERSION__ < 200
enum {
  __memory_order_relaxed = __ATOMIC_RELAXED,
  __memory_order_acquire = __ATOMIC_ACQUIRE,
  __memory_order_release = __ATOMIC_RELEASE,
  __memory_order_acq_rel = __ATOMIC_ACQ_REL,
  __memory_order_seq_cst = __ATOMIC_SEQ_CST,
  __memory_scope_work_item = __OPENCL_MEMORY_SCOPE_WORK_ITEM,
  __memory_scope_work_group = __OPENCL_MEMORY_SCOPE_WORK_GROUP,
  __memory_scope_device = __OPENCL_MEMORY_SCOPE_DEVICE,
  __memory_scope_all_svm_devices = __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES,
};
void __work_item_fence(unsigned flags, int order, int scope);
#define __RESERVED(name) __##name
#define atomic_work_item_fence(flags, order, scope) \
  __work_item_fence(flags, __RESERVED(order), __RESERVED(scope))
#endif
