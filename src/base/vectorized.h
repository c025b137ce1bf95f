// One binary serves every CPU. A function marked GRIDLOCK_VECTORIZED is compiled once for each
// level of x86-64, and the loader picks the best that the CPU has. Other architectures need one
// version.
//
// Mark a hot function whose loops the compiler vectorizes, or that counts bits. What it calls gains
// only if that is inlined. Code that needs masks or shuffles spelled out uses Highway instead.
#pragma once

// A sanitizer is not yet set up when the loader picks, and clang can't clone templates.
#if defined(__x86_64__) && !defined(__clang__) && !defined(GRIDLOCK_CHECK_INVARIANTS)
#define GRIDLOCK_VECTORIZED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define GRIDLOCK_VECTORIZED
#endif
