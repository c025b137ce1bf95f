// Runs a request's launches as often as asked, each time from the same memory.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "check/race.h"
#include "check/speculation.h"
#include "diagnose/checker.h"
#include "diagnose/thread_pool.h"
#include "machine/decode/compile.h"
#include "machine/stage.h"

namespace gridlock::diagnose {

struct Plan {
  machine::Schedule schedule;
  machine::Amendments amendments{};
  unsigned threads = 1;
  bool may_stand = true;  // false if it is sure to be undone
  machine::Observer* tracer = nullptr;
  std::uint64_t idle_turns = machine::kIdleTurnBudget;
};

struct Trial {
  std::shared_ptr<const machine::Run> run;
  machine::Schedule schedule;
  machine::Outcome outcome;
  std::vector<check::Race> races;

  bool clean() const {
    return outcome.ending == Ending::kFinished && outcome.faults.all().empty() && races.empty();
  }
};

class Runner {
 public:
  Runner(memory::AddressSpace& memory, const Settings& settings);
  ~Runner();

  void begin(const Request& request);
  // The quickest run that can judge the launches. Its result doesn't depend on the threads used.
  Trial first_pass(std::uint64_t seed);
  // Nothing, if the plan keeps blocks apart and they need each other, or if it has several threads
  // and they found anything at all.
  std::optional<Trial> attempt(const Plan& plan);
  void undo();
  // Keeps what the last attempt did, and returns its footprints if the request wants them.
  std::vector<memory::Footprint> commit(const Trial& last);

  memory::Heap& heap() { return heap_; }
  static std::uint64_t duration_of(const Trial& trial, const machine::Gpu& gpu);

 private:
  struct Worker;
  // What earlier launches of a kernel showed, so that later ones skip a try that would fail.
  struct Habits {
    std::weak_ptr<const machine::Program> program;
    check::Speculation::Sites mixed_sites;
    bool needs_other_blocks = false;
    bool needs_one_thread = false;
  };

  std::shared_ptr<machine::Run> prepare(const machine::Amendments& amendments);
  unsigned run_workers(const Plan& plan, machine::Stage& stage);
  std::optional<Trial> gather(const Plan& plan, std::shared_ptr<const machine::Run> run);

  memory::AddressSpace& memory_;
  Settings settings_;
  memory::UndoLog undo_;
  memory::Heap heap_;
  check::Speculation speculation_;
  std::map<const machine::Program*, Habits> all_habits_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<memory::Allocation*> workspaces_;  // of cooperative launches
  const Request* request_ = nullptr;
  Habits* habits_ = nullptr;  // null for several launches at once
  unsigned workers_used_ = 0;
  std::uint64_t now_ = 0;
  ThreadPool pool_;
};

}  // namespace gridlock::diagnose
