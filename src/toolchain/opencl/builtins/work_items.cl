// Where a work-item stands in its range. api/opencl/ranges.cpp fills the %envreg registers.

#define SPECIAL(name)                                 \
  ({                                                  \
    uint value;                                       \
    __asm__("mov.u32 %0, %%" name ";" : "=r"(value)); \
    value;                                            \
  })
#define SPECIAL_PAIR(low, high) as_ulong((uint2)(SPECIAL(low), SPECIAL(high)))

#define IN_DIMENSION(dimension, name, beyond)             \
  ((dimension) == 0   ? __nvvm_read_ptx_sreg_##name##_x() \
   : (dimension) == 1 ? __nvvm_read_ptx_sreg_##name##_y() \
   : (dimension) == 2 ? __nvvm_read_ptx_sreg_##name##_z() \
                      : (beyond))

BUILTIN uint get_work_dim(void) { return SPECIAL("envreg0"); }
BUILTIN size_t get_local_id(uint dimension) { return (uint)IN_DIMENSION(dimension, tid, 0); }
BUILTIN size_t get_group_id(uint dimension) { return (uint)IN_DIMENSION(dimension, ctaid, 0); }
BUILTIN size_t get_num_groups(uint dimension) { return (uint)IN_DIMENSION(dimension, nctaid, 1); }
BUILTIN size_t get_enqueued_local_size(uint dimension) {
  return (uint)IN_DIMENSION(dimension, ntid, 1);
}

static uint size_of_last_group(uint dimension) {
  if (dimension == 0) return SPECIAL("envreg9");
  if (dimension == 1) return SPECIAL("envreg10");
  if (dimension == 2) return SPECIAL("envreg11");
  return 1;
}

BUILTIN size_t get_local_size(uint dimension) {
  const uint last = size_of_last_group(dimension), usual = get_enqueued_local_size(dimension);
  return (uint)get_group_id(dimension) + 1 == (uint)get_num_groups(dimension) ? last : usual;
}

BUILTIN size_t get_global_size(uint dimension) {
  return (get_num_groups(dimension) - 1) * get_enqueued_local_size(dimension) +
         size_of_last_group(dimension);
}

BUILTIN size_t get_global_offset(uint dimension) {
  if (dimension == 0) return SPECIAL_PAIR("envreg3", "envreg4");
  if (dimension == 1) return SPECIAL_PAIR("envreg5", "envreg6");
  if (dimension == 2) return SPECIAL_PAIR("envreg7", "envreg8");
  return 0;
}

static size_t id_from_offset(uint dimension) {
  return get_group_id(dimension) * get_enqueued_local_size(dimension) + get_local_id(dimension);
}

BUILTIN size_t get_global_id(uint dimension) {
  return id_from_offset(dimension) + get_global_offset(dimension);
}

BUILTIN size_t get_global_linear_id(void) {
  return (id_from_offset(2) * get_global_size(1) + id_from_offset(1)) * get_global_size(0) +
         id_from_offset(0);
}

BUILTIN size_t get_local_linear_id(void) {
  return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +
         get_local_id(0);
}

static uint work_group_size(void) {
  return get_local_size(0) * get_local_size(1) * get_local_size(2);
}
