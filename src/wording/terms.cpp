#include "wording/terms.h"

#include <fmt/core.h>

namespace gridlock::wording {
namespace {

using Access = check::Conflict::Access;
using Action = Access::Action;

std::string index_text(const Dim3& index, const Dim3& extent) {
  if (extent[2] > 1) return fmt::format("({},{},{})", index[0], index[1], index[2]);
  if (extent[1] > 1) return fmt::format("({},{})", index[0], index[1]);
  return fmt::format("{}", index[0]);
}

std::string_view verb_of(Action action) {
  switch (action) {
    case Action::kRead:
      return "read";
    case Action::kAtomic:
      return "updated atomically";
    case Action::kAllocate:
      return "allocated";
    case Action::kFree:
      return "freed";
    default:
      return "written";
  }
}

std::string role_of(Action action) {
  return action == Action::kRead ? "read" : action == Action::kAtomic ? "atomic" : "write";
}

}  // namespace

std::string file_and_line(const Location& location) {
  return fmt::format("{}:{}", location.file.substr(location.file.rfind('/') + 1), location.line);
}

std::string who(const check::Conflict::Thread& thread) {
  const machine::Grid& grid = *thread.grid;
  const Terms terms = terms_of(grid.launch->language);
  const u32 device = grid.launch->device;
  return fmt::format("{} {}, {} {}{}", terms.block,
                     index_text(grid.block_index(thread.place.block), grid.launch->grid),
                     terms.thread,
                     index_text(grid.thread_index(thread.place.thread), grid.launch->block),
                     device != 0 ? fmt::format(" of device {}", device) : "");
}

std::string name_of(const check::StreamOperation& operation) {
  return operation.launch != nullptr ? operation.launch->kernel->name : std::string(operation.call);
}

Location thread_at(const check::Conflict::Thread& thread, Location line, std::string role,
                   std::string text) {
  const machine::Grid& grid = *thread.grid;
  if (line.file.empty() && grid.launch->launched_at) {
    const Location launch = grid.launch->launched_at();
    line.file = launch.file;
    line.line = launch.line;
    line.column = launch.column;
    text += ", in the kernel launched here";
  }
  line.role = std::move(role);
  line.text = std::move(text);
  line.block = grid.block_index(thread.place.block);
  line.thread = grid.thread_index(thread.place.thread);
  return line;
}

Location describe_access(const Access& access) {
  const std::string_view verb = verb_of(access.action);
  if (const auto& thread = access.thread) {
    const char* const how = access.async == isa::Async::kNone      ? ""
                            : access.async == isa::Async::kProduct ? " in a wgmma"
                                                                   : " in an asynchronous copy";
    Location line = thread_at(*thread, access.location, role_of(access.action),
                              fmt::format("{}{} by {}", verb, how, who(*thread)));
    if (thread->sm)
      line.text +=
          fmt::format(", on {} {}", terms_of(thread->grid->launch->language).sm, *thread->sm);
    return line;
  }
  Location line = access.location;
  const auto& operation = access.operation;
  if (operation && line.file.empty()) {
    line = operation->call_line();
    if (!access.location.inner.empty()) line.inner = access.location.inner;
  }
  line.role = role_of(access.action);
  line.text = fmt::format("{} by {}", verb, operation ? name_of(*operation) : "the host");
  if (operation && operation->stream == 0 && !operation->has_wait_list &&
      !operation->is_from_kernel && !operation->is_graph_node)
    line.text += ", on the default stream";
  return line;
}

}  // namespace gridlock::wording
