#include "cli/gpus.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "machine/gpu.h"

namespace gridlock::cli {
namespace {

using machine::Gpu;
using report::Cause;
using report::GpuRun;
using Trait = std::function<bool(const GpuRun&)>;

const Gpu& gpu_of(const GpuRun& run) { return *machine::find_gpu(run.gpu); }

// "tesla, fermi and kepler"
std::string names_of(const std::vector<GpuRun>& runs, const Trait& has) {
  std::string names;
  auto left = std::ranges::count_if(runs, has);
  for (const GpuRun& run : runs) {
    if (!has(run)) continue;
    --left;
    names += run.gpu + (left > 1 ? ", " : left == 1 ? " and " : "");
  }
  return names;
}

bool behave_alike(const std::vector<GpuRun>& runs, const Trait& among) {
  const auto first = std::ranges::find_if(runs, among);
  return std::ranges::all_of(runs, [&](const GpuRun& run) {
    return !among(run) || (run.findings == first->findings && run.exit_code == first->exit_code &&
                           run.output == first->output);
  });
}

Trait has_cause(const report::Report& report, Cause cause) {
  return [&report, cause](const GpuRun& run) {
    return std::ranges::any_of(run.findings,
                               [&](size_t index) { return report.findings[index].cause == cause; });
  };
}

}  // namespace

std::string gpu_list() {
  constexpr std::string_view kRow = "{:<8} {:>4} {:>11} {:>10}  {:<15} {:<12} {}\n";
  std::string text =
      fmt::format(kRow, "GPU", "SMs", "Threads/SM", "Blocks/SM", "L1 for loads", "Warps", "Notes");
  for (const Gpu& gpu : machine::kGpus) {
    const char* notes = gpu.name == machine::kDefaultGpu  ? "the default"
                        : gpu.barrier_awaits_exited_warps ? "a barrier waits for exited warps"
                                                          : "-";
    text += fmt::format(
        kRow, gpu.name, gpu.sms, gpu.threads_per_sm, gpu.blocks_per_sm,
        gpu.l1_fill_bytes == 0 ? "none" : fmt::format("{}-byte fills", gpu.l1_fill_bytes),
        gpu.lockstep ? "lockstep" : "independent", notes);
  }
  return text;
}

// A trait explains the runs if those without it all behave alike.
std::string explain_difference(const report::Report& report) {
  const std::vector<GpuRun>& runs = report.gpus;
  if (behave_alike(runs, [](const GpuRun&) { return true; })) {
    return "The program behaves the same on all of them.";
  }
  const auto explains = [&](const Trait& has) { return behave_alike(runs, std::not_fn(has)); };
  const auto some = [&](const Trait& has) { return std::ranges::any_of(runs, has); };
  const Trait too_small = has_cause(report, Cause::kNotResident);
  const Trait awaits = [](const GpuRun& run) { return gpu_of(run).barrier_awaits_exited_warps; };
  const Trait caches = [](const GpuRun& run) { return gpu_of(run).l1_fill_bytes != 0; };
  const Trait lockstep = [](const GpuRun& run) { return gpu_of(run).lockstep; };
  const bool has_stale_reads = some(has_cause(report, Cause::kMissingAcquire)) ||
                               some(has_cause(report, Cause::kMissingFences)) ||
                               some(has_cause(report, Cause::kNarrowScope)) ||
                               some(has_cause(report, Cause::kReadOnlyLoad)) ||
                               some(has_cause(report, Cause::kNoSync));
  const bool warps_matter = some(has_cause(report, Cause::kLockstepSpin)) ||
                            some(has_cause(report, Cause::kMissingWarpSync));

  if (some(too_small) && !std::ranges::all_of(runs, too_small)) {
    return fmt::format(
        "Residency makes the difference: {} cannot hold at once all the blocks that wait for each "
        "other.",
        names_of(runs, too_small));
  }
  if (explains(awaits) && !has_stale_reads) {
    return fmt::format(
        "Exited warps make the difference: on {} a barrier still waits for them, and on the others "
        "it does not.",
        names_of(runs, awaits));
  }
  if (explains(caches) && has_stale_reads && !warps_matter) {
    return fmt::format(
        "A cached load makes the difference: {} keep plain loads in an L1 cache, where a line can "
        "go stale; the others read from L2.",
        names_of(runs, caches));
  }
  if (warps_matter || (explains(lockstep) && explains(std::not_fn(lockstep)))) {
    return fmt::format(
        "Lockstep makes the difference: on {} the lanes of a warp run one branch at a time; on {} "
        "they move independently.",
        names_of(runs, lockstep), names_of(runs, std::not_fn(lockstep)));
  }
  return "No one trait makes the difference: the result depends on the order in which threads "
         "run, or the program prints something of its own that varies, such as a time.";
}

}  // namespace gridlock::cli
