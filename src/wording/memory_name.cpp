#include "wording/memory_name.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "wording/declarations.h"
#include "wording/parameters.h"
#include "wording/terms.h"

namespace gridlock::wording {

using machine::Subject;

namespace {

bool is_descriptor(const Subject& subject) {
  return subject.allocation != nullptr &&
         subject.allocation->kind == memory::Allocation::Kind::kDescriptor;
}

s64 index_of(s64 offset, s64 size) { return (offset - (offset < 0 ? size - 1 : 0)) / size; }

// The indexes and members that lead to the bytes, such as "[20].data". It ends at the first part
// that the access covers whole, and at the members that a library keeps to itself.
std::string path_in(const SourceType& type, s64 offset, u64 bytes) {
  if (type.kind == SourceType::Kind::kArray) {
    const auto size = static_cast<s64>(type.element->size);
    const s64 index = index_of(offset, size);
    return fmt::format("[{}]{}", index, path_in(*type.element, offset - index * size, bytes));
  }
  for (const SourceType::Member& member : type.members) {
    const u64 within = offset - member.offset;
    if (type.size <= bytes || within >= member.type->size || member.name.starts_with('_')) continue;
    return (member.name.empty() ? "" : "." + member.name) +
           path_in(*member.type, static_cast<s64>(within), bytes);
  }
  return "";
}

}  // namespace

MemoryName::MemoryName(const Subject& subject,
                       std::initializer_list<const machine::Launch*> launches,
                       const report::Sources& files, const machine::Grid* grid, const Location& use)
    : subject_(subject), offset_(subject.offset) {
  if (grid != nullptr) language_ = grid->launch->language;
  if (grid != nullptr && subject.kind == Subject::Kind::kShared) {
    const isa::SharedArray& array = grid->shared_arrays[subject.array].array;
    name_ = array.name;
    size_ = array.size;
    type_ = array_type(scalar_type(array.element_size), 0);
    is_part_ = !array.part.empty();
    take_declaration(*grid->launch, files, use, array.part);
  } else if (subject.allocation != nullptr) {
    name_ = subject.allocation->name;
    size_ = subject.allocation->size;
    type_ = array_type(scalar_type(subject.allocation->element_size), 0);
    for (const machine::Launch* const launch : launches) {
      if (launch == nullptr) continue;
      if (take_name_from(*launch, files)) break;
      if (!name_.empty() && type_ == nullptr) take_declaration(*launch, files, use, {});
    }
  }
}

void MemoryName::take_declaration(const machine::Launch& launch, const report::Sources& files,
                                  const Location& use, std::span<const u32> part) {
  const std::size_t scope = name_.rfind(':') + 1;
  const DebugInfo* const debug_info = launch.debug_info.get();
  if (subject_.kind == Subject::Kind::kGlobal && debug_info != nullptr) {
    TypePointer type = debug_info->type_of_variable(name_.substr(scope));
    if (type != nullptr && type->size == size_ && type->kind != SourceType::Kind::kPointer) {
      type_ = std::move(type);
      return;
    }
  }
  const Location start = start_of(*launch.kernel);
  std::vector<Frame> lines{{use.file, use.line}};
  lines.insert(lines.end(), use.callers.begin(), use.callers.end());
  lines.push_back({start.file, start.line});
  const auto declaration = find_declaration(name_.substr(scope), lines, files, debug_info);
  if (!declaration) return;
  name_ = name_.substr(0, scope) + declaration->name;
  if (part.empty()) {
    if (TypePointer type = declaration->type(size_)) type_ = std::move(type);
    return;
  }
  const SourceType* type = declaration->element.get();
  for (std::size_t depth = 0; depth < part.size(); ++depth) {
    const bool is_inner = depth >= declaration->lengths.size();
    if (!is_inner || (type != nullptr && type->kind == SourceType::Kind::kArray)) {
      name_ += fmt::format("[{}]", part[depth]);
      if (is_inner) type = type->element.get();
    } else if (type != nullptr && part[depth] < type->members.size()) {
      const SourceType::Member& member = type->members[part[depth]];
      if (member.name.starts_with('_')) return;
      if (!member.name.empty()) name_ += "." + member.name;
      type = member.type.get();
    }
  }
}

// Of the arguments that point into the allocation, the last one at or before the bytes.
bool MemoryName::take_name_from(const machine::Launch& launch, const report::Sources& files) {
  const memory::Allocation& allocation = *subject_.allocation;
  if (launch.language != report::Language::kOpenCl && !name_.empty()) return false;
  s64 best = -1;
  for (const PointerArgument& argument : pointer_arguments(launch, files)) {
    const bool through_view = argument.in_parent != 0 && allocation.parent == nullptr;
    const auto start = static_cast<s64>((through_view ? argument.in_parent : argument.address) -
                                        allocation.address);
    if (start <= best || start > std::max<s64>(subject_.offset, 0) ||
        static_cast<u64>(start) >= allocation.size || argument.name.empty()) {
      continue;
    }
    best = start;
    name_ = argument.name;
    offset_ = subject_.offset - start;
    size_ = allocation.size - start;
    type_ = array_type(argument.element, 0);
    is_argument_ = true;
  }
  return is_argument_;
}

bool MemoryName::is_whole() const {
  const u64 element = type_ != nullptr && type_->element != nullptr ? type_->element->size : 0;
  return offset_ == 0 && (is_part_ || size_ == (subject_.size != 0 ? subject_.size : element));
}

std::string MemoryName::allocating_line() const {
  const memory::HostLine& allocated_at = subject_.allocation->allocated_at;
  const Location line = allocated_at ? allocated_at() : Location{};
  return line.file.empty() ? "" : file_and_line(line);
}

std::string MemoryName::unnamed() const {
  if (subject_.kind == Subject::Kind::kLocal)
    return fmt::format("a {}'s own stack", terms_of(language_).thread);
  if (subject_.kind == Subject::Kind::kParameter) return "the kernel's arguments";
  if (subject_.allocation == nullptr) return "no memory of the device";
  if (subject_.allocation->kind == memory::Allocation::Kind::kHeap) return "memory from malloc";
  const std::string line = allocating_line();
  return line.empty() ? "an allocation" : "the allocation from " + line;
}

std::string MemoryName::element() const {
  if (subject_.kind == Subject::Kind::kNone)
    return fmt::format("the address {:#x}", static_cast<u64>(subject_.offset));
  if (subject_.kind == Subject::Kind::kRegister) return "a local variable";
  if (is_descriptor(subject_)) return subject_.allocation->name;
  if (subject_.kind == Subject::Kind::kLocal && subject_.array != 0 && subject_.size != 0) {
    const s64 size = subject_.size;
    return fmt::format("element {} of a local array of {}", index_of(offset_, size),
                       subject_.array / size);
  }
  if (is_part_ && offset_ == 0) return name_;
  // With no type, an element is as large as the access. But a parameter may point to structures.
  TypePointer type =
      type_ != nullptr || is_argument_ ? type_ : array_type(scalar_type(subject_.size), 0);
  if (type == nullptr)
    return fmt::format("byte {} of {}", offset_, name_.empty() ? unnamed() : name_);
  if (type->kind != SourceType::Kind::kArray && static_cast<u64>(offset_) >= type->size)
    type = array_type(type, 0);
  if (name_.empty()) {
    return fmt::format("element {} of {}", index_of(offset_, static_cast<s64>(type->element->size)),
                       unnamed());
  }
  if (is_whole() && !is_argument_ && type->size == 0) return name_;
  const std::string path = path_in(*type, offset_, subject_.size);
  if (is_argument_ && size_ == type->element->size && path.starts_with("[0]."))
    return name_ + "->" + path.substr(std::strlen("[0]."));
  return name_ + path;
}

std::string MemoryName::extent() const {
  if (subject_.kind != Subject::Kind::kGlobal && subject_.kind != Subject::Kind::kShared) return "";
  if (is_whole() || is_descriptor(subject_)) return "";
  const std::string line =
      is_argument_ && language_ == report::Language::kCuda ? allocating_line() : "";
  return fmt::format("That is the {} at offset {} of {}, which has {} bytes{}.",
                     subject_.size == 1 ? "byte" : fmt::format("{} bytes", subject_.size), offset_,
                     name_.empty() ? "the allocation" : name_, size_,
                     line.empty() ? "" : " (allocated at " + line + ")");
}

}  // namespace gridlock::wording
