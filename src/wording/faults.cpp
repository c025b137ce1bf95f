#include <fmt/core.h>

#include <algorithm>

#include "wording/asynchrony.h"
#include "wording/narrator.h"

namespace gridlock::wording {
namespace {

using isa::Site;
using machine::Fault;
using machine::Subject;

// A note, and its fix.
std::pair<std::string, std::string_view> why_unreachable(const memory::Allocation& memory) {
  if (memory.kind == memory::Allocation::Kind::kReserved) {
    return {"The range is reserved, but that part has no memory which this device may use so.",
            "map memory there with cuMemMap, and open it with cuMemSetAccess"};
  }
  return {fmt::format("The memory is on device {}, which the kernel's device has no access to.",
                      memory.device),
          memory.is_pooled ? "open its pool to this device with cudaMemPoolSetAccess"
                           : "call cudaDeviceEnablePeerAccess first, or copy it to this device"};
}

bool is_past_dynamic_array(const Narrator& narrator, const Fault& fault) {
  const machine::Grid& grid = narrator.symptom().run->grid_of_block(fault.at.block);
  return fault.subject.kind == Subject::Kind::kShared && fault.subject.offset >= 0 &&
         !narrator.opencl() &&
         grid.shared_arrays[fault.subject.array].array.kind == isa::SharedArray::Kind::kDynamic;
}

report::Finding describe_wrapped_index(const Narrator& narrator, const Fault& fault,
                                       std::string_view access) {
  const MemoryName memory = narrator.name(fault.subject, fault.at);
  report::Finding finding = narrator.finding(
      fmt::format("out-of-bounds {} through an index that wrapped at 32 bits,", access));
  finding.locations = {narrator.access_at(fault.at, access != "read")};
  const bool is_unsigned = fault.wraps > 0;
  finding.notes.push_back(fmt::format(
      "Without the wrap it would be {}. {}", memory.element(),
      is_unsigned ? "An unsigned 32-bit number can't be negative, so the address lies 2^32 "
                    "elements further on."
                  : "That index is too large for an int, and has overflowed to a negative one."));
  finding.fix =
      advice(is_unsigned ? "compute the index in a signed type, and test that it is not negative"
                         : "compute the index in 64 bits, as with size_t, before it is multiplied",
             finding.locations[0]);
  return finding;
}

report::Finding describe_bad_address(const Narrator& narrator, const Fault& fault) {
  const Site& site = narrator.symptom().site(fault.at);
  const Subject& subject = fault.subject;
  const bool writes = site.kind != Site::Kind::kLoad && site.kind != Site::Kind::kCall;
  const std::string_view access = site.kind == Site::Kind::kAtomic ? "atomic"
                                  : writes                         ? "write"
                                                                   : "read";
  if (fault.wraps != 0) return describe_wrapped_index(narrator, fault, access);
  std::string_view adjective = "out-of-bounds", fix = "check the index, or make the memory larger";
  const MemoryName memory = narrator.name(subject, fault.at);
  std::string note = memory.extent();
  if (fault.kind == Fault::Kind::kMisaligned) {
    adjective = "misaligned";
    fix = "align the address to the size of the access";
  } else if (fault.kind == Fault::Kind::kFreed) {
    adjective = "use after free:";
    fix = "free the memory only after its last use";
  } else if (fault.kind == Fault::Kind::kRestricted) {
    adjective = "forbidden";
    using enum memory::Allocation::Restriction;
    const memory::Allocation::Restriction restriction = narrator.symptom().restriction;
    const bool mapped = restriction == kMapped || restriction == kMappedForReading;
    note = subject.allocation == nullptr ? "The instruction can't be used on that kind of memory."
           : mapped                      ? "The buffer is mapped by the host."
           : restriction == kWriteOnly   ? "The buffer was created write-only."
                                         : "The buffer was created read-only.";
    fix = mapped ? "unmap the buffer before the launch" : "use memory that allows this access";
  } else if (fault.kind == Fault::Kind::kUnreachable) {
    adjective = "forbidden";
    std::tie(note, fix) = why_unreachable(*subject.allocation);
  } else if (fault.kind == Fault::Kind::kExitedBlock) {
    note = "The block that owns this shared memory has exited, or nothing keeps it from that.";
    fix = "end the kernel with cluster.sync()";
  } else if (fault.kind == Fault::Kind::kUnstartedBlock) {
    note = "The block that owns this shared memory may not have started yet.";
    fix = "call cluster.sync() before the first access to a peer";
  } else if (is_past_dynamic_array(narrator, fault)) {
    fix =
        "check the index, or launch with more dynamic shared memory; that size counts bytes, not "
        "elements";
  } else if (subject.kind == Subject::Kind::kNone) {
    note = "No memory of the device is there: the pointer may be null, or the host's.";
    fix = "pass a pointer to memory that the device can reach";
  }
  report::Finding finding =
      narrator.finding(fmt::format("{} {} of {}", adjective, access, memory.element()));
  finding.locations = {narrator.access_at(fault.at, writes)};
  if (fault.kind == Fault::Kind::kFreed && subject.allocation->last_freed_at()) {
    Location& freed = finding.locations.emplace_back(subject.allocation->last_freed_at()());
    freed.role = "free";
    freed.text = "freed here";
  }
  if (!note.empty()) finding.notes.push_back(std::move(note));
  finding.fix = advice(std::string(fix), finding.locations[0]);
  return finding;
}

report::Finding describe_member_overrun(const Narrator& narrator, const Fault& fault) {
  report::Finding finding = narrator.finding(
      fmt::format("out-of-bounds access to element {} of a member array", fault.subject.offset));
  finding.locations = {narrator.at(fault.at, "use", "indexed by " + narrator.who(fault.at))};
  finding.notes.push_back(fmt::format("The array has {} elements.", fault.subject.size));
  finding.fix = advice("check the index, or make the array larger", finding.locations[0]);
  return finding;
}

report::Finding describe_bad_handle(const Narrator& narrator, const Fault& fault) {
  report::Finding finding = narrator.finding(
      fmt::format("use of {:#x}, which is no {},", static_cast<u64>(fault.subject.offset),
                  narrator.say("texture or surface object", "image")));
  finding.locations = {narrator.at(fault.at, "use", "used by " + narrator.who(fault.at))};
  finding.fix =
      advice("create it before the launch, and check that call for an error", finding.locations[0]);
  return finding;
}

report::Finding describe_outside_image(const Narrator& narrator, const Fault& fault) {
  const Subject& subject = fault.subject;
  const std::string_view image = narrator.say("surface", "image");
  const char axis = "xyz"[subject.array];
  report::Finding finding = narrator.finding(
      fmt::format("out-of-bounds access to the {} at {} = {}", image, axis, subject.offset));
  finding.locations = {narrator.at(fault.at, "use", "used by " + narrator.who(fault.at))};
  finding.notes.push_back(fmt::format("The {} has {} texels along {}.", image, subject.size, axis));
  finding.fix =
      advice(std::string(narrator.say(
                 "check the coordinates, of which x counts bytes, or pass a boundary mode",
                 "check the coordinates, or read through a sampler that clamps")),
             finding.locations[0]);
  return finding;
}

report::Finding describe_invalid_launch(const Narrator& narrator, const Fault& fault) {
  report::Finding finding =
      narrator.finding(fault.text.empty() ? "launch of something that is no kernel"
                                          : "invalid launch of " + fault.text);
  finding.locations = {narrator.at(fault.at, "launch", "launched by " + narrator.who(fault.at))};
  finding.notes.emplace_back(
      "Its grid, its block or its shared memory is over the limit, so it never ran.");
  finding.fix =
      advice("make the launch valid, so that it runs and is checked", finding.locations[0]);
  return finding;
}

report::Finding describe_misaligned_matrix(const Narrator& narrator, const Fault& fault) {
  const Subject& rows = fault.subject;
  const bool by_stride = rows.offset % rows.size != 0;
  report::Finding finding = narrator.finding("misaligned matrix of wmma");
  finding.locations = {narrator.at(fault.at, "use", "used by " + narrator.who(fault.at))};
  finding.notes.push_back(
      by_stride ? fmt::format("Its leading dimension is {} bytes, and must be a multiple of 16.",
                              rows.offset)
                : "Its first element must lie at a multiple of 32 bytes.");
  finding.fix = advice(by_stride ? "pad its rows to a multiple of 16 bytes"
                                 : "align the array with __align__(32), and start at a whole tile",
                       finding.locations[0]);
  return finding;
}

report::Finding describe_bad_call(const Narrator& narrator, const Fault& fault) {
  const bool frees = fault.kind == Fault::Kind::kBadFree;
  report::Finding finding =
      narrator.finding(frees ? "free of memory that malloc did not give, or that is free already,"
                             : fmt::format("call of {}, where no function is,",
                                           narrator.name(fault.subject, fault.at).element()));
  finding.locations = {narrator.at(fault.at, "call", "called by " + narrator.who(fault.at))};
  return finding;
}

report::Finding describe_overflow(const Narrator& narrator, const Fault& fault) {
  report::Finding finding = narrator.finding("stack overflow");
  finding.locations = {narrator.at(fault.at, "call", "called by " + narrator.who(fault.at))};
  finding.notes.push_back(fmt::format(
      "The calls up to here need at least {} bytes of stack, and a {} has {}. With recursion or "
      "calls through pointers, the driver can't tell how much a kernel needs.",
      fault.subject.offset, narrator.thread(), fault.subject.size));
  finding.fix =
      advice(std::string(narrator.say(
                 "raise the limit with cudaDeviceSetLimit(cudaLimitStackSize, ...), or use a loop",
                 "use a loop in place of the recursion")),
             finding.locations[0]);
  return finding;
}

report::Finding describe_undefined(const Narrator& narrator, const Fault& fault) {
  const bool shuffled = fault.kind == Fault::Kind::kUndefinedShuffle;
  const bool in_register = fault.subject.kind == Subject::Kind::kRegister;
  const machine::Place use = fault.other.value();
  const MemoryName memory = narrator.name(fault.subject, fault.at);
  const Site::Kind user = narrator.symptom().site(use).kind;
  report::Finding finding =
      narrator.finding(shuffled ? "shuffle from a lane that takes no part"
                                : fmt::format("uninitialized read of {}", memory.element()));
  const std::string_view how = user == Site::Kind::kBranch ? "to decide a branch"
                               : user == Site::Kind::kLoad ? "in an address"
                               : fault.kind == Fault::Kind::kUndefinedResult
                                   ? "as a result, which the host then read,"
                                   : "here";
  finding.locations = {
      shuffled ? narrator.at(fault.at, "shuffle", "shuffled by " + narrator.who(fault.at))
               : narrator.access_at(fault.at, false),
      narrator.at(use, "use", fmt::format("used {} by {}", how, narrator.who(use)))};
  if (std::string extent = memory.extent(); !extent.empty()) {
    finding.notes.push_back(std::move(extent));
  }
  finding.notes.emplace_back(
      shuffled ? "The source lane has exited or is outside the mask, so the value is undefined."
      : in_register ? "On the path that the thread took, nothing has given the variable a value."
                    : "Nothing has written a defined value there.");
  finding.fix =
      advice(shuffled      ? "keep the spare lanes in the shuffle, with a neutral value"
             : in_register ? "initialize the variable where it is declared"
                           : "write the memory before reading it, or skip the unwritten part",
             finding.locations[0]);
  return finding;
}

report::Finding describe_wrong_mask(const Narrator& narrator, const Fault& fault) {
  const bool outside = fault.kind == Fault::Kind::kOutsideOwnMask;
  report::Finding finding = narrator.finding(outside ? "lane outside its own mask"
                                                     : "warp mask names lanes that never arrive");
  finding.locations = {narrator.at(
      fault.at, "wait",
      fmt::format("reached by {} with the mask {:#010x}", narrator.who(fault.at), fault.mask))};
  if (fault.other) {
    finding.locations.push_back(narrator.at(
        *fault.other, "wait", fmt::format("{} waits here instead", narrator.who(*fault.other))));
  }
  finding.notes.push_back(
      outside ? fmt::format("Lane {} is not in that mask.", fault.at.thread % isa::kWarpSize)
              : fmt::format("The lanes {:#010x} neither arrive nor exit.", fault.missing));
  finding.fix = advice(
      "name exactly the lanes that get here, for instance from __ballot_sync before the branch",
      finding.locations[0]);
  return finding;
}

report::Finding describe_trap(const Narrator& narrator, const Fault& fault) {
  const bool asserts = fault.kind == Fault::Kind::kAssertion;
  report::Finding finding =
      narrator.finding(asserts ? fmt::format("failed assertion `{}`", fault.text) : "trap");
  finding.locations = {narrator.at(
      fault.at, "trap", (asserts ? "failed in " : "reached by ") + narrator.who(fault.at))};
  finding.notes.emplace_back("The launch ends here and fails, and the rest of it is not checked.");
  const machine::Grid& grid = narrator.symptom().run->grid_of_block(fault.at.block);
  const bool lacks_workspace =
      !asserts && !narrator.opencl() && !grid.launch->cooperative &&
      std::ranges::count(grid.program->constants, isa::Constant::Kind::kEnvironment,
                         &isa::Constant::kind) != 0;
  finding.fix = advice(lacks_workspace
                           ? "launch a kernel that syncs its grid with cudaLaunchCooperativeKernel"
                       : asserts ? "find out why the condition is false"
                                 : "see what the condition before the trap has caught",
                       finding.locations[0]);
  return finding;
}

}  // namespace

report::Finding describe_fault(const Narrator& narrator, const Fault& fault,
                               const std::vector<Remedy>& remedies) {
  switch (fault.kind) {
    case Fault::Kind::kStackOverflow:
      return describe_overflow(narrator, fault);
    case Fault::Kind::kTrap:
    case Fault::Kind::kAssertion:
      return describe_trap(narrator, fault);
    case Fault::Kind::kMisalignedMatrix:
      return describe_misaligned_matrix(narrator, fault);
    case Fault::Kind::kBadCopy:
      return describe_bad_copy(narrator, fault);
    case Fault::Kind::kProductsDiffer:
      return describe_differing_products(narrator, fault);
    case Fault::Kind::kBadHandle:
      return describe_bad_handle(narrator, fault);
    case Fault::Kind::kOutsideImage:
      return describe_outside_image(narrator, fault);
    case Fault::Kind::kInvalidLaunch:
      return describe_invalid_launch(narrator, fault);
    case Fault::Kind::kMemberOverrun:
      return describe_member_overrun(narrator, fault);
    case Fault::Kind::kBadFree:
    case Fault::Kind::kBadCall:
      return describe_bad_call(narrator, fault);
    case Fault::Kind::kUndefinedRead:
    case Fault::Kind::kUndefinedShuffle:
    case Fault::Kind::kUndefinedResult:
      return describe_undefined(narrator, fault);
    case Fault::Kind::kOutsideOwnMask:
    case Fault::Kind::kLanesMissing:
      return describe_wrong_mask(narrator, fault);
    case Fault::Kind::kWarpSplit:
    case Fault::Kind::kBarriersDiffer:
    case Fault::Kind::kBarrierSkipped:
    case Fault::Kind::kArgumentsDiffer:
      return describe_divergence(narrator, fault, remedies);
    default:
      return describe_bad_address(narrator, fault);
  }
}

}  // namespace gridlock::wording
