#include "diagnose/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/unsupported.h"
#include "diagnose/narrator.h"
#include "diagnose/timelines.h"

namespace gridlock::diagnose {
namespace {

// For one launch. Each costs a replay.
constexpr unsigned kMaxTraces = 4;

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

bool on_one_line(const Location& a, const Location& b) {
  return a.file == b.file && a.line == b.line;
}

// Races that one change removes are one fault; so are those of one line that get the same advice.
bool are_one_fault(const report::Finding& a, const report::Finding& b) {
  if (!a.fix || !b.fix || a.kind != b.kind || a.kernel != b.kernel || a.cause != b.cause ||
      a.fix->text != b.fix->text) {
    return false;
  }
  if (a.fix->verified) return a.fix->file == b.fix->file;
  return a.cause == report::Cause::kNoSync &&
         std::ranges::find_first_of(a.locations, b.locations, on_one_line) != a.locations.end();
}

void merge_by_fix(std::vector<report::Finding>& findings) {
  std::vector<report::Finding> merged;
  for (report::Finding& finding : findings) {
    const auto same = std::ranges::find_if(
        merged, [&](const report::Finding& other) { return are_one_fault(other, finding); });
    if (same == merged.end()) {
      merged.push_back(std::move(finding));
      continue;
    }
    same->count += finding.count;
    for (Location& location : finding.locations) {
      if (std::ranges::none_of(same->locations, [&](const Location& other) {
            return on_one_line(other, location);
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
  report::Finding describe(const Narrator& narrator, const Diagnosis& diagnosis,
                           const Trial& last) const;

  memory::AddressSpace& memory;
  Settings settings;
  Runner runner;
  report::Sources files;
  std::map<Symptom::Key, report::Finding> explained;
  std::set<Symptom::Key> consequences;  // of races
};

report::Finding Checker::State::describe(const Narrator& narrator, const Diagnosis& diagnosis,
                                         const Trial& last) const {
  const Symptom& symptom = narrator.symptom();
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
  Experiments experiments(runner, symptoms, last.outcome);
  std::vector<std::pair<const Symptom*, Diagnosis>> fresh;
  for (const Symptom& symptom : symptoms) {
    if (!explained.contains(symptom.key))
      fresh.emplace_back(&symptom, find_cause(symptom, experiments, 1));
  }
  unsigned traces = 0;
  for (auto& [symptom, diagnosis] : fresh) {
    diagnosis = confirm(*symptom, std::move(diagnosis), experiments);
    const Narrator narrator(*symptom, *settings.gpu, files);
    report::Finding finding = describe(narrator, diagnosis, last);
    if (!symptom->races.empty() && traces++ < kMaxTraces) {
      trace_race(runner, narrator, diagnosis, finding);
    }
    for (const Symptom* const fault : consequences_of(*symptom, diagnosis, experiments)) {
      if (!consequences.insert(fault->key).second) continue;
      const report::Finding other = describe({*fault, *settings.gpu, files}, {}, last);
      finding.notes.push_back(fmt::format("It also led to this, which the fix removes: {}, at {}.",
                                          other.message, file_and_line(other.locations[0])));
    }
    explained.emplace(symptom->key, std::move(finding));
  }
  return experiments.replayed() || traces > 0;
}

Verdict Checker::State::run(const Request& request) {
  runner.begin(request);
  Trial last = runner.first_pass(settings.seed);
  if (request.tentative && runner.can_replay() && last.outcome.ending == Ending::kHung) {
    runner.abandon();
    return {Ending::kPostponed};
  }
  std::vector<Symptom> symptoms = symptoms_of(last);
  // Only a program that races can see the L1, or how full the GPU is.
  if (!last.races.empty() && runner.can_replay()) {
    last = runner.attempt(run::Strategy::kFullGpu, settings.seed);
    add_new(symptoms, symptoms_of(last));
  }
  bool undone = false;
  for (unsigned schedule = 1;
       schedule < settings.schedules && request.checked && runner.can_replay(); ++schedule) {
    add_new(symptoms, symptoms_of(runner.first_pass(settings.seed + schedule)));
    undone = true;
  }
  if (!symptoms.empty()) undone |= explain_new(symptoms, last);
  // After a hang nothing can read memory, and proving it again would take long.
  if (undone && runner.can_replay() && last.outcome.ending != Ending::kHung)
    last = runner.attempt({last.schedule});

  Verdict verdict{last.outcome.ending};
  const bool raced = std::ranges::any_of(
      symptoms, [](const Symptom& symptom) { return symptom.key.kind == report::Kind::kDataRace; });
  for (const Symptom& symptom : symptoms) {
    if (raced && consequences.contains(symptom.key)) continue;
    verdict.findings.emplace_back(explained.at(symptom.key)).count = symptom.count;
  }
  merge_by_fix(verdict.findings);
  run::Effects effects = runner.commit(last);
  verdict.output = std::move(effects.output);
  verdict.error_output = std::move(effects.error_output);
  verdict.nanoseconds = effects.nanoseconds;
  verdict.footprints = std::move(effects.footprints);
  return verdict;
}

Checker::Checker(memory::AddressSpace& memory, const Settings& settings)
    : state_(std::make_unique<State>(memory, settings)) {}

Checker::~Checker() = default;

Verdict Checker::run(const Request& request) {
  try {
    return state_->run(request);
  } catch (const std::bad_alloc&) {
    throw Unsupported(fmt::format("the host ran out of memory while checking {}",
                                  request.launches[0].kernel->name));
  }
}

void Checker::set_heap_limit(std::uint64_t bytes) { state_->runner.set_heap_limit(bytes); }

}  // namespace gridlock::diagnose
