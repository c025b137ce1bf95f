// The device's state machine, with a clock that only the test moves and work that only pretends.
#include "device/dispatcher.h"

#include <gtest/gtest.h>

#include <set>
#include <utility>
#include <vector>

namespace gridlock::device {
namespace {

using namespace std::chrono_literals;
using Mode = Dispatcher::Mode;
using AfterStall = Dispatcher::AfterStall;
using Background = Dispatcher::BackgroundStep::Kind;
using Block = Dispatcher::Block;
using Drop = Dispatcher::Drop;
using Return = Dispatcher::Return;
using RunCommand = Dispatcher::RunCommand;
using RunLaunches = Dispatcher::RunLaunches;
using StartHostFunction = Dispatcher::StartHostFunction;
using Events = std::vector<Event>;

constexpr Stream kFirst{1}, kSecond{2}, kThird{3};

struct FakeEnvironment final : Dispatcher::Environment {
  Dispatcher::Time now() const override { return time; }
  Dispatcher::Host look_at_host() override {
    return {other_threads, other_threads && !blocked, cpu_time, cpu_time};
  }
  bool host_is_idle() override { return idle; }
  bool may_miss_polls() const override { return unwatched_memory; }
  bool is_doomed(const Work& work) const override { return doomed.contains(work.serial); }

  Dispatcher::Time time;
  bool other_threads = false;
  bool blocked = false;
  Dispatcher::Duration cpu_time{};
  bool idle = true;
  bool unwatched_memory = false;
  std::set<std::uint64_t> doomed;
};

class Dispatch : public testing::Test {
 protected:
  Dispatch() { synchronizing_.synchronizes = true; }

  Event submit(const Stream& stream, Command command = {}, std::thread::id thread = {}) {
    Event work = queue_.push(stream, std::move(command), {});
    dispatcher_.on_submitted(*work, thread);
    return work;
  }
  Event launch(const Stream& stream) { return launch(stream, plain_, 1); }
  // Each block fills an SM.
  Event launch(const Stream& stream, const isa::Kernel& kernel, std::uint32_t blocks) {
    KernelLaunch action;
    action.launch.kernel = &kernel;
    action.launch.grid = {blocks, 1, 1};
    action.launch.block = {gpu_.threads_per_sm, 1, 1};
    return submit(stream, {std::move(action)});
  }
  void submit_from_another_thread() { submit(kThird, {}, std::this_thread::get_id()); }

  void request(Mode mode, const Clock& goal) {
    goal_ = goal;
    mode_ = mode;
    dispatcher_.begin({goal_, mode_});
  }
  void request(Mode mode) { request(mode, queue_.everything()); }
  bool end_request() { return dispatcher_.end({goal_, mode_}); }

  // The next step. One of another kind throws, which fails the test.
  template <class Step>
  Step next() {
    return std::get<Step>(dispatcher_.next_step({goal_, mode_}));
  }
  template <class Step>
  bool next_is() {
    return std::holds_alternative<Step>(dispatcher_.next_step({goal_, mode_}));
  }

  // Each takes the next step, and plays out one way for it to go.
  template <class Step = RunCommand>
  Event command_ends() {
    Event work = next<Step>().work;
    queue_.mark_ended(*work);
    dispatcher_.on_progress();
    return work;
  }
  RunLaunches launches_end() {
    RunLaunches run = next<RunLaunches>();
    for (const Event& work : run.launches) queue_.mark_ended(*work);
    dispatcher_.on_launches_returned(run, true);
    return run;
  }
  RunLaunches launches_hang() {
    RunLaunches run = next<RunLaunches>();
    EXPECT_TRUE(run.tentative);
    dispatcher_.on_launches_returned(run, false);
    return run;
  }

  Background background() { return dispatcher_.next_background_step().kind; }

  const machine::Gpu& gpu_ = *machine::find_gpu("tesla");
  isa::Kernel plain_;
  isa::Kernel synchronizing_;
  FakeEnvironment host_;
  WorkQueue queue_;
  Dispatcher dispatcher_{gpu_, queue_, host_};

 private:
  Clock goal_;
  Mode mode_ = Mode::kWait;
};

TEST_F(Dispatch, RunsWorkInTheOrderSubmittedUntilTheGoalHasEnded) {
  const Event other = submit(kSecond), goal = submit(kFirst), later = submit(kSecond);
  request(Mode::kWait, goal->clock);
  EXPECT_EQ(command_ends(), other);
  EXPECT_EQ(command_ends(), goal);
  EXPECT_TRUE(next_is<Return>());
  EXPECT_FALSE(later->status.has_ended);
}

TEST_F(Dispatch, TellsTheHostOfAnEndOnlyInAWaitOrAPoll) {
  for (const Mode mode :
       {Mode::kWait, Mode::kRunThrough, Mode::kPoll, Mode::kTry, Mode::kBackground}) {
    const bool tells = mode == Mode::kWait || mode == Mode::kPoll;
    const Event work = submit(kFirst);
    request(mode);
    EXPECT_EQ(next<RunCommand>().host_will_know, tells);
    queue_.mark_ended(*work);
    EXPECT_TRUE(end_request());
    EXPECT_EQ(queue_.in_flight_count() == 0, tells);
  }
}

TEST_F(Dispatch, BlocksAWaitButNotAPollForAnEventWithNoSignal) {
  submit(kFirst)->held = true;
  request(Mode::kPoll);
  EXPECT_TRUE(next_is<Return>());
  EXPECT_FALSE(end_request());
  request(Mode::kWait);
  EXPECT_TRUE(next_is<Block>());
  EXPECT_TRUE(dispatcher_.has_blocked_threads());
  dispatcher_.on_unblocked();
  EXPECT_FALSE(dispatcher_.has_blocked_threads());
  dispatcher_.on_exit();
  EXPECT_TRUE(next_is<Return>());
}

TEST_F(Dispatch, DropsDoomedWork) {
  const Event doomed = launch(kFirst);
  host_.doomed = {doomed->serial};
  request(Mode::kWait);
  EXPECT_EQ(command_ends<Drop>(), doomed);
}

TEST_F(Dispatch, RunsALaunchForGoodOnlyIfNothingElseCouldReleaseIt) {
  launch(kFirst);
  request(Mode::kWait);
  EXPECT_FALSE(launches_end().tentative);

  launch(kFirst);
  request(Mode::kPoll);
  EXPECT_TRUE(launches_end().tentative);

  launch(kFirst);
  launch(kSecond);
  request(Mode::kWait);
  EXPECT_TRUE(launches_end().tentative);
  EXPECT_FALSE(launches_end().tentative);

  launch(kFirst);
  submit_from_another_thread();
  request(Mode::kWait);
  EXPECT_TRUE(launches_end().tentative);
}

TEST_F(Dispatch, RunsKernelsThatSynchronizeSideBySideIfTheyFit) {
  const Event first = launch(kFirst, synchronizing_, gpu_.sms - 2);
  const Event too_large = launch(kSecond, synchronizing_, 3);
  const Event plain = launch(kThird);
  const Event fitting = launch({4}, synchronizing_, 2);
  request(Mode::kWait);
  EXPECT_EQ(launches_end().launches, (Events{first, fitting}));
  EXPECT_EQ(launches_end().launches, Events{too_large});
  EXPECT_EQ(launches_end().launches, Events{plain});
}

TEST_F(Dispatch, RetriesAPostponedLaunchAfterOtherWork) {
  const Event consumer = launch(kFirst), producer = launch(kSecond);
  request(Mode::kWait);
  EXPECT_EQ(launches_hang().launches, Events{consumer});
  EXPECT_TRUE(consumer->was_postponed);
  EXPECT_EQ(launches_end().launches, Events{producer});
  EXPECT_EQ(launches_end().launches, Events{consumer});
  EXPECT_TRUE(next_is<Return>());
}

TEST_F(Dispatch, TriesPostponedLaunchesTogetherAndThenForGood) {
  const Event first = launch(kFirst), second = launch(kSecond);
  request(Mode::kWait, second->clock);
  launches_hang();
  launches_hang();
  EXPECT_EQ(launches_hang().launches, (Events{first, second}));
  const RunLaunches last = next<RunLaunches>();
  EXPECT_EQ(last.launches, Events{second});
  EXPECT_FALSE(last.tentative);
}

TEST_F(Dispatch, TriesKernelsThatHungSideBySideOneAtATime) {
  const Event first = launch(kFirst, synchronizing_, 1),
              second = launch(kSecond, synchronizing_, 1);
  request(Mode::kWait);
  EXPECT_EQ(launches_hang().launches, (Events{first, second}));
  EXPECT_EQ(launches_end().launches, Events{first});
}

TEST_F(Dispatch, GivesAnotherSubmitterTimeToReleaseAPostponedLaunch) {
  host_.other_threads = true;
  submit_from_another_thread();
  launch(kFirst);
  request(Mode::kWait);
  command_ends();
  launches_hang();
  EXPECT_TRUE(next_is<Block>());
  dispatcher_.on_unblocked();
  host_.blocked = true;
  EXPECT_FALSE(next<RunLaunches>().tentative);
}

TEST_F(Dispatch, RetriesALaunchThatTalksToTheHostInEachRequestButAPoll) {
  launch(kFirst)->polls_host = true;
  request(Mode::kTry);
  launches_hang();
  request(Mode::kPoll);
  EXPECT_TRUE(next_is<Return>());
  request(Mode::kTry);
  EXPECT_TRUE(next_is<RunLaunches>());
}

TEST_F(Dispatch, GivesUpAStalledKernelAtOnceIfTheProgramHasNoOtherThread) {
  launch(kFirst);
  request(Mode::kWait);
  EXPECT_EQ(dispatcher_.on_stall(next<RunLaunches>()), AfterStall::kGiveUp);
}

TEST_F(Dispatch, GivesOtherThreadsTimeToReleaseAStalledKernel) {
  host_.other_threads = true;
  launch(kFirst);
  request(Mode::kWait);
  const RunLaunches run = next<RunLaunches>();
  host_.time += 1h;  // running is not stalling
  EXPECT_EQ(dispatcher_.on_stall(run), AfterStall::kPauseAndLook);
  host_.cpu_time += Dispatcher::kPatience;
  host_.time += Dispatcher::kPatienceWithSleepers;
  EXPECT_EQ(dispatcher_.on_stall(run), AfterStall::kPauseAndLook);
  dispatcher_.on_host_wrote();
  host_.cpu_time += 1ns;
  EXPECT_EQ(dispatcher_.on_stall(run), AfterStall::kPauseAndLook);
  host_.cpu_time += Dispatcher::kPatience + 1ns;
  EXPECT_EQ(dispatcher_.on_stall(run), AfterStall::kLookOnceMore);
  EXPECT_EQ(dispatcher_.on_stall(run), AfterStall::kGiveUp);
}

TEST_F(Dispatch, GivesUpAStalledKernelOnceAllThreadsAreBlocked) {
  host_.other_threads = host_.blocked = true;
  launch(kFirst);
  request(Mode::kWait);
  const RunLaunches run = next<RunLaunches>();
  EXPECT_EQ(dispatcher_.on_stall(run), AfterStall::kLookOnceMore);
  EXPECT_EQ(dispatcher_.on_stall(run), AfterStall::kGiveUp);
}

TEST_F(Dispatch, StartsAHostFunctionThatTheGoalDoesNotNeedOnlyAsALastResort) {
  const Event function = submit(kFirst, {HostFunction{}}), goal = submit(kSecond);
  request(Mode::kWait, goal->clock);
  EXPECT_EQ(command_ends(), goal);
  const Event user_event = submit(kThird);
  user_event->held = true;
  request(Mode::kWait, user_event->clock);
  EXPECT_EQ(next<StartHostFunction>().work, function);
}

TEST_F(Dispatch, KeepsAKernelWaitingInTheBackgroundUntilTheHostBlocks) {
  launch(kFirst);
  request(Mode::kBackground);
  const RunLaunches run = next<RunLaunches>();
  EXPECT_EQ(dispatcher_.on_stall(run), AfterStall::kPauseAndLook);
  host_.time += 1h;
  EXPECT_EQ(dispatcher_.on_stall(run), AfterStall::kPauseAndLook);
  request(Mode::kWait);
  EXPECT_TRUE(next_is<Block>());
  EXPECT_EQ(dispatcher_.on_stall(run), AfterStall::kLookOnceMore);
  EXPECT_EQ(dispatcher_.on_stall(run), AfterStall::kGiveUp);
}

TEST_F(Dispatch, RunsOnlyWhatNeedsNoMachineBesideAStalledKernel) {
  launch(kFirst);
  request(Mode::kBackground);
  dispatcher_.on_stall(next<RunLaunches>());
  launch(kSecond);
  submit(kThird, {Free{}});
  const Event fill = submit({4}, {Fill{}});
  request(Mode::kPoll);
  EXPECT_EQ(command_ends(), fill);
  EXPECT_TRUE(next_is<Return>());
  EXPECT_FALSE(dispatcher_.call_background());
}

TEST_F(Dispatch, HandsAKernelThatStallsInAPollToTheBackground) {
  host_.other_threads = true;
  launch(kFirst);
  request(Mode::kPoll);
  const RunLaunches run = next<RunLaunches>();
  EXPECT_EQ(dispatcher_.on_stall(run), AfterStall::kGiveUp);
  dispatcher_.on_launches_returned(run, false);
  EXPECT_FALSE(dispatcher_.kernel_is_stalled());
  EXPECT_EQ(background(), Background::kRun);
}

TEST_F(Dispatch, CallsHostFunctionsOneAtATimeAndHoldsBackTheirStreams) {
  const Event first = submit(kFirst, {HostFunction{}}), behind = submit(kFirst);
  const Event second = submit(kSecond, {HostFunction{}});
  request(Mode::kWait);
  EXPECT_TRUE(next<StartHostFunction>().is_called_at_once);
  EXPECT_FALSE(next<StartHostFunction>().is_called_at_once);
  EXPECT_TRUE(next_is<Block>());
  dispatcher_.on_unblocked();
  EXPECT_EQ(dispatcher_.current_host_function(), first);
  queue_.mark_ended(*first);
  dispatcher_.on_host_function_returned();
  EXPECT_EQ(dispatcher_.current_host_function(), second);
  EXPECT_EQ(command_ends(), behind);
}

TEST_F(Dispatch, WaitsAtExitOnlyBrieflyForAHostFunctionThatHasStarted) {
  submit(kFirst, {HostFunction{}});
  request(Mode::kWait);
  next<StartHostFunction>();
  host_.time += 1h;
  dispatcher_.on_exit();
  EXPECT_TRUE(next_is<Block>());
  dispatcher_.on_unblocked();
  host_.time += Dispatcher::kHostFunctionAtExit + 1ns;
  EXPECT_TRUE(next_is<Return>());
}

TEST_F(Dispatch, TouchesNothingOfTheProgramsAtExit) {
  const Event function = submit(kFirst, {HostFunction{}}), copy = submit(kFirst, {Copy{}});
  copy->allocations = {nullptr, nullptr};  // pageable
  dispatcher_.on_exit();
  request(Mode::kBackground);
  EXPECT_TRUE(next_is<Return>());
  request(Mode::kWait);
  EXPECT_EQ(command_ends<Drop>(), function);
  EXPECT_TRUE(command_ends()->only_checked);
}

TEST_F(Dispatch, RunsInTheBackgroundOnlyWhatAnIdleHostCouldSee) {
  launch(kFirst);
  EXPECT_EQ(background(), Background::kPark);
  host_.unwatched_memory = true;
  host_.idle = false;
  EXPECT_EQ(background(), Background::kSleep);
  host_.time += 1h;
  EXPECT_EQ(background(), Background::kSleep);
  host_.idle = true;
  host_.time += Dispatcher::kBetweenRareLooks;
  EXPECT_EQ(background(), Background::kRun);
  dispatcher_.on_background_ran();
  dispatcher_.on_exit();
  EXPECT_EQ(background(), Background::kPark);
}

TEST_F(Dispatch, WatchesAnewIfTheHostWasNotIdle) {
  submit(kFirst, {HostFunction{}});
  EXPECT_EQ(dispatcher_.next_background_step().duration, Dispatcher::kBetweenLooksAtHost);
  submit(kFirst);
  host_.time += Dispatcher::kBetweenLooksAtHost;
  EXPECT_EQ(background(), Background::kSleep);
  host_.time += Dispatcher::kBetweenLooksAtHost;
  EXPECT_EQ(background(), Background::kRun);
}

TEST_F(Dispatch, AnswersACallWithARunThatStartsAfterIt) {
  submit(kFirst, {HostFunction{}});
  background();
  host_.time += 1s;
  ASSERT_EQ(background(), Background::kRun);
  ASSERT_TRUE(dispatcher_.call_background());
  dispatcher_.on_background_ran();
  EXPECT_TRUE(dispatcher_.background_is_called());
  EXPECT_EQ(background(), Background::kRun);
  EXPECT_TRUE(dispatcher_.background_is_called());
  dispatcher_.on_background_ran();
  EXPECT_FALSE(dispatcher_.background_is_called());
}

}  // namespace
}  // namespace gridlock::device
