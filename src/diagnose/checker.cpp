#include "diagnose/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "diagnose/narrator.h"
#include "diagnose/timelines.h"
#include "report/unsupported.h"

namespace gridlock::diagnose {
namespace {

// For one launch. Each costs a replay.
constexpr unsigned kMaxTraces = 4;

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

void add_new(std::vector<Symptom>& known, std::vector<Symptom> found) {
  for (Symptom& symptom : found) {
    const auto same = std::ranges::find(known, symptom.key, &Symptom::key);
    if (same == known.end()) {
      known.push_back(std::move(symptom));
    } else if (!symptom.races.empty() && symptom.races[0].distance > same->races[0].distance) {
      *same = std::move(symptom);
    }
  }
}

// Races that one change removes are one fault.
void merge_by_fix(std::vector<report::Finding>& findings) {
  std::vector<report::Finding> merged;
  for (report::Finding& finding : findings) {
    const auto same = std::ranges::find_if(merged, [&](const report::Finding& other) {
      return finding.fix && other.fix && finding.fix->verified && other.kind == finding.kind &&
             other.kernel == finding.kernel && other.cause == finding.cause &&
             other.fix->text == finding.fix->text && other.fix->file == finding.fix->file;
    });
    if (same == merged.end()) {
      merged.push_back(std::move(finding));
      continue;
    }
    same->count += finding.count;
    for (report::Location& location : finding.locations) {
      if (std::ranges::none_of(same->locations, [&](const report::Location& other) {
            return other.file == location.file && other.line == location.line;
          })) {
        location.text = "likewise " + location.text;
        same->locations.push_back(std::move(location));
      }
    }
  }
  findings = std::move(merged);
}

}  // namespace

struct Checker::State {
  State(memory::AddressSpace& all_memory, const Settings& given)
      : memory(all_memory), settings(given), runner(all_memory, given) {}

  Verdict run(const Request& request);
  bool explain_new(const std::vector<Symptom>& symptoms, const Trial& last);
  report::Finding describe(const Symptom& symptom, const Diagnosis& diagnosis,
                           const Trial& last) const;

  memory::AddressSpace& memory;
  Settings settings;
  Runner runner;
  std::map<Symptom::Key, report::Finding> explained;
};

report::Finding Checker::State::describe(const Symptom& symptom, const Diagnosis& diagnosis,
                                         const Trial& last) const {
  const Narrator narrator(symptom, *settings.gpu);
  report::Finding finding = symptom.fault  ? describe_fault(narrator, *symptom.fault)
                            : symptom.hang ? describe_hang(narrator, *symptom.hang, diagnosis.cause)
                                           : describe_race(narrator, diagnosis, last.outcome);
  if (diagnosis.out_of_budget) {
    finding.notes.emplace_back(
        "Diagnosis ran out of its budget of replays, so the cause is a guess.");
  }
  if (symptom.schedule.seed != settings.seed) finding.seed = symptom.schedule.seed;
  return finding;
}

// Returns whether that took replays, which leave memory as the last of them did.
bool Checker::State::explain_new(const std::vector<Symptom>& symptoms, const Trial& last) {
  Experiments experiments(runner, symptoms, last.outcome.turns);
  std::vector<std::pair<const Symptom*, Diagnosis>> fresh;
  for (const Symptom& symptom : symptoms) {
    if (!explained.contains(symptom.key))
      fresh.emplace_back(&symptom, find_cause(symptom, experiments));
  }
  unsigned traces = 0;
  for (auto& [symptom, diagnosis] : fresh) {
    find_remedies(*symptom, diagnosis, experiments);
    report::Finding finding = describe(*symptom, diagnosis, last);
    if (!symptom->races.empty() && traces++ < kMaxTraces) {
      finding.timelines = trace_race(runner, {*symptom, *settings.gpu}, diagnosis);
    }
    explained.emplace(symptom->key, std::move(finding));
  }
  return experiments.replayed() || traces > 0;
}

Verdict Checker::State::run(const Request& request) {
  const Restrictions restrictions(memory, request);
  runner.begin(request);
  Trial last = runner.first_pass(settings.seed);
  if (request.tentative && last.outcome.ending == Ending::kHung) {
    runner.undo();
    runner.commit(last);
    return {Ending::kPostponed};
  }
  std::vector<Symptom> symptoms = symptoms_of(last);
  // Only a program that races can see the L1, or how full the GPU is.
  if (!last.races.empty()) {
    last = runner.attempt({{.seed = settings.seed, .first_clusters = ~0U, .l1 = true}}).value();
    add_new(symptoms, symptoms_of(last));
  }
  bool undone = false;
  for (unsigned schedule = 1; schedule < settings.schedules && request.checked; ++schedule) {
    add_new(symptoms, symptoms_of(runner.first_pass(settings.seed + schedule)));
    undone = true;
  }
  if (!symptoms.empty()) undone |= explain_new(symptoms, last);
  // After a hang nothing can read memory, and proving it again would take long.
  if (undone && last.outcome.ending != Ending::kHung)
    last = runner.attempt({last.schedule}).value();

  Verdict verdict{last.outcome.ending};
  for (const Symptom& symptom : symptoms) {
    verdict.findings.emplace_back(explained.at(symptom.key)).count = symptom.count;
  }
  merge_by_fix(verdict.findings);
  for (const auto& [block, text] : last.outcome.output) verdict.output += text;
  verdict.error_output = std::move(last.outcome.error_output);
  verdict.nanoseconds = Runner::duration_of(last, *settings.gpu);
  verdict.footprints = runner.commit(last);
  return verdict;
}

Checker::Checker(memory::AddressSpace& memory, const Settings& settings)
    : state_(std::make_unique<State>(memory, settings)) {}

Checker::~Checker() = default;

Verdict Checker::run(const Request& request) {
  try {
    return state_->run(request);
  } catch (const std::bad_alloc&) {
    throw report::Unsupported(fmt::format("the host ran out of memory while checking {}",
                                          request.launches[0].kernel->name));
  }
}

void Checker::set_heap_limit(std::uint64_t bytes) { state_->runner.heap().set_limit(bytes); }

}  // namespace gridlock::diagnose
