// Literals and constant expressions, which PTX takes from C and evaluates in 64 bits.
#pragma once

#include <cstdint>

#include "ptx/lexer.h"
#include "ptx/type.h"

namespace gridlock::ptx {

struct Constant {
  Type type = Type::kS64;  // or u64, f32 or f64
  std::uint64_t bits = 0;

  // The bits of a variable of type `wanted` that is initialised with it.
  std::uint64_t bits_as(Type wanted) const;
};

Constant parse_constant(Lexer& lexer);
std::uint64_t parse_integer(Lexer& lexer);  // an expression
std::uint32_t parse_count(Lexer& lexer);    // one literal of up to 32 bits

}  // namespace gridlock::ptx
