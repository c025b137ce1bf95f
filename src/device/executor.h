// Runs work that is ready, and passes what it did to the checks. It doesn't choose what runs.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "check/streams/stream_races.h"
#include "device/checked_run.h"
#include "device/child_work.h"
#include "device/device_memory.h"
#include "device/findings.h"
#include "device/host_watch.h"
#include "device/undefined_results.h"
#include "device/work_queue.h"
#include "report/records.h"
#include "wording/defects.h"

namespace gridlock::device {

class Executor {
 public:
  struct Options {
    bool host_will_know = false;  // no work submitted later can be unordered with this
    bool tentative = false;
    std::function<bool()> wait_for_host{};
    bool is_child = false;  // a kernel launched it
  };

  Executor(const run::Settings& settings, DeviceMemory& memory, WorkQueue& queue, HostWatch& watch,
           report::Recorder& recorder);

  // Runs launches side by side. False if they were postponed.
  bool run_launches(std::span<const Event> launches, const Options& options);
  // For all but launches. A host function must have been called already.
  void run_other(const Event& work, const Options& options);
  // Whether the work must fail unrun.
  bool is_doomed(const Work& work) const;
  void drop(Work& work);

  // Lets go of what the host's waits have made needless.
  void prune();
  // Writes what kernels have printed.
  void flush_output();
  void flush_findings() { races_.flush(); }

  run::Runner& runner() { return runner_; }
  std::uint64_t now() const { return now_; }
  Ending fault() const { return fault_; }
  void clear_fault() { fault_ = Ending::kFinished; }

 private:
  // Whether --kernel and --repeats leave the launch to be checked.
  bool is_checked(Work& launch);
  void mark_running(const machine::Launch& launch, const Location& place, bool is_long);
  void sight(const std::vector<diagnose::Defect>& defects);
  void settle_sightings();
  bool needs_footprint(Work& work, const Options& options) const;
  void record_uninitialized_read(const Work& reader, const machine::Subject& bytes,
                                 const report::Finding& finding);
  CheckedRun execute(std::span<const Event> launches, const Options& options,
                     std::vector<machine::Launch>& shapes);
  void run_children(std::span<const Event> launches, const ChildWork::Commands& commands,
                    const Options& options);
  void record_all(CheckedRun& result, std::span<const Event> launches,
                  std::span<const machine::Launch> shapes);
  void check_streams(std::span<const Event> group);
  void record(const diagnose::Defect& defect, std::span<const Event> launches,
              std::span<const machine::Launch> shapes);
  void end(Work& work, std::uint64_t started);

  DeviceMemory& memory_;
  WorkQueue& queue_;
  HostWatch& watch_;
  report::Recorder& recorder_;
  run::Runner runner_;
  diagnose::Diagnoser diagnoser_;
  wording::DefectDescriber describer_;
  ConflictRecorder conflicts_;
  check::StreamRaces races_;
  std::vector<std::string> open_sightings_;  // the keys of the running launch's
  std::uint64_t sightings_ = 0;
  std::string output_;
  std::string error_output_;
  std::uint64_t now_ = 0;
  std::atomic<Ending> fault_ = Ending::kFinished;
};

}  // namespace gridlock::device
