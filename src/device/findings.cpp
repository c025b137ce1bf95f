#include "device/findings.h"

#include <fmt/core.h>

#include <string>
#include <utility>

namespace gridlock::device {
namespace {

using report::Finding;

Location line_of(const memory::HostLine& line) { return line ? line() : Location{}; }

bool is_opencl(const Work& work) { return work.command.language == report::Language::kOpenCl; }

std::string name_of(const Work& work) {
  return work.kernel() != nullptr ? work.kernel()->name : std::string(work.command.call);
}

// "the launch of tally on line 24"
std::string phrase_for(const Work& work) {
  const std::string what = (work.kernel() != nullptr ? "the launch of " : "the ") + name_of(work);
  const Location call = line_of(work.command.called_at);
  return call.line == 0 ? what : fmt::format("{} on line {}", what, call.line);
}

// Empty unless the work is a launch that names the memory, as OpenCL's arguments do.
std::string element_of_argument(const Party& party, std::uint64_t offset) {
  const auto* const action = party.work.as<KernelLaunch>();
  if (action == nullptr) return {};
  const memory::Allocation& allocation = *party.touch.allocation;
  for (const auto& argument : action->launch.buffer_arguments) {
    const std::uint64_t start = argument.address - allocation.address;
    if (start > offset || argument.element_size == 0 || argument.name.empty()) continue;
    return fmt::format("{}[{}]", argument.name, (offset - start) / argument.element_size);
  }
  return {};
}

std::string subject(const memory::Allocation& allocation, std::uint64_t offset) {
  if (!allocation.name.empty()) {
    if (allocation.element_size == allocation.size) return allocation.name;
    return allocation.element_size == 0
               ? fmt::format("byte {} of {}", offset, allocation.name)
               : fmt::format("{}[{}]", allocation.name, offset / allocation.element_size);
  }
  const Location line = line_of(allocation.allocated_at);
  const std::string bytes = fmt::format("byte {} of the {} bytes", offset, allocation.size);
  return line.line == 0 ? bytes + " of an allocation"
                        : fmt::format("{} allocated at {}:{}", bytes,
                                      line.file.substr(line.file.rfind('/') + 1), line.line);
}

std::string_view verb(const Party& party) {
  if (party.work.as<Free>() != nullptr) return "freed";
  if (party.work.as<Claim>() != nullptr) return "allocated";
  return party.touch.writes ? "written" : "read";
}

// A kernel gives two locations, the access and the launch.
void add_locations(Finding& finding, const Party& party) {
  const Work& work = party.work;
  Location call = line_of(work.command.called_at);
  Location access = party.touch.location;
  const bool has_device_line = !access.file.empty();
  if (!has_device_line) {
    if (!access.inner.empty()) call.inner = std::move(access.inner);
    access = call;
  }
  access.role = party.touch.writes ? "write" : "read";
  access.text = fmt::format("{} by {}", verb(party), name_of(work));
  if (work.stream == 0 && !is_opencl(work)) access.text += ", on the default stream";
  finding.locations.push_back(std::move(access));
  if (has_device_line && !call.file.empty()) {
    call.role = "launch";
    call.text = name_of(work) + " was launched here";
    finding.locations.push_back(std::move(call));
  }
}

std::string subject(std::initializer_list<Party> parties, std::uint64_t offset) {
  for (const Party& party : parties) {
    if (std::string element = element_of_argument(party, offset); !element.empty()) return element;
  }
  return subject(*parties.begin()->touch.allocation, offset);
}

Finding race_on(const std::string& subject, const std::string& a, const std::string& b) {
  return {.kind = report::Kind::kDataRace,
          .cause = report::Cause::kStreamOrder,
          .message = fmt::format("data race on {} between {} and {}", subject, a, b)};
}

Location by_host(Location line, bool writes) {
  line.role = writes ? "write" : "read";
  line.text = writes ? "written by the host" : "read by the host";
  return line;
}

report::Fix fix_at(const Location& location, std::string text) {
  return {.text = std::move(text), .file = location.file, .line = location.line};
}

// Whether CUDA documents that the call may return before its work is done, despite its name.
bool returns_early(const Work& work) {
  const bool transfers = work.as<Copy>() != nullptr || work.as<Fill>() != nullptr;
  return transfers && work.command.call.starts_with("cudaMem") &&
         work.command.call.find("Async") == std::string_view::npos;
}

void explain_early_launch(Finding& finding, const Party& first, const Party& second) {
  finding.notes.push_back(fmt::format(
      "{} may start while {} still runs, and made this access before it waited for that kernel.",
      name_of(second.work), name_of(first.work)));
  const Location& access = second.touch.location;
  finding.fix = fix_at(access, "call cudaGridDependencySynchronize() before this access");
  if (access.line == 0) return;
  finding.fix->text =
      fmt::format("add cudaGridDependencySynchronize() before line {}", access.line);
  finding.fix->edits.push_back({.file = access.file,
                                .line = access.line,
                                .column = access.column,
                                .text = "cudaGridDependencySynchronize();"});
}

void explain_streams(Finding& finding, const Work& first, const Work& second) {
  const std::string before = phrase_for(first), after = phrase_for(second);
  const Location later_call = line_of(second.command.called_at);
  if (is_opencl(first)) {
    finding.notes.push_back(fmt::format("No queue or event orders {} before {}.", before, after));
    finding.fix = fix_at(later_call, fmt::format("put the event of {} in the wait list of {}, or "
                                                 "call clFinish between them",
                                                 before, after));
    return;
  }
  finding.notes.push_back(fmt::format(
      "They are on different streams, and nothing orders {} before {}.", before, after));
  if (returns_early(first)) {
    finding.notes.push_back(fmt::format(
        "{} may return before it is done, and a non-blocking stream doesn't wait for it.",
        first.command.call));
    finding.fix =
        fix_at(line_of(first.command.called_at),
               fmt::format("use {}Async on the same stream as {}, or synchronize between them",
                           first.command.call, after));
    return;
  }
  finding.fix = fix_at(later_call, fmt::format("record an event after {}, and call "
                                               "cudaStreamWaitEvent with it before {}",
                                               before, after));
}

}  // namespace

Finding stream_race(const Party& first, const Party& second, std::uint64_t offset) {
  Finding finding =
      race_on(subject({second, first}, offset), name_of(first.work), name_of(second.work));
  for (const Party& party : {second, first}) {
    if (finding.kernel.empty() && party.work.kernel() != nullptr) {
      finding.kernel = party.work.kernel()->name;
    }
    add_locations(finding, party);
  }
  if (second.work.overlapped_serial == first.work.serial) {
    explain_early_launch(finding, first, second);
  } else {
    explain_streams(finding, first.work, second.work);
  }
  return finding;
}

Finding host_race(const Party& device, Location host, bool host_writes, std::uint64_t offset) {
  Finding finding = race_on(subject({device}, offset), "the host", name_of(device.work));
  if (device.work.kernel() != nullptr) finding.kernel = device.work.kernel()->name;
  const std::string work = phrase_for(device.work);
  finding.notes.push_back(fmt::format("The host had not waited for {}.", work));
  finding.fix = fix_at(
      host,
      fmt::format("synchronize with the stream, or with an event recorded after {}, before {}",
                  work, host.line == 0 ? "this access" : fmt::format("line {}", host.line)));
  finding.locations.push_back(by_host(std::move(host), host_writes));
  add_locations(finding, device);
  return finding;
}

Finding stray_host_access(const memory::Allocation& allocation, Location host, bool host_writes,
                          std::uint64_t offset) {
  const report::Fix fix =
      fix_at(host, "copy it with cudaMemcpy, or allocate it with cudaMallocManaged");
  return {.kind = report::Kind::kOutOfBounds,
          .message =
              "the host can't reach " + subject(allocation, offset) + ", which are on the device",
          .locations = {by_host(std::move(host), host_writes)},
          .fix = fix};
}

}  // namespace gridlock::device
