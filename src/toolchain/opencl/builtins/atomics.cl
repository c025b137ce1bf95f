// The atomics of OpenCL C 2.0, and the 64-bit ones of 1.x, which are relaxed at device scope.
// The machine runs strong accesses in one order, so seq_cst needs no more than acq_rel.

#define IN_ORDER(order, scope, opcode, ...)         \
  if ((order) == memory_order_relaxed) {            \
    AT_SCOPE(scope, opcode ".relaxed", __VA_ARGS__) \
  } else if ((order) == memory_order_acquire) {     \
    AT_SCOPE(scope, opcode ".acquire", __VA_ARGS__) \
  } else if ((order) == memory_order_release) {     \
    AT_SCOPE(scope, opcode ".release", __VA_ARGS__) \
  } else {                                          \
    AT_SCOPE(scope, opcode ".acq_rel", __VA_ARGS__) \
  }

// The forms of a function that leave out the scope, or the order too.
#define WITH_DEFAULTS(Result, name, T)                                                       \
  BUILTIN Result name##_explicit(volatile atomic_##T* object, T value, memory_order order) { \
    return name##_explicit(object, value, order, memory_scope_device);                       \
  }                                                                                          \
  BUILTIN Result name(volatile atomic_##T* object, T value) {                                \
    return name##_explicit(object, value, memory_order_seq_cst);                             \
  }

// T has the bits of the unsigned type U. `bits` is their PTX type, and `reg` their constraint.
#define UPDATE(name, T, U, reg, operation)                                            \
  BUILTIN T name##_explicit(volatile atomic_##T* object, T value, memory_order order, \
                            memory_scope scope) {                                     \
    U old;                                                                            \
    IN_ORDER(order, scope, "atom", operation " %0, [%1], %2;", "=" reg(old)           \
             : "l"(object), reg(as_##U(value)))                                       \
    return as_##T(old);                                                               \
  }                                                                                   \
  WITH_DEFAULTS(T, name, T)

#define LOAD_AND_STORE(T, U, reg, bits)                                                        \
  BUILTIN void atomic_init(volatile atomic_##T* object, T value) { *(T*)object = value; }      \
  BUILTIN T atomic_load_explicit(volatile atomic_##T* object, memory_order order,              \
                                 memory_scope scope) {                                         \
    U value;                                                                                   \
    if (order == memory_order_relaxed) {                                                       \
      AT_SCOPE(scope, "ld.relaxed", bits " %0, [%1];", "=" reg(value) : "l"(object))           \
    } else {                                                                                   \
      AT_SCOPE(scope, "ld.acquire", bits " %0, [%1];", "=" reg(value) : "l"(object))           \
    }                                                                                          \
    return as_##T(value);                                                                      \
  }                                                                                            \
  BUILTIN T atomic_load_explicit(volatile atomic_##T* object, memory_order order) {            \
    return atomic_load_explicit(object, order, memory_scope_device);                           \
  }                                                                                            \
  BUILTIN T atomic_load(volatile atomic_##T* object) {                                         \
    return atomic_load_explicit(object, memory_order_seq_cst);                                 \
  }                                                                                            \
  BUILTIN void atomic_store_explicit(volatile atomic_##T* object, T value, memory_order order, \
                                     memory_scope scope) {                                     \
    if (order == memory_order_relaxed) {                                                       \
      AT_SCOPE(scope, "st.relaxed", bits " [%0], %1;", : "l"(object), reg(as_##U(value)))      \
    } else {                                                                                   \
      AT_SCOPE(scope, "st.release", bits " [%0], %1;", : "l"(object), reg(as_##U(value)))      \
    }                                                                                          \
  }                                                                                            \
  WITH_DEFAULTS(void, atomic_store, T)

// PTX has one order for both outcomes, so a failure is ordered at least as a success is.
static memory_order either(memory_order success, memory_order failure) {
  if (failure == memory_order_relaxed) return success;
  if (success == memory_order_relaxed || success == memory_order_acquire) {
    return memory_order_acquire;
  }
  return memory_order_acq_rel;
}

#define COMPARE_EXCHANGE(name, T, U, reg, bits)                                                    \
  BUILTIN bool name##_explicit(volatile atomic_##T* object, T* expected, T desired,                \
                               memory_order success, memory_order failure, memory_scope scope) {   \
    const memory_order order = either(success, failure);                                           \
    const U wanted = as_##U(*expected);                                                            \
    U old;                                                                                         \
    IN_ORDER(order, scope, "atom", ".cas" bits " %0, [%1], %2, %3;", "=" reg(old)                  \
             : "l"(object), reg(wanted), reg(as_##U(desired)))                                     \
    if (old != wanted) *expected = as_##T(old);                                                    \
    return old == wanted;                                                                          \
  }                                                                                                \
  BUILTIN bool name##_explicit(volatile atomic_##T* object, T* expected, T desired,                \
                               memory_order success, memory_order failure) {                       \
    return name##_explicit(object, expected, desired, success, failure, memory_scope_device);      \
  }                                                                                                \
  BUILTIN bool name(volatile atomic_##T* object, T* expected, T desired) {                         \
    return name##_explicit(object, expected, desired, memory_order_seq_cst, memory_order_seq_cst); \
  }

#define ATOMIC_TYPE(T, U, reg, bits)                                \
  LOAD_AND_STORE(T, U, reg, bits)                                   \
  UPDATE(atomic_exchange, T, U, reg, ".exch" bits)                  \
  COMPARE_EXCHANGE(atomic_compare_exchange_strong, T, U, reg, bits) \
  COMPARE_EXCHANGE(atomic_compare_exchange_weak, T, U, reg, bits)

#define ATOMIC_INTEGER(T, U, reg, width, sign)                                                  \
  ATOMIC_TYPE(T, U, reg, ".b" width)                                                            \
  UPDATE(atomic_fetch_add, T, U, reg, ".add.u" width)                                           \
  UPDATE(atomic_fetch_and, T, U, reg, ".and.b" width)                                           \
  UPDATE(atomic_fetch_or, T, U, reg, ".or.b" width)                                             \
  UPDATE(atomic_fetch_xor, T, U, reg, ".xor.b" width)                                           \
  UPDATE(atomic_fetch_min, T, U, reg, ".min." sign width)                                       \
  UPDATE(atomic_fetch_max, T, U, reg, ".max." sign width)                                       \
  BUILTIN T atomic_fetch_sub_explicit(volatile atomic_##T* object, T value, memory_order order, \
                                      memory_scope scope) {                                     \
    return atomic_fetch_add_explicit(object, as_##T(-as_##U(value)), order, scope);             \
  }                                                                                             \
  WITH_DEFAULTS(T, atomic_fetch_sub, T)

ATOMIC_INTEGER(int, uint, "r", "32", "s")
ATOMIC_INTEGER(uint, uint, "r", "32", "u")
ATOMIC_INTEGER(long, ulong, "l", "64", "s")
ATOMIC_INTEGER(ulong, ulong, "l", "64", "u")
ATOMIC_TYPE(float, uint, "r", ".b32")
ATOMIC_TYPE(double, ulong, "l", ".b64")

// An atomic_uintptr_t may move by a ptrdiff_t.
#define MOVE_POINTER(name)                                                                    \
  BUILTIN ulong name##_explicit(volatile atomic_ulong* object, long by, memory_order order,   \
                                memory_scope scope) {                                         \
    return name##_explicit(object, (ulong)by, order, scope);                                  \
  }                                                                                           \
  BUILTIN ulong name##_explicit(volatile atomic_ulong* object, long by, memory_order order) { \
    return name##_explicit(object, (ulong)by, order);                                         \
  }                                                                                           \
  BUILTIN ulong name(volatile atomic_ulong* object, long by) { return name(object, (ulong)by); }

MOVE_POINTER(atomic_fetch_add)
MOVE_POINTER(atomic_fetch_sub)

#define FLAG(Result, name, through, value)                                         \
  BUILTIN Result name##_explicit(volatile atomic_flag* flag, memory_order order,   \
                                 memory_scope scope) {                             \
    return through##_explicit(flag, value, order, scope);                          \
  }                                                                                \
  BUILTIN Result name##_explicit(volatile atomic_flag* flag, memory_order order) { \
    return through##_explicit(flag, value, order);                                 \
  }                                                                                \
  BUILTIN Result name(volatile atomic_flag* flag) { return through(flag, value); }

FLAG(bool, atomic_flag_test_and_set, atomic_exchange, 1)
FLAG(void, atomic_flag_clear, atomic_store, 0)

#define ATOM(name, through, space, T)                                                           \
  BUILTIN T name(volatile space T* object, T value) {                                           \
    return through##_explicit((volatile space atomic_##T*)object, value, memory_order_relaxed); \
  }

#define ATOMS(space, T)                                                                           \
  ATOM(atom_add, atomic_fetch_add, space, T)                                                      \
  ATOM(atom_sub, atomic_fetch_sub, space, T)                                                      \
  ATOM(atom_and, atomic_fetch_and, space, T)                                                      \
  ATOM(atom_or, atomic_fetch_or, space, T)                                                        \
  ATOM(atom_xor, atomic_fetch_xor, space, T)                                                      \
  ATOM(atom_min, atomic_fetch_min, space, T)                                                      \
  ATOM(atom_max, atomic_fetch_max, space, T)                                                      \
  ATOM(atom_xchg, atomic_exchange, space, T)                                                      \
  BUILTIN T atom_inc(volatile space T* object) { return atom_add(object, (T)1); }                 \
  BUILTIN T atom_dec(volatile space T* object) { return atom_sub(object, (T)1); }                 \
  BUILTIN T atom_cmpxchg(volatile space T* object, T expected, T desired) {                       \
    atomic_compare_exchange_strong_explicit((volatile space atomic_##T*)object, &expected,        \
                                            desired, memory_order_relaxed, memory_order_relaxed); \
    return expected;                                                                              \
  }

ATOMS(global, long)
ATOMS(global, ulong)
ATOMS(local, long)
ATOMS(local, ulong)
