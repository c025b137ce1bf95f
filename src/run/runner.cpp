#include "run/runner.h"

#include <algorithm>
#include <map>
#include <optional>

#include "check/streams/footprint_recorder.h"
#include "run/idle_read_search.h"
#include "run/workers.h"

namespace gridlock::run {
namespace {

constexpr u64 kWorkspaceBytes = 64;
// In work, for each kernel: a few hundredths of a second.
constexpr u64 kExploringBudget = 1 << 20;

// Puts OpenCL's restrictions on the buffers for as long as the launches run.
class Restrictions {
 public:
  Restrictions(const memory::AddressSpace& memory, const Request& request) {
    for (const machine::Launch& launch : request.launches) {
      for (const machine::Launch::BufferArgument& argument : launch.buffer_arguments) {
        memory::Allocation* const allocation = memory.find(argument.address);
        if (allocation == nullptr) continue;
        allocation->restriction = argument.restriction;
        restricted_.push_back(allocation);
      }
    }
  }
  Restrictions(const Restrictions&) = delete;
  ~Restrictions() {
    for (memory::Allocation* const allocation : restricted_) allocation->restriction = {};
  }

 private:
  std::vector<memory::Allocation*> restricted_;
};

// What earlier launches of a kernel showed, so that later ones skip an attempt that would fail.
// What can change a result, the first and the budget, does not depend on the number of threads.
struct KernelProfile {
  bool needs_other_blocks = false;
  bool awaits_reductions = false;
  bool needs_interleaving = false;
  bool blocks_share_bytes = false;  // and yet don't race, as when they store one value
  bool had_findings = false;        // in its latest launch
  bool waits_for_host = false;
  u64 exploring_left = kExploringBudget;
  Speculation::History wrong_guesses{};
  IdleReadSearch::Loads harmful_loads{};
  std::weak_ptr<const isa::Program> program{};
};

}  // namespace

struct Runner::State {
  State(memory::AddressSpace& all_memory, const Settings& given)
      : memory(all_memory), settings(given), heap(all_memory) {}

  memory::Allocation& new_workspace(u64 bytes, const char* name);
  void clear_workspaces();
  std::shared_ptr<const machine::Run> prepare(const isa::Amendments& amendments);
  Trial run_once(const Plan& plan, const std::shared_ptr<const machine::Run>& run);
  bool can_replay() const { return !host_has_run || !undo.holds_host_memory(); }
  void roll_back();
  void end();

  memory::AddressSpace& memory;
  Settings settings;
  memory::UndoLog undo;
  memory::Heap heap;
  Speculation speculation;
  Workers workers;
  std::map<const isa::Program*, KernelProfile> profiles;
  std::vector<memory::Allocation*> workspaces;  // of cooperative launches
  memory::Allocation* queue_workspace = nullptr;
  u64 now = 0;

  // From begin() on.
  const Request* request = nullptr;
  Lookout lookout;
  std::optional<Restrictions> restrictions;
  std::shared_ptr<const machine::Run> prepared;
  isa::Amendments prepared_with;
  IdleReadSearch idle_reads;
  u64 waived_arrays = 0;
  // The work of the longest first pass that was stopped. Replays check beyond it.
  u64 stopped_at = 0;
  KernelProfile profile_of_several;
  KernelProfile* profile = nullptr;
  bool host_has_run = false;  // while a kernel waited for it
};

memory::Allocation& Runner::State::new_workspace(u64 bytes, const char* name) {
  memory::Allocation& workspace = memory.allocate(bytes, memory::Allocation::Kind::kVariable);
  workspace.name = name;
  workspace.peers = ~0U;
  return workspace;
}

void Runner::State::clear_workspaces() {
  for (std::size_t i = 0; i < request->launches.size(); ++i) {
    if (queue_workspace == nullptr && request->launches[i].kernel->program->uses_device_runtime) {
      queue_workspace =
          &new_workspace(machine::DeviceQueue::kWorkspaceBytes, "the arguments of a launch");
    }
    if (!request->launches[i].cooperative) continue;
    if (workspaces.size() <= i) workspaces.resize(i + 1);
    memory::Allocation*& workspace = workspaces[i];
    if (workspace == nullptr) {
      workspace = &new_workspace(kWorkspaceBytes, "the grid's barrier");
      workspace->defined.define(0, kWorkspaceBytes);
      workspace->defined.settle();
    }
    std::memset(workspace->data, 0, kWorkspaceBytes);
  }
}

std::shared_ptr<const machine::Run> Runner::State::prepare(const isa::Amendments& amendments) {
  // An experiment tries one change on several seeds in a row.
  if (prepared != nullptr && amendments == prepared_with) return prepared;
  auto run = std::make_shared<machine::Run>();
  isa::Amendments applied = amendments;
  applied.scope_of_all = scope_of_all(request->launches);
  for (std::size_t i = 0; i < request->launches.size(); ++i) {
    const machine::Launch& launch = request->launches[i];
    run->add({launch, amendments.none() ? launch.kernel->program : compile(*launch.kernel, applied),
              *settings.gpu, launch.cooperative ? workspaces[i]->address : 0});
  }
  prepared_with = amendments;
  return prepared = run;
}

Trial Runner::State::run_once(const Plan& plan, const std::shared_ptr<const machine::Run>& run) {
  machine::RunContext context{*run, *settings.gpu, plan.schedule, memory, undo, heap, now};
  context.checked = request->checked;
  // The clocks of a footprint are one thread's.
  const bool needs_one_thread =
      plan.schedule.rounds && request->footprints && check::FootprintRecorder::keeps_clocks(*run);
  context.workers = needs_one_thread ? 1 : std::min(plan.threads, run->blocks());
  context.queue_workspace = queue_workspace;
  context.idle_turns = plan.idle_turns;
  if (!plan.may_stand || !host_has_run) context.work_limit = plan.work_limit;
  // The host may see what a kernel has written from the moment that the kernel waits for it. No
  // guess may be open then, so the first such wait starts the launch again, with none.
  const bool guesses = plan.shortcuts && !(plan.may_stand && profile->waits_for_host);
  bool waited_with_guesses = false;
  if (plan.may_stand) context.progress = request->progress;
  if (plan.may_stand && request->wait_for_host) {
    context.wait_for_host = [&] {
      if (guesses && request->checked) {
        context.cancelled = waited_with_guesses = profile->waits_for_host = true;
        return true;
      }
      const bool looks_again = request->wait_for_host();
      host_has_run |= looks_again;
      if (looks_again) context.work_limit = machine::kNoWorkLimit;  // it may have to stand
      return looks_again;
    };
  }
  speculation.begin_attempt(guesses, !plan.amendments.none());
  const Workers::Job job{.run = run,
                         .plan = plan,
                         .request = *request,
                         .lookout = plan.may_stand && lookout ? &lookout : nullptr,
                         .speculation = speculation,
                         .idle_reads = idle_reads.found(),
                         .waived_arrays = waived_arrays,
                         .waived_from = plan.may_stand ? 0 : 4 * stopped_at};
  Trial trial = workers.run(context, job);
  if (waited_with_guesses) trial.outcome.interruption = machine::Interruption::kMispredicted;
  return trial;
}

void Runner::State::roll_back() {
  undo.undo();
  heap.undo();
}

void Runner::State::end() {
  workers.release_memory();
  undo.commit();
  heap.commit();
  restrictions.reset();
}

Runner::Runner(memory::AddressSpace& memory, const Settings& settings)
    : state_(std::make_unique<State>(memory, settings)) {}

Runner::~Runner() = default;

const Settings& Runner::settings() const { return state_->settings; }

void Runner::set_heap_limit(u64 bytes) { state_->heap.set_limit(bytes); }

void Runner::begin(const Request& request, Lookout lookout) {
  State& state = *state_;
  state.request = &request;
  state.lookout = std::move(lookout);
  state.restrictions.emplace(state.memory, request);
  state.host_has_run = false;
  state.prepared = nullptr;
  state.waived_arrays = state.stopped_at = 0;
  state.idle_reads = {};
  if (request.launches.size() == 1) {
    const auto& program = request.launches[0].kernel->program;
    state.profile = &state.profiles[program.get()];
    if (state.profile->program.expired()) *state.profile = {.program = program};
  } else {
    state.profile = &(state.profile_of_several = {.needs_other_blocks = true});
  }
  state.clear_workspaces();
  state.speculation.begin_launch(state.memory, request.launches, state.profile->wrong_guesses);
}

bool Runner::can_replay() const { return state_->can_replay(); }

bool Runner::host_has_run() const { return state_->host_has_run; }

bool Runner::uses_racing_reads(const Trial& trial) {
  return IdleReadSearch::are_all_used(trial, [this](const Plan& plan) { return attempt(plan); });
}

void Runner::waive(u64 arrays) {
  state_->waived_arrays |= arrays;
  state_->profile->had_findings = false;
}

bool Runner::afford_exploring(u64 work) {
  u64& left = state_->profile->exploring_left;
  if (work > left) return false;
  left -= work;
  return true;
}

Trial Runner::attempt(const Plan& plan) {
  if (!can_replay()) return {Trial::Status::kIrrevocable};
  const std::shared_ptr<const machine::Run> run = state_->prepare(plan.amendments);
  Trial trial;
  do {
    state_->roll_back();
    trial = state_->run_once(plan, run);
  } while (trial.outcome.interruption == machine::Interruption::kMispredicted);
  trial.run = run;
  trial.schedule = plan.schedule;
  if (!plan.schedule.is_interleaved()) {
    std::ranges::stable_sort(trial.outcome.output, {}, [](const auto& line) { return line.first; });
  }
  return trial;
}

Trial Runner::attempt(Strategy strategy, u64 seed, u64 work_limit) {
  Plan plan = plan_for(strategy, seed, *state_->request, state_->settings);
  plan.work_limit = work_limit;
  return attempt(plan);
}

Trial Runner::first_pass(u64 seed, u64 work_limit) {
  State& state = *state_;
  state.idle_reads = {};  // what a thread uses may depend on the schedule
  const auto replay = [this](const Plan& plan) { return attempt(plan); };
  for (;;) {
    Trial trial = quickest_attempt(seed, work_limit);
    if (!trial.completed()) state.stopped_at = std::max(state.stopped_at, trial.outcome.work);
    if (state.host_has_run ||
        !state.idle_reads.examine(trial, state.profile->harmful_loads, replay))
      return trial;
  }
}

Trial Runner::attempt_apart(Strategy strategy, u64 seed, u64 work_limit) {
  KernelProfile& profile = *state_->profile;
  Plan plan = plan_for(strategy, seed, *state_->request, state_->settings);
  plan.schedule.awaits_reductions = profile.awaits_reductions;
  bool needed_one_thread = false;
  // Each thread counts its own work, so a limit would depend on their number.
  if (plan.threads > 1 && work_limit == machine::kNoWorkLimit && !profile.blocks_share_bytes &&
      !profile.had_findings) {
    Trial trial = attempt(plan);
    needed_one_thread = trial.status == Trial::Status::kNeedsOneThread;
    if (!needed_one_thread && (trial.counts() || plan.schedule.rounds)) return trial;
  }
  plan.threads = 1;
  plan.work_limit = work_limit;
  Trial trial = attempt(plan);
  if (!trial.counts()) return trial;
  profile.had_findings = !trial.clean();
  profile.blocks_share_bytes |= needed_one_thread && trial.clean();
  return trial;
}

Trial Runner::quickest_attempt(u64 seed, u64 work_limit) {
  KernelProfile& profile = *state_->profile;
  if (!profile.needs_other_blocks) {
    if (Trial trial = attempt_apart(Strategy::kParallel, seed, work_limit); trial.counts())
      return trial;
    profile.needs_other_blocks = true;
    profile.had_findings = profile.blocks_share_bytes = false;
  }
  while (!profile.needs_interleaving && suits_rounds(*state_->request, seed)) {
    Trial trial = attempt_apart(Strategy::kRounds, seed, work_limit);
    if (trial.counts()) return trial;
    const bool may_help = trial.outcome.interruption == machine::Interruption::kNeedsReductions;
    (may_help ? profile.awaits_reductions : profile.needs_interleaving) = true;
  }
  return attempt(Strategy::kInterleaved, seed, work_limit);
}

Effects Runner::commit(const Trial& last) {
  constexpr u64 kLaunchNanoseconds = 4000, kTurnNanoseconds = 100;
  State& state = *state_;
  Effects effects{.ending = last.outcome.ending, .error_output = last.outcome.error_output};
  for (const auto& [block, text] : last.outcome.output) effects.output += text;
  effects.nanoseconds =
      kLaunchNanoseconds + last.outcome.turns * kTurnNanoseconds / state.settings.gpu->sms;
  if (state.request->footprints) effects.footprints = state.workers.footprints(*last.run);
  for (memory::Footprint& footprint : effects.footprints) {
    std::erase_if(footprint, [&](const memory::Touch& touch) {
      return touch.ranges.empty() || touch.allocation == state.queue_workspace;
    });
  }
  if (effects.ending == machine::Ending::kFinished)
    effects.commands = last.outcome.device_queue.commands;
  state.now += effects.nanoseconds + last.outcome.turns * machine::kNanosecondsPerTurn;
  state.end();
  return effects;
}

void Runner::abandon() {
  state_->roll_back();
  state_->end();
}

}  // namespace gridlock::run
