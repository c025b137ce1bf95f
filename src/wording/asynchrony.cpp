#include "wording/asynchrony.h"

#include <fmt/core.h>

namespace gridlock::wording {
namespace {

using check::Race;
using isa::Async;
using isa::Proxy;
using machine::CopyDefect;

AsyncGap gap_in_registers(const Race& race) {
  if (race.kind == Race::Kind::kNoProductFence) {
    return {
        "A wgmma sees earlier writes to its registers only after a wgmma.fence. The first one "
        "of a warp needs that fence too.",
        "put wgmma.fence before the wgmma"};
  }
  return {"A wgmma owns its accumulators and the registers of A until it is waited for.",
          "put wgmma.wait_group before the use of the register"};
}

AsyncGap gap_in_proxies(const isa::Site& later) {
  if (later.proxy == Proxy::kTensorMap) {
    return {
        "A copy sees a kernel's changes to a tensor map only after a release and then an "
        "acquire of fence.proxy.tensormap.",
        "release the map after changing it, and acquire it before the copy"};
  }
  return {later.async == Async::kProduct
              ? "A wgmma follows plain writes only if a proxy fence lies between them: in the "
                "writer before the threads meet, or in the issuer afterwards."
              : "A bulk copy follows plain writes only if a proxy fence lies between them: in the "
                "writer before the threads meet, or in the issuer afterwards.",
          "put fence.proxy.async after the write"};
}

AsyncGap gap_in_waits(const isa::Site& pending) {
  if (pending.proxy == Proxy::kTensorMap) {
    return {"A copy reads its tensor map at any time until it ends, and it was not waited for.",
            "wait for the copy before changing its map, or give each copy a map of its own"};
  }
  switch (pending.async) {
    case Async::kProduct:
      return {"The wgmma had been issued, but not waited for: it may still be reading.",
              "put wgmma.wait_group before the buffer is handed back"};
    case Async::kBulkGroup:
      return {
          "The copy may still be writing. Only cp.async.bulk.wait_group without .read waits "
          "for that.",
          "wait for the copy before touching its memory"};
    case Async::kBarrier:
      return {
          "The copy had been issued, but nothing shows the thread that its mbarrier's phase has "
          "ended: it may still be in flight.",
          "wait on the copy's mbarrier, for the right phase, before touching its memory"};
    default:
      return {"The copy had been issued, but not waited for: it may still be in flight.",
              "wait for the copy before touching its memory"};
  }
}

// A note, and its fix.
std::pair<std::string, const char*> why_bad(CopyDefect defect, s64 value, u32 multiple) {
  const auto misaligned = [&](std::string_view what) {
    return fmt::format("{} lies {} bytes past a multiple of {}, and must lie at one.", what, value,
                       multiple);
  };
  switch (defect) {
    case CopyDefect::kSize:
      return {fmt::format("Its size is {} bytes, and must be a multiple of {}.", value, multiple),
              "round the size up, or copy the rest with plain loads and stores"};
    case CopyDefect::kSharedAddress:
      return {misaligned("Its shared memory"), "align the array, and each tile in it"};
    case CopyDefect::kGlobalAddress:
      return {misaligned("Its global memory"), "start the copy at an aligned address"};
    case CopyDefect::kMapAddress:
      return {misaligned("Its tensor map"), "keep the map in an aligned CUtensorMap"};
    case CopyDefect::kFirstCoordinate:
      return {
          fmt::format("Its first coordinate is {}, and must be a multiple of {}, which makes 16 "
                      "bytes.",
                      value, multiple),
          "start the box at an aligned element"};
    case CopyDefect::kNegativeCoordinate:
      return {
          fmt::format("It has the coordinate {}. Only a load may start before its tensor.", value),
          "start the box inside the tensor"};
    case CopyDefect::kOutsideCorners:
      return {fmt::format("Its coordinate {} lies outside the corners of its tensor map.", value),
              "start at a pixel between the corners"};
    case CopyDefect::kMapSpace:
      return {"Its tensor map is in local or shared memory, where no copy can read it.",
              "pass the map as a const __grid_constant__ parameter, or in global memory"};
    case CopyDefect::kMapRank:
      return {fmt::format("Its tensor map has {} dimensions, and the instruction another number.",
                          value),
              "use the instruction for the map's dimensions"};
    case CopyDefect::kMapMode:
      return {"Of the instruction and its tensor map, one is for im2col and the other for tiles.",
              "use the instruction for the map's mode"};
    case CopyDefect::kMapType:
      return {"This reduction does not exist for the elements of its tensor map.",
              "use another type, or another operation"};
    case CopyDefect::kMulticastMask:
      return {fmt::format("Its mask is {:#x}, and names a block that the cluster does not have.",
                          value),
              "launch a larger cluster, or correct the mask"};
    case CopyDefect::kMapFields:
      break;
  }
  return {"Its tensor map holds no valid description of a tensor.",
          "check the result of the call that encodes the map, and each field that is replaced"};
}

}  // namespace

AsyncGap describe_async_gap(const Symptom& race) {
  const Race& first = race.races[0];
  if (first.subject.kind == machine::Subject::Kind::kRegister) return gap_in_registers(first);
  for (const Race& one : race.races) {
    if (one.kind == Race::Kind::kNoProxyFence) return gap_in_proxies(race.site(one.second));
  }
  for (const Race& one : race.races) {
    if (race.site(one.first).async != Async::kNone) return gap_in_waits(race.site(one.first));
  }
  if (race.site(first.second).kind == isa::Site::Kind::kLoad) {
    return {"Nothing makes the asynchronous read wait for the write.",
            "have the threads meet, after a proxy fence, before the read is issued"};
  }
  return {
      "Nothing orders the copy and the other access, so the copy may land too early or too late.",
      "wait for the copy before using the buffer, and hand it back only after its last use"};
}

report::Finding describe_bad_copy(const Narrator& narrator, const machine::Fault& fault) {
  const machine::Subject& subject = fault.subject;
  auto [note, fix] = why_bad(static_cast<CopyDefect>(subject.array), subject.offset, subject.size);
  report::Finding finding =
      narrator.finding(subject.size != 0 ? "misaligned bulk copy" : "invalid bulk copy");
  finding.locations = {narrator.at(fault.at, "use", "issued by " + narrator.who(fault.at))};
  finding.notes.push_back(std::move(note));
  finding.fix = advice(fix, finding.locations[0]);
  return finding;
}

report::Finding describe_differing_products(const Narrator& narrator, const machine::Fault& fault) {
  const machine::Place other = fault.other.value();
  report::Finding finding = narrator.finding("warpgroup split over a wgmma");
  finding.locations = {
      narrator.at(fault.at, "barrier", "reached by " + narrator.who(fault.at)),
      narrator.at(other, "barrier",
                  narrator.who(other) + " has another wgmma, or other descriptors")};
  finding.notes.emplace_back(
      "All four warps must run the same wgmma with the same descriptors. Each finds its own rows "
      "of "
      "A from there.");
  finding.fix = advice("compute the descriptors from the warpgroup's index, and not the warp's",
                       finding.locations[0]);
  return finding;
}

}  // namespace gridlock::wording
