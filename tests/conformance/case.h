// A conformance case is a few lines of PTX that each thread runs on operands of its own.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/type.h"

namespace gridlock::conformance {

// How far a float may be from the GPU's. The default asks for the same bits.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
  bool any_nan = false;        // PTX leaves a NaN's bits open
  bool flushes_early = false;  // and whether .ftz flushes what would round up to a normal number
};

// The code reads s0, s1, ... and writes d0, d1, ... It also has `thread`; `inputs`, the global
// address of all operands; `cell`, 16 bytes of global memory for each thread; and `tile`, the
// address of 8 KiB of shared memory.
struct Case {
  std::string code;
  std::vector<std::string> results;  // the domain of each: a PTX type, or one from operands.cpp
  std::vector<std::string> sources;
  Tolerance tolerance;
  std::uint32_t threads;
};

class Cases {
 public:
  // Adds a case for each choice among the <a|b> in `pattern`. A pattern that is only an opcode gets
  // its operands in order. `signature` is like "pred = T T*2", where T is the pattern's last type,
  // D is its first, and *2 repeats.
  void add(std::string_view pattern, std::string_view signature, Tolerance tolerance = {},
           std::uint32_t threads = 512);

  const std::vector<Case>& all() const { return cases_; }

 private:
  std::vector<Case> cases_;
};

Cases integer_cases();
Cases float_cases();
Cases conversion_cases();
Cases video_cases();
Cases matrix_cases();
Cases warp_cases();
Cases atomic_cases();
std::vector<Case> all_cases();

// "{s2, s3, s4}" for ("s", 2, 3).
std::string register_list(std::string_view prefix, unsigned first, unsigned count);

// A module with a kernel for each case: case0(inputs, outputs, cells), case1, ..., each for one
// block. Value i of thread t is the 64-bit word i * threads + t of its array.
std::string module_for(const std::vector<Case>& cases);

ptx::Type type_of(std::string_view domain);
// Edge values in their combinations, then random ones. They are the same on every machine.
std::vector<std::uint64_t> operands_for(const Case& test);

}  // namespace gridlock::conformance
