// The words that all findings share: for threads, lines and accesses, in each language.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "check/conflict.h"
#include "report/finding.h"

namespace gridlock::wording {

// Triton and Numba follow CUDA's rules, but have words of their own.
enum class Dialect : std::uint8_t { kCuda, kOpenCl, kTriton, kNumba };

struct Terms {
  std::string_view block;
  std::string_view thread;
  std::string_view sm;
  std::string_view barrier;
  std::string_view warp_sync;
  std::string_view atomic_add;
  std::string_view atomic_exchange;
  std::string_view atomic_test;
};

constexpr Terms terms_of(Dialect dialect) {
  constexpr auto kTerms = std::to_array<Terms>({
      {"block", "thread", "SM", "__syncthreads()", "__syncwarp()", "atomicAdd", "atomicExch",
       "atomicMax or atomicCAS"},
      {"work-group", "work-item", "compute unit", "barrier()", "barrier()", "atomic_add",
       "atomic_xchg", "atomic_max or atomic_cmpxchg"},
      {"block", "thread", "SM", "tl.debug_barrier()", "tl.debug_barrier()", "tl.atomic_add",
       "tl.atomic_xchg", "tl.atomic_max or tl.atomic_cas"},
      {"block", "thread", "SM", "cuda.syncthreads()", "cuda.syncwarp()", "cuda.atomic.add",
       "cuda.atomic.exch", "cuda.atomic.max or cuda.atomic.cas"},
  });
  return kTerms.at(static_cast<std::size_t>(dialect));
}

constexpr Dialect dialect_of(report::Language language) {
  return language == report::Language::kOpenCl ? Dialect::kOpenCl : Dialect::kCuda;
}

constexpr Terms terms_of(report::Language language) { return terms_of(dialect_of(language)); }

std::string file_and_line(const Location& location);
std::string who(const check::Conflict::Thread& thread);  // "block 3, thread 7"

// A thread at a line. Where the kernel has no line of the user's, the host's line that launched it.
Location thread_at(const check::Conflict::Thread& thread, Location line, std::string role,
                   std::string text);
// "read by block 3, thread 7", "written by cudaMemset" or "read by the host", at its line.
Location describe_access(const check::Conflict::Access& access);
// A kernel's name, or a call's.
std::string name_of(const check::StreamOperation& operation);

inline report::Fix advice(std::string text, const Location& at) {
  return {std::move(text), at.file, at.line};
}

}  // namespace gridlock::wording
