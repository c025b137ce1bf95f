// The checked syntax tree of PTX. Names inside a function are resolved, and its scopes flattened.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ptx/type.h"

namespace gridlock::ptx {

struct Operand {
  enum class Kind : std::uint8_t {
    kRegister,  // `index` into Body::registers; `negated` for !%p and -%r; `name` is the
                // selector of a video instruction, as in %r1.b0
    kSpecial,   // `name` is "%tid.x", "%clock64", ...
    kVariable,  // `index` into Body::variables, plus `value` bytes
    kSymbol,    // `name` is a module's variable or function, plus `value` bytes
    kLabel,     // `index` into Body::instructions; their count for a label at the end
    kInteger,   // `value`; WARP_SZ too
    kFloat32,   // `value` holds the bits
    kFloat64,   // likewise; decimal literals too
    kSink,      // _
    kAddress,   // [elements[0] + value]; no elements if absolute; several for textures and tensors
    kVector,    // {elements}
    kList,      // (elements) of a call; a .branchtargets or .calltargets name gives its members,
                // and a .callprototype name an empty list
    kPair,      // elements[0]|elements[1]
  };

  Kind kind = Kind::kSink;
  bool negated = false;
  std::uint32_t index = 0;
  std::int64_t value = 0;
  std::string name{};
  std::vector<Operand> elements{};
};

// Names one .loc together with the chain that it was inlined at. Equal chains have equal ids.
using LocationId = std::uint32_t;
constexpr LocationId kNoLocation = 0;

struct Instruction {
  std::string opcode{};                  // "ld"
  std::vector<std::string> modifiers{};  // "shared::cta", "v2", "u32"
  std::optional<Operand> guard{};
  std::vector<Operand> operands{};
  LocationId location = kNoLocation;
  std::uint32_t ptx_line = 0;
};

// An address inside an initialiser, known only once the module is loaded.
struct Relocation {
  std::uint64_t offset = 0;  // in the variable
  std::string symbol{};
  std::int64_t addend = 0;
  std::uint8_t first_byte = 0;  // 0xFF00(symbol) takes one byte of the address, byte 1
  std::uint8_t bytes = 8;
};

enum class Linkage : std::uint8_t { kInternal, kVisible, kWeak, kExtern };

struct Variable {
  std::string name{};
  Space space = Space::kGlobal;
  Linkage linkage = Linkage::kInternal;
  Type type = Type::kB8;   // of an element
  std::uint64_t size = 0;  // in bytes; 0 for name[] with no initialiser
  std::uint32_t alignment = 1;
  bool managed = false;
  std::optional<Space> pointee{};           // of a .ptr parameter
  std::vector<std::uint8_t> initialiser{};  // may be shorter than size; the rest is zero
  std::vector<Relocation> relocations{};
};

struct Body {
  std::vector<Type> registers;  // only those in use; a .v2 or .v4 register is one for each element
  // The function's results, then its parameters, then all that it declares. A .reg result or
  // parameter is a variable here too; the parser adds the ld.param and st.param that carry it.
  std::vector<Variable> variables;
  std::vector<Instruction> instructions;
};

using Extent = std::array<std::uint32_t, 3>;

struct Function {
  std::string name{};
  bool is_kernel = false;
  bool is_defined = false;
  Linkage linkage = Linkage::kInternal;
  std::vector<Variable> results{};
  std::vector<Variable> parameters{};
  std::optional<Extent> max_threads{};       // .maxntid
  std::optional<Extent> required_threads{};  // .reqntid
  std::optional<Extent> required_cluster{};  // .reqnctapercluster
  bool explicit_cluster = false;
};

}  // namespace gridlock::ptx
