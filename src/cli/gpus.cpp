#include "cli/gpus.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "machine/gpu.h"
#include "report/formats/text.h"

namespace gridlock::cli {
namespace {

using machine::Gpu;
using report::Cause;
using report::GpuRun;
using Trait = std::function<bool(const GpuRun&)>;

const Gpu& gpu_of(const GpuRun& run) { return *machine::find_gpu(run.gpu); }

std::string names_of(const std::vector<GpuRun>& runs, const Trait& has) {
  std::vector<std::string> names;
  for (const GpuRun& run : runs) {
    if (has(run)) names.push_back(run.gpu);
  }
  return report::listed(names);
}

// Whether a run has such a finding with the usual timing.
Trait usually(const report::Report& report, const std::function<bool(const report::Finding&)>& is) {
  return [&report, is](const GpuRun& run) {
    return std::ranges::any_of(run.findings, [&](size_t index) {
      return is(report.findings[index]) && std::ranges::count(run.unlucky, index) == 0;
    });
  };
}

Trait has_cause(const report::Report& report, Cause cause) {
  return usually(report, [=](const report::Finding& finding) { return finding.cause == cause; });
}

bool behave_alike(const report::Report& report, const Trait& among) {
  const Trait hangs =
      usually(report, [](const auto& finding) { return finding.kind == report::Kind::kHang; });
  const auto first = std::ranges::find_if(report.gpus, among);
  return std::ranges::all_of(report.gpus, [&](const GpuRun& run) {
    return !among(run) || (hangs(run) == hangs(*first) && run.exit_code == first->exit_code &&
                           run.output == first->output);
  });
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

// Runs that a trait has hurt are set aside, until the rest behave alike.
std::string explain_difference(const report::Report& report) {
  const std::vector<GpuRun>& runs = report.gpus;
  if (behave_alike(report, [](const GpuRun&) { return true; })) {
    return report.findings.empty()
               ? "The program behaves the same on all of them."
               : "With this timing the program behaves the same on all of them. Its faults are "
                 "real all the same: another input, compiler or load on the GPU can show them.";
  }
  const Trait lockstep = [](const GpuRun& run) { return gpu_of(run).lockstep; };
  const Trait is_deadlocked = has_cause(report, Cause::kBarrierDeadlock);
  const std::pair<Trait, std::string_view> traits[] = {
      {has_cause(report, Cause::kNotResident),
       "Residency makes the difference: {} cannot hold at once all the blocks that wait for each "
       "other."},
      {[&](const GpuRun& run) {
         return gpu_of(run).barrier_awaits_exited_warps && is_deadlocked(run);
       },
       "Exited warps make the difference: on {} a barrier still waits for them, and on the others "
       "it does not."},
      {has_cause(report, Cause::kLockstepSpin),
       "Lockstep makes the difference: on {} the lanes of a warp run one branch at a time, so "
       "those that spin hold up the rest."},
      {[](const GpuRun& run) { return run.has_stale_read; },
       "A cached load makes the difference: on {} a plain load read a stale line of the L1 cache; "
       "the others read from L2."}};
  std::string text;
  Trait is_left = [](const GpuRun&) { return true; };
  for (const auto& [has, sentence] : traits) {
    const Trait is_hurt = [is_left, has = has](const GpuRun& run) {
      return is_left(run) && has(run);
    };
    if (std::ranges::none_of(runs, is_hurt) || std::ranges::all_of(runs, is_hurt)) continue;
    text +=
        (text.empty() ? "" : " ") + fmt::format(fmt::runtime(sentence), names_of(runs, is_hurt));
    is_left = [is_left, is_hurt](const GpuRun& run) { return is_left(run) && !is_hurt(run); };
    if (behave_alike(report, is_left)) return text;
  }
  if (!text.empty()) return text + " The rest differ by the order in which their threads ran.";
  if (behave_alike(report, lockstep) && behave_alike(report, std::not_fn(lockstep))) {
    return fmt::format(
        "Lockstep makes the difference: on {} the lanes of a warp run one branch at a time; on {} "
        "they move independently.",
        names_of(runs, lockstep), names_of(runs, std::not_fn(lockstep)));
  }
  return "No one trait makes the difference: the result depends on the order in which threads "
         "run, or the program prints something of its own that varies, such as a time.";
}

}  // namespace gridlock::cli
