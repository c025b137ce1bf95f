#include "wording/memory_name.h"

#include <fmt/core.h>

#include <algorithm>

#include "wording/parameters.h"
#include "wording/terms.h"

namespace gridlock::wording {

using machine::Subject;

namespace {

bool is_descriptor(const Subject& subject) {
  return subject.allocation != nullptr &&
         subject.allocation->kind == memory::Allocation::Kind::kDescriptor;
}

}  // namespace

MemoryName::MemoryName(const Subject& subject,
                       std::initializer_list<const machine::Launch*> launches,
                       const report::Sources& files, const machine::Grid* grid)
    : subject_(subject), offset_(subject.offset) {
  if (grid != nullptr) language_ = grid->launch->language;
  if (grid != nullptr && subject.kind == Subject::Kind::kShared) {
    const isa::SharedArray& array = grid->shared_arrays[subject.array].array;
    name_ = array.name;
    size_ = array.size;
    element_size_ = array.element_size;
  } else if (subject.allocation != nullptr) {
    name_ = subject.allocation->name;
    size_ = subject.allocation->size;
    element_size_ = subject.allocation->element_size;
    for (const machine::Launch* const launch : launches) {
      if (launch != nullptr && take_name_from(*launch, files)) break;
    }
  }
}

// Of the arguments that point into the allocation, the last one at or before the bytes.
bool MemoryName::take_name_from(const machine::Launch& launch, const report::Sources& files) {
  const memory::Allocation& allocation = *subject_.allocation;
  const bool opencl = launch.language == report::Language::kOpenCl;
  if (!opencl && !name_.empty()) return false;
  s64 best = -1;
  for (const machine::Launch::BufferArgument& argument :
       opencl ? launch.buffer_arguments : pointer_arguments(launch, files)) {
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
    element_size_ = argument.element_size;
    is_argument_ = true;
  }
  return is_argument_;
}

bool MemoryName::is_whole() const {
  return offset_ == 0 && size_ == (subject_.size != 0 ? subject_.size : element_size_);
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
    return fmt::format("element {} of a local array of {}",
                       (offset_ - (offset_ < 0 ? size - 1 : 0)) / size, subject_.array / size);
  }
  // An access to a parameter's memory may be to one member of a structure.
  const s64 size = element_size_ != 0 || is_argument_ ? element_size_ : subject_.size;
  if (size == 0) return fmt::format("byte {} of {}", offset_, name_.empty() ? unnamed() : name_);
  const s64 index = (offset_ - (offset_ < 0 ? size - 1 : 0)) / size;
  if (name_.empty()) return fmt::format("element {} of {}", index, unnamed());
  return is_whole() && !is_argument_ ? name_ : fmt::format("{}[{}]", name_, index);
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
