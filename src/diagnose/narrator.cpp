#include "diagnose/narrator.h"

#include <fmt/core.h>

#include <algorithm>

#include "diagnose/parameters.h"

namespace gridlock::diagnose {
namespace {

using machine::Place;
using machine::Subject;

std::string index_text(const Dim3& index, const Dim3& extent) {
  if (extent[2] > 1) return fmt::format("({},{},{})", index[0], index[1], index[2]);
  if (extent[1] > 1) return fmt::format("({},{})", index[0], index[1]);
  return fmt::format("{}", index[0]);
}

}  // namespace

std::string file_and_line(const Location& location) {
  return fmt::format("{}:{}", location.file.substr(location.file.rfind('/') + 1), location.line);
}

Narrator::Narrator(const Symptom& symptom, const machine::Gpu& gpu, const report::Sources& files)
    : symptom_(symptom),
      gpu_(gpu),
      sources_(symptom.in_opencl() ? *symptom.run->grids()[0].launch->sources : files) {}

std::string_view Narrator::say(std::string_view cuda, std::string_view in_opencl) const {
  return opencl() ? in_opencl : cuda;
}

std::string Narrator::who(const Place& place) const {
  const machine::Grid& grid = symptom_.run->grid_of_block(place.block);
  return fmt::format("{} {}, {} {}", block(),
                     index_text(grid.block_index(place.block), grid.launch->grid), thread(),
                     index_text(grid.thread_index(place.thread), grid.launch->block));
}

std::string Narrator::threads(std::uint64_t count) const {
  return fmt::format("{} {}{}", count, thread(), count == 1 ? "" : "s");
}

Location Narrator::at(const Place& place, std::string role, std::string text) const {
  const machine::Grid& grid = symptom_.run->grid_of_block(place.block);
  Location location = locate(symptom_.site(place));
  if (location.file.empty() && grid.launch->launched_at) {
    const Location launch = grid.launch->launched_at();
    location.file = launch.file;
    location.line = launch.line;
    location.column = launch.column;
    text += ", in the kernel launched here";
  }
  location.role = std::move(role);
  location.text = std::move(text);
  location.block = grid.block_index(place.block);
  location.thread = grid.thread_index(place.thread);
  return location;
}

Location Narrator::access_at(const Place& place, bool wrote) const {
  const isa::Site& site = symptom_.site(place);
  const bool atomic = site.kind == isa::Site::Kind::kAtomic;
  const std::string_view verb = site.kind == isa::Site::Kind::kCall ? (wrote ? "freed" : "read")
                                : atomic                            ? "updated atomically"
                                : wrote                             ? "written"
                                                                    : "read";
  const std::string_view how = site.async != isa::Async::kNone ? " in an asynchronous copy" : "";
  return at(place,
            atomic  ? "atomic"
            : wrote ? "write"
                    : "read",
            fmt::format("{}{} by {}", verb, how, who(place)));
}

Narrator::Named Narrator::named(const Subject& subject, const Place& place) const {
  const machine::Grid& grid = symptom_.run->grid_of_block(place.block);
  if (subject.kind == Subject::Kind::kShared) {
    const isa::SharedArray& array = grid.shared_arrays[subject.array].array;
    return {array.name, subject.offset, array.size, array.element_size};
  }
  if (subject.allocation == nullptr) return {"", subject.offset};
  const memory::Allocation& allocation = *subject.allocation;
  Named result{allocation.name, subject.offset, allocation.size, allocation.element_size};
  if (!result.name.empty() && !opencl()) return result;
  // Of the arguments that point into it, the last one at or before the bytes.
  std::int64_t best = -1;
  for (const machine::Launch::BufferArgument& argument :
       opencl() ? grid.launch->buffer_arguments : pointer_arguments(*grid.launch, sources_)) {
    const auto start = static_cast<std::int64_t>(argument.address - allocation.address);
    if (start <= best || start > std::max<std::int64_t>(subject.offset, 0) ||
        static_cast<std::uint64_t>(start) >= allocation.size) {
      continue;
    }
    best = start;
    result = {argument.name, subject.offset - start, allocation.size - start, argument.element_size,
              true};
  }
  return result;
}

std::string Narrator::memory(const Subject& subject, const Place& place) const {
  if (subject.kind == Subject::Kind::kLocal) return fmt::format("a {}'s own stack", thread());
  if (subject.kind == Subject::Kind::kParameter) return "the kernel's arguments";
  if (const Named own = named(subject, place); !own.name.empty()) return own.name;
  if (subject.allocation == nullptr) return "no memory of the device";
  if (subject.allocation->kind == memory::Allocation::Kind::kHeap) return "memory from malloc";
  const Location origin =
      subject.allocation->allocated_at ? subject.allocation->allocated_at() : Location{};
  return origin.file.empty() ? "an allocation" : "the allocation from " + file_and_line(origin);
}

std::string Narrator::element(const Subject& subject, const Place& place) const {
  if (subject.kind == Subject::Kind::kNone) {
    return fmt::format("the address {:#x}", static_cast<std::uint64_t>(subject.offset));
  }
  const Named own = named(subject, place);
  const std::int64_t size = own.element_size != 0 ? own.element_size : std::max(subject.size, 1U);
  const std::int64_t index = (own.offset - (own.offset < 0 ? size - 1 : 0)) / size;
  if (own.is_argument && own.element_size == 0)
    return fmt::format("byte {} of {}", own.offset, own.name);
  if (own.is_argument) return fmt::format("{}[{}]", own.name, index);
  if (own.name.empty()) return fmt::format("element {} of {}", index, memory(subject, place));
  return own.offset == 0 && own.size == subject.size ? own.name
                                                     : fmt::format("{}[{}]", own.name, index);
}

std::string Narrator::extent(const Subject& subject, const Place& place) const {
  if (subject.kind != Subject::Kind::kGlobal && subject.kind != Subject::Kind::kShared) return "";
  const Named own = named(subject, place);
  if (own.offset == 0 && own.size == subject.size) return "";
  const Location origin = own.is_argument && subject.allocation->allocated_at
                              ? subject.allocation->allocated_at()
                              : Location{};
  return fmt::format(
      "That is the {} at offset {} of {}, which has {} bytes{}.",
      subject.size == 1 ? "byte" : fmt::format("{} bytes", subject.size), own.offset,
      own.name.empty() ? "the allocation" : own.name, own.size,
      origin.file.empty() || opencl() ? "" : " (allocated at " + file_and_line(origin) + ")");
}

report::Finding Narrator::finding(std::string_view what) const {
  return {.kind = symptom_.key.kind,
          .kernel = symptom_.key.kernel,
          .message = fmt::format("{} in {}", what, symptom_.key.kernel),
          .count = symptom_.count};
}

}  // namespace gridlock::diagnose
