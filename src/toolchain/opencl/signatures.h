// What OpenCL tells a host about a kernel, read from the metadata in clang's LLVM IR.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gridlock::toolchain::opencl {

struct Parameter {
  enum class Space : std::uint8_t { kPrivate, kGlobal, kConstant, kLocal };  // as clang counts

  std::string name{};
  std::string type{};        // "float4*"
  std::string plain_type{};  // with no typedefs: "image2d_t"
  std::string access{};      // "read_only", for an image
  Space space = Space::kPrivate;
  std::uint32_t element_size = 0;  // of what it points to; 0 if that is no number or vector
  bool is_const = false;
  bool is_restrict = false;
  bool is_volatile = false;
};

struct Signature {
  std::string name{};
  std::vector<Parameter> parameters{};
  std::optional<std::array<std::uint32_t, 3>> required_size{};
  bool allows_uneven_groups = false;
  std::string attributes{};  // "reqd_work_group_size(64,1,1)"
};

// Of the kernels that the IR defines, in its order.
std::vector<Signature> read_signatures(std::string_view ir);

// The functions and variables of the program's own that the IR uses and lacks.
std::vector<std::string> undefined_names(std::string_view ir);

}  // namespace gridlock::toolchain::opencl
