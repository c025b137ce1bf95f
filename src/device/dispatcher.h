// The state machine that chooses what the device does next. It runs nothing, never blocks, and has
// no thread or lock: a caller asks for a step, carries it out, and tells it what came of that.
// Scheduler is that caller. All that it knows of the time and of the host comes from Environment.
//
// Work runs in the order submitted, on the thread that waits for it. A launch that hangs while
// something else may yet release it is undone and *postponed*. A kernel that has nothing left to do
// but poll the host's memory is *stalled*.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <thread>
#include <variant>
#include <vector>

#include "device/work_queue.h"
#include "machine/gpu.h"

namespace gridlock::device {

class Dispatcher {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using Duration = Time::duration;

  // How often the host is looked at, to see whether it is idle. They only delay work that it may be
  // waiting for: a host function, or less likely a write to memory that is not watched.
  static constexpr Duration kBetweenLooksAtHost = std::chrono::milliseconds(2);
  static constexpr Duration kBetweenRareLooks = std::chrono::milliseconds(200);
  static constexpr Duration kHostFunctionAtExit = std::chrono::seconds(1);
  // A kernel that waits for the host is hung once no thread can act. Threads that could, and don't,
  // get this much CPU time; and those that only sleep or wait for the outside, this much time.
  static constexpr Duration kPatience = std::chrono::seconds(5);
  static constexpr Duration kPatienceWithSleepers = std::chrono::seconds(60);

  // The program's threads, but for those that wait for the device.
  struct Host {
    bool had_threads = false;  // there has been one
    bool may_act = false;      // one is not blocked
    Duration cpu_time{};
    Duration process_cpu_time{};
  };

  class Environment {
   public:
    virtual Time now() const = 0;
    virtual Host look_at_host() = 0;
    // Whether the threads that use the device have settled: see host_threads.h.
    virtual bool host_is_idle() = 0;
    // Whether the host could poll memory that work writes, and not be seen to.
    virtual bool may_miss_polls() const = 0;
    // Whether the work must fail unrun.
    virtual bool is_doomed(const Work& work) const = 0;

   protected:
    ~Environment() = default;
  };

  enum class Mode : std::uint8_t {
    kWait,        // until the goal has ended, which the host then knows
    kRunThrough,  // likewise, but the host learns nothing
    kPoll,        // as kWait, but it gives up rather than block
    kTry,         // as kPoll, but the host learns nothing
    kBackground,  // the host goes on meanwhile
  };

  // One thread's wish that some work should end. Several threads may have one at a time.
  struct Request {
    const Clock& goal;
    Mode mode;
  };

  // The steps of a request. Each says which event must follow it.
  struct Return {};  // end()
  struct Block {};   // until another thread has changed something; on_unblocked()
  struct Drop {      // on_progress()
    Event work;
  };
  struct RunCommand {  // any but a launch or a host function; on_progress()
    Event work;
    bool host_will_know;
  };
  struct StartHostFunction {  // on_progress()
    Event work;
    bool is_called_at_once;  // then wait until it returns, or waits for something itself
  };
  struct RunLaunches {  // side by side; any number of on_stall(), then on_launches_returned()
    std::vector<Event> launches;
    Mode mode;
    bool host_will_know;
    bool tentative;  // if they hang, they are to be undone
  };
  using Step = std::variant<Return, Block, Drop, RunCommand, StartHostFunction, RunLaunches>;

  // What a stalled kernel is to do.
  enum class AfterStall : std::uint8_t { kPauseAndLook, kLookOnceMore, kGiveUp };

  // The steps of the thread that runs work for a host that waits in a way that no call shows.
  struct BackgroundStep {
    enum class Kind : std::uint8_t {
      kPark,   // until another thread has changed something
      kSleep,  // likewise, but for `duration` at most
      kRun,    // a request for everything; on_background_ran()
    };
    Kind kind;
    Duration duration{};
  };

  Dispatcher(const machine::Gpu& gpu, WorkQueue& queue, Environment& environment)
      : gpu_(gpu), queue_(queue), environment_(environment) {}

  // Work was submitted, or an event signalled.
  void on_submitted(const Work& work, std::thread::id submitter);
  // From now on the program's functions and pageable memory may be gone.
  void on_exit();

  void begin(const Request& request);
  Step next_step(const Request& request);
  // Whether the goal has ended.
  bool end(const Request& request);
  void on_unblocked();
  void on_progress();
  // It wrote memory that kernels can reach, so a kernel that waits for it gets more time.
  void on_host_wrote() { stalled_since_.reset(); }
  AfterStall on_stall(const RunLaunches& run);
  void on_launches_returned(const RunLaunches& run, bool ended);

  // The host function that is to be called, or null. They are called one at a time.
  Event current_host_function() const;
  void on_host_function_returned();

  // Asks for a run in the background at once. False if there can be none now.
  bool call_background();
  BackgroundStep next_background_step();
  void on_background_ran();

  bool has_blocked_threads() const { return blocked_threads_ > 0; }
  bool kernel_is_stalled() const {
    return machine_ == Machine::kStalled || machine_ == Machine::kHadLastLook;
  }
  // Whether the host could see work progress without making a call.
  bool host_may_watch() const {
    return pending_host_functions_ > 0 || environment_.may_miss_polls();
  }
  bool background_is_parked() const { return background_ == Background::kParked; }
  bool background_is_called() const {
    return background_ == Background::kCalled || background_ == Background::kAnswering;
  }

 private:
  enum class Program : std::uint8_t { kRunning, kExiting };

  // While a kernel is stalled, other threads may get steps, but none that needs the machine.
  enum class Machine : std::uint8_t {
    kIdle,
    kRunning,
    kStalled,
    kHadLastLook,  // stalled, and it has looked once since the host was given up on
  };

  // What to try with the postponed launches, once nothing else can run.
  enum class Retry : std::uint8_t {
    kEach,      // something has happened since they hung
    kTogether,  // they may be waiting for each other
    kForGood,   // only the host can help; when it can't, they run again and their hang stands
  };

  enum class Submitters : std::uint8_t { kNone, kOneThread, kSeveralThreads };

  enum class Background : std::uint8_t {
    kParked,
    kWatching,   // whether the host is idle; the next look is at `next_look_`
    kRunning,    // because it did
    kCalled,     // a run is asked for, and has not started
    kAnswering,  // that run
  };

  struct Since {
    Time time;
    Duration cpu_time;
  };

  bool is_patient(std::optional<Since>& since, Duration cpu_time) const;
  void retry_those_that_poll_host();
  bool is_exiting() const { return program_ == Program::kExiting; }
  bool machine_is_busy() const { return machine_ != Machine::kIdle; }
  bool others_may_submit() const;
  bool nothing_can_change() const;
  Event next_ready(const Request& request, bool any_host_function) const;
  Step start(const Event& work, const Request& request);
  std::vector<Event> launches_beside(const Event& first) const;
  RunLaunches start_launches(std::vector<Event> launches, const Request& request, bool tentative);
  std::optional<Step> retry_postponed(const Request& request);

  const machine::Gpu& gpu_;
  WorkQueue& queue_;
  Environment& environment_;

  Program program_ = Program::kRunning;
  Time exiting_since_;

  Machine machine_ = Machine::kIdle;
  std::optional<Since> stalled_since_;
  unsigned blocked_threads_ = 0;

  std::vector<Event> postponed_;
  Retry retry_ = Retry::kEach;
  std::optional<Since> postponed_since_;

  Submitters submitters_ = Submitters::kNone;
  std::thread::id first_submitter_;

  unsigned pending_host_functions_ = 0;       // submitted, and not yet started
  std::deque<Event> started_host_functions_;  // the first is being called

  Background background_ = Background::kParked;
  Time next_look_;
  std::uint64_t host_actions_ = 0;  // submissions, signals and returns of host functions
  std::uint64_t host_actions_when_watched_ = 0;
};

}  // namespace gridlock::device
