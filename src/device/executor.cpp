#include "device/executor.h"

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "base/unsupported.h"
#include "device/transfers.h"
#include "report/report.h"
#include "wording/library_calls.h"

namespace gridlock::device {
namespace {

// What every command takes on the virtual clock, so that no interval is zero.
constexpr std::uint64_t kCommandNanoseconds = 1000;
// As CUDA's buffer does, output that piles up goes out before the host asks for it.
constexpr std::size_t kMostBufferedOutput = 1 << 20;
// And so does what earlier kernels printed, once a launch has done this much work.
constexpr std::uint64_t kWorkUntilFlush = 1 << 24;

void write_out(std::string& text, std::FILE* file) {
  if (text.empty()) return;
  std::fwrite(text.data(), 1, text.size(), file);
  text.clear();
}

}  // namespace

Executor::Executor(const run::Settings& settings, DeviceMemory& memory, WorkQueue& queue,
                   HostWatch& watch, report::Recorder& recorder)
    : memory_(memory),
      queue_(queue),
      watch_(watch),
      recorder_(recorder),
      runner_(memory.space(), settings),
      diagnoser_(
          runner_,
          [&recorder](const report::Finding& finding) { return recorder.candidates(finding); }),
      describer_(*settings.gpu),
      conflicts_(recorder),
      races_(memory.space(), conflicts_) {}

bool Executor::is_checked(Work& launch) {
  if (!launch.checked) {
    const machine::Launch& shape = launch.as<KernelLaunch>()->launch;
    launch.checked = recorder_.admit(shape.kernel->declaration->name, shape.grid, shape.block);
  }
  return *launch.checked;
}

// The process may be killed inside the launch, so what it has printed goes out now.
void Executor::mark_running(const machine::Launch& launch, const Location& place, bool is_long) {
  recorder_.running(launch.kernel->name, place);
  // The thread that holds the stream may be waiting for this very launch.
  if (ftrylockfile(stdout) != 0) return;
  if (is_long) write_out(output_, stdout);
  std::fflush(stdout);
  funlockfile(stdout);
}

void Executor::sight(const std::vector<diagnose::Defect>& defects) {
  std::vector<std::string> keys;
  for (const diagnose::Defect& defect : defects) {
    // The executor's own describer would remember these words as the final ones.
    const report::Finding finding =
        wording::DefectDescriber(*runner_.settings().gpu).describe(defect);
    const bool is_diagnosed = defect.diagnosis.status != diagnose::Diagnosis::Status::kPending;
    if (is_diagnosed && recorder_.stops_at(finding)) recorder_.finding(finding);
    recorder_.sight(keys.emplace_back(std::to_string(++sightings_)), finding);
  }
  settle_sightings();
  open_sightings_ = std::move(keys);
}

void Executor::settle_sightings() {
  for (const std::string& key : std::exchange(open_sightings_, {})) recorder_.settle(key);
}

bool Executor::needs_footprint(Work& work, const Options& options) const {
  if (!work.uses_memory()) return false;
  return !options.host_will_know || work.polls_host || queue_.has_unordered_work(work) ||
         queue_.is_overlapped(work) || watch_.needs_footprint(work) ||
         races_.concerns(OrderedWork(work));
}

// Gives the launches their footprints. `shapes` must outlast the defects.
CheckedRun Executor::execute(std::span<const Event> launches, const Options& options,
                             std::vector<machine::Launch>& shapes) {
  std::mutex reporting;
  run::Request request{
      .launches = {},
      .checked = false,
      .tentative = options.tentative,
      .wait_for_host = options.wait_for_host,
      .host_clock = &watch_.clock(),
      .progress = [this](std::uint64_t done, std::uint64_t all) { recorder_.progress(done, all); },
      .running =
          [&](const isa::Site& site, std::uint64_t work) {
            // Finding a line reads files, and one thread's place will do.
            if (const std::unique_lock lock(reporting, std::try_to_lock); lock)
              mark_running(shapes.front(), locate(site), work >= kWorkUntilFlush);
          }};
  for (const Event& work : launches) {
    if (const Event& before = work->overlapped;
        before && before->triggers_before_wait && before->overlapped_serial != 0) {
      work->overlapped_serial = before->overlapped_serial;
    }
    shapes.push_back(work->as<KernelLaunch>()->launch);
    shapes.back().launched_at = work->command.called_at;
    if (!is_checked(*work)) continue;
    request.checked = true;
    request.footprints = request.footprints || options.is_child ||
                         work->kernel()->program->uses_device_runtime ||
                         needs_footprint(*work, options);
  }
  request.launches = shapes;

  CheckedRun result;
  const memory::HostLine& launched_at = shapes.front().launched_at;
  const auto refuse = [&](const Unsupported& reason) {
    const bool has_line = !reason.location().file.empty() || !launched_at;
    recorder_.unsupported(reason.what(), has_line ? reason.location() : launched_at());
  };
  mark_running(shapes.front(), {}, false);
  try {
    result = run_checked(runner_, diagnoser_, request, [this](const auto& seen) { sight(seen); });
  } catch (const Unsupported& reason) {
    refuse(reason);
  } catch (const std::bad_alloc&) {
    refuse(Unsupported("the host ran out of memory while checking " + shapes.front().kernel->name));
  }
  run::Effects& effects = result.effects;
  recorder_.running("");
  if (effects.ending == Ending::kPostponed) {
    settle_sightings();  // it runs again
    return result;
  }
  for (const Event& work : launches) recorder_.finished(is_checked(*work));

  for (const diagnose::Defect& defect : result.defects) {
    const diagnose::Symptom& symptom = defect.symptom;
    if (effects.ending != Ending::kFinished && recorder_.leaves_out(symptom.key.kernel))
      recorder_.incomplete(wording::left_out_failure(symptom.key.kernel, effects.ending));
  }

  output_ += effects.output;
  error_output_ += effects.error_output;
  if (!result.defects.empty() || output_.size() > kMostBufferedOutput) flush_output();
  for (std::size_t i = 0; i < effects.footprints.size(); ++i) {
    launches[i]->footprint = std::move(effects.footprints[i]);
    launches[i]->triggers_before_wait = launches[i]->footprint.triggers_before_wait;
  }
  now_ += effects.nanoseconds;
  if (fault_ == Ending::kFinished) fault_ = effects.ending;
  return result;
}

void Executor::record_all(CheckedRun& result, std::span<const Event> launches,
                          std::span<const machine::Launch> shapes) {
  for (const diagnose::Defect& defect : result.defects) record(defect, launches, shapes);
  settle_sightings();
  for (auto& [defect, copy] : result.undefined_copies)
    watch_.undefined_results().add(std::move(copy), describer_.describe(defect));
}

bool Executor::run_launches(std::span<const Event> launches, const Options& options) {
  const std::uint64_t started = now_;
  std::vector<machine::Launch> shapes;
  CheckedRun result = execute(launches, options, shapes);
  const run::Effects& effects = result.effects;
  if (effects.ending == Ending::kPostponed) return false;

  // Findings wait for the streams' races, which may explain them, but not for other launches.
  const bool has_children = !effects.commands.empty();
  if (has_children) {
    record_all(result, launches, shapes);
    run_children(launches, effects.commands, options);
  }
  for (const Event& work : launches) watch_.check(*work);
  if (!effects.footprints.empty()) check_streams(launches);
  if (!has_children) record_all(result, launches, shapes);

  for (const Event& work : launches) {
    work->status.failed = (has_children ? fault_.load() : effects.ending) != Ending::kFinished;
    end(*work, started);
  }
  return true;
}

void Executor::run_children(std::span<const Event> launches, const ChildWork::Commands& commands,
                            const Options& options) {
  const auto run = [&](const Event& work) -> std::optional<ChildWork::Commands> {
    if (fault_ != Ending::kFinished) return std::nullopt;
    if (work->kernel() == nullptr) {
      bind_memory(*work, memory_.space(), false);
      // A kernel has freed it since the call.
      if (std::ranges::count(work->allocations, nullptr) == 0) now_ += run_transfer(*work);
      work->footprint = footprint_of_transfer(*work);
      return ChildWork::Commands{};
    }
    std::vector<machine::Launch> shapes;
    CheckedRun result =
        execute({&work, 1}, {.wait_for_host = options.wait_for_host, .is_child = true}, shapes);
    record_all(result, {&work, 1}, shapes);
    return std::move(result.effects.commands);
  };
  for (std::size_t i = 0; i < launches.size(); ++i) {
    ChildWork::Commands own;
    std::ranges::copy_if(commands, std::back_inserter(own),
                         [&](const machine::DeviceCommand& command) { return command.grid == i; });
    try {
      ChildWork(*launches[i], conflicts_, run).run_all(own);
    } catch (const Unsupported& reason) {
      recorder_.unsupported(reason.what(), reason.location());
    }
  }
}

void Executor::check_streams(std::span<const Event> group) {
  std::vector<std::shared_ptr<check::OrderedOperation>> operations;
  operations.reserve(group.size());
  for (const Event& work : group) operations.push_back(std::make_shared<OrderedWork>(work));
  races_.check(operations);
  for (std::size_t i = 0; i < group.size(); ++i) {
    group[i]->heard.join(races_.heard_by(*operations[i]));
    watch_.note_listener(group[i]);
  }
}

// `shapes` are the launches as they ran, beside `launches`.
void Executor::record(const diagnose::Defect& defect, std::span<const Event> launches,
                      std::span<const machine::Launch> shapes) {
  const diagnose::Symptom& symptom = defect.symptom;
  const auto work_at = [&](const machine::Place& place) -> const Work& {
    return *launches[symptom.run->grid_of_block(place.block).launch - shapes.data()];
  };
  if (defect.lacks_stream_order()) {
    const check::Race& race = symptom.races[0];
    const auto access = [&](const machine::Place& place, bool wrote) {
      return check::access_by(operation_of(work_at(place)), locate(symptom.site(place)), wrote);
    };
    conflicts_.report({access(race.first, race.first_wrote), access(race.second, race.second_wrote),
                       race.subject});
  } else if (symptom.fault && symptom.key.kind == report::Kind::kUninitializedRead) {
    record_uninitialized_read(work_at(symptom.fault->at), symptom.fault->subject,
                              describer_.describe(defect));
  } else {
    recorder_.finding(describer_.describe(defect));
  }
}

// It is withdrawn if racing work turns out to write the bytes.
void Executor::record_uninitialized_read(const Work& reader, const machine::Subject& bytes,
                                         const report::Finding& finding) {
  const std::string key = identity(finding);
  const auto is_settled = std::make_shared<bool>(false);
  races_.defer_uninitialized_read(reader.serial, bytes,
                                  [this, finding, key, is_settled](bool stands) {
                                    if (stands) recorder_.finding(finding);
                                    recorder_.settle(key);
                                    *is_settled = true;
                                  });
  if (!*is_settled) recorder_.sight(key, finding);
}

void Executor::run_other(const Event& work, const Options& options) {
  const std::uint64_t started = now_;
  const std::optional<UndefinedInput> input = undefined_input(*work);
  if (work->as<Free>() == nullptr) {
    for (const report::Finding& finding : watch_.undefined_results().read_by(*work))
      recorder_.finding(finding);
    now_ += run_transfer(*work);
  } else if (memory::Allocation* const freed = work->allocations[0]; freed && !freed->freed) {
    watch_.on_freed(*freed);
    memory_.release(*freed);
  }
  if (needs_footprint(*work, options)) {
    work->footprint = footprint_of_transfer(*work);
    watch_.check(*work);
    check_streams({&work, 1});
  }
  if (input) {
    const Command& command = work->command;
    record_uninitialized_read(
        *work, input->bytes,
        wording::undefined_input(command.call, command.called_at(), input->name, input->bytes));
  }
  const auto* const routine = work->as<Routine>();
  if (routine != nullptr && std::ranges::any_of(routine->operands, &Routine::Operand::writes))
    recorder_.finished_library_operation();
  end(*work, started);
}

bool Executor::is_doomed(const Work& work) const {
  if (work.as<HostFunction>() != nullptr || work.as<Free>() != nullptr) return false;
  return work.status.failed || (fault_ != Ending::kFinished && work.uses_memory()) ||
         std::any_of(work.prerequisites.begin(), work.prerequisites.end(),
                     [](const Event& event) { return event->status.failed; });
}

void Executor::drop(Work& work) {
  work.status.failed = true;
  end(work, now_);
}

void Executor::end(Work& work, std::uint64_t started) {
  now_ += kCommandNanoseconds;
  work.status.started = started;
  work.status.ended = now_;
  work.prerequisites = {};
  work.staged = {};
  queue_.mark_ended(work);
  watch_.on_ended(work);
  const auto* const function = work.as<HostFunction>();
  if (function != nullptr && function->effects.may_signal) queue_.learn(work.clock);
  if (work.housekeeping || work.ends_with_call) {
    Clock itself;
    itself.raise(work.stream, work.serial);
    queue_.learn(itself);
  }
}

void Executor::prune() {
  races_.prune(queue_.pending().empty() ? queue_.next_serial() : queue_.pending().front()->serial);
}

void Executor::flush_output() {
  write_out(output_, stdout);
  write_out(error_output_, stderr);
}

}  // namespace gridlock::device
