// The types of the user's source, as far as the host's debug information has them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/integers.h"

namespace gridlock {

struct SourceType;
using TypePointer = std::shared_ptr<const SourceType>;  // null if the type is unknown

struct SourceType {
  enum class Kind : u8 { kScalar, kPointer, kArray, kStruct };  // a union counts as a scalar
  struct Member {
    std::string name;  // empty for a base class
    u64 offset;
    TypePointer type;
  };

  Kind kind = Kind::kScalar;
  u64 size = 0;           // 0 for an array of unknown length
  TypePointer element{};  // of an array, or what a kernel's parameter points to
  std::vector<Member> members{};
};

inline TypePointer scalar_type(u64 size) {
  return size == 0 ? nullptr : std::make_shared<SourceType>(SourceType{.size = size});
}

inline TypePointer array_type(TypePointer element, u64 length) {
  if (element == nullptr || element->size == 0) return nullptr;
  const u64 size = element->size * length;
  return std::make_shared<SourceType>(
      SourceType{SourceType::Kind::kArray, size, std::move(element)});
}

// What one kernel can see. Names have no qualifiers, and one that is ambiguous gives nothing.
class DebugInfo {
 public:
  virtual ~DebugInfo() = default;

  virtual std::vector<TypePointer> parameters() const = 0;
  virtual TypePointer type_named(const std::string& name) const = 0;
  virtual TypePointer type_of_variable(const std::string& name) const = 0;
  virtual std::optional<s64> template_argument(const std::string& name) const = 0;
};

}  // namespace gridlock
