#include "host/stack.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <unwind.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "host/dwarf_units.h"
#include "host/python_stack.h"
#include "report/frames.h"

namespace gridlock::host {
namespace {

Frame frame_in(Dwarf_Die* unit, const char* file, Dwarf_Word line, Dwarf_Word column) {
  Dwarf_Attribute attribute;
  const char* const folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
  const auto path = std::filesystem::path(folder == nullptr ? "" : folder) / file;
  return {path.lexically_normal().string(), static_cast<std::uint32_t>(line),
          static_cast<std::uint32_t>(column)};
}

std::vector<Frame> frames_in(Dwarf_Die* unit, Dwarf_Addr address) {
  Dwarf_Line* const row = dwarf_getsrc_die(unit, address);
  const char* const file = row == nullptr ? nullptr : dwarf_linesrc(row, nullptr, nullptr);
  Dwarf_Files* files = nullptr;
  if (file == nullptr || dwarf_getsrcfiles(unit, &files, nullptr) != 0) return {};
  int line = 0, column = 0;
  dwarf_lineno(row, &line);
  dwarf_linecol(row, &column);
  std::vector<Frame> frames{frame_in(unit, file, line, column)};

  for (Dwarf_Die& scope : scopes_at(unit, address)) {
    const int tag = dwarf_tag(&scope);
    if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_subprogram) continue;
    if (const char* const name = dwarf_diename(&scope)) frames.back().function = name;
    const char* const caller =
        dwarf_filesrc(files, number_of(&scope, DW_AT_call_file), nullptr, nullptr);
    if (tag == DW_TAG_subprogram || caller == nullptr) break;
    frames.push_back(frame_in(unit, caller, number_of(&scope, DW_AT_call_line),
                              number_of(&scope, DW_AT_call_column)));
  }
  return frames;
}

class Symbolizer {
 public:
  std::vector<Frame> frames_at(std::uintptr_t address) {
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = cache_.try_emplace(address);
    std::vector<Frame>& frames = entry->second;
    if (is_new)
      visit_unit_at(address, [&](Dwarf_Die* unit, Dwarf_Addr at) { frames = frames_in(unit, at); });
    return frames;
  }

 private:
  std::mutex mutex_;
  std::map<std::uintptr_t, std::vector<Frame>> cache_;
};

std::filesystem::path object_at(std::uintptr_t address) {
  Dl_info info{};
  return dladdr(reinterpret_cast<void*>(address), &info) != 0 ? info.dli_fname : "";
}

// OpenCL's loader and the sanitizers' wrappers only pass calls on.
bool passes_calls_on(const std::string& library) {
  return library.starts_with("libOpenCL.so") || library.starts_with("libasan.so") ||
         library.starts_with("libtsan.so");
}

// gridlock's libraries all lie in one folder.
bool is_own_code(std::uintptr_t address) {
  const std::filesystem::path own = object_at(reinterpret_cast<std::uintptr_t>(&object_at));
  const std::filesystem::path object = object_at(address);
  std::error_code unequal;
  return passes_calls_on(object.filename()) ||
         std::filesystem::equivalent(object.parent_path(), own.parent_path(), unequal);
}

}  // namespace

// Not with backtrace(), to which a sanitizer in the program would add a frame of its own.
Stack Stack::capture() {
  const auto add_frame = [](_Unwind_Context* frame, void* to) {
    Stack& stack = *static_cast<Stack*>(to);
    const std::uintptr_t address = _Unwind_GetIP(frame);
    if (address != 0) stack.addresses_[stack.size_++] = address;
    return stack.size_ < stack.addresses_.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  Stack stack;
  _Unwind_Backtrace(add_frame, &stack);
  return stack;
}

Stack Stack::capture_from(std::uintptr_t instruction) {
  Stack stack = capture();
  const auto begin = stack.addresses_.begin(), end = begin + stack.size_;
  const auto interrupted = std::find(begin, end, instruction);
  if (interrupted == end) return stack;
  ++*interrupted;  // like a return address, it now lies just past what is meant
  stack.size_ = std::move(interrupted, end, begin) - begin;
  return stack;
}

std::span<const std::uintptr_t> Stack::callers() const {
  const std::span all(addresses_.data(), size_);
  return {std::find_if_not(all.begin(), all.end(), is_own_code), all.end()};
}

Location Stack::resolve() const {
  static Symbolizer symbolizer;
  std::vector<Frame> frames;
  for (const std::uintptr_t return_address : callers()) {
    const std::vector<Frame> inlined = symbolizer.frames_at(return_address - 1);
    frames.insert(frames.end(), inlined.begin(), inlined.end());
    if (!report::user_location(inlined).file.empty()) break;
  }
  return report::user_location(frames);
}

memory::HostLine capture_line() {
  struct Line {
    Stack stack = Stack::capture();
    std::string python = python_traceback();
    std::once_flag resolved;
    Location location;
  };
  return [line = std::make_shared<Line>()] {
    std::call_once(line->resolved, [&] {
      const std::optional<Location> in_python = user_line_in(line->python);
      line->location = in_python ? *in_python : line->stack.resolve();
    });
    return line->location;
  };
}

}  // namespace gridlock::host
