// Random programs on the CUDA core, with real threads, against the reference of stream_programs.h.
#include <gmock/gmock.h>

#include <array>
#include <future>
#include <iostream>
#include <thread>

#include "api/common/call.h"
#include "api/cuda/graph_launch.h"
#include "api/cuda/images.h"
#include "api/cuda/launches.h"
#include "api/cuda/memory.h"
#include "api/cuda/streams.h"
#include "api/cuda/transfers.h"
#include "base/files.h"
#include "host/threads.h"
#include "model/stream_programs.h"
#include "report/channel/record_reader.h"
#include "report/records.h"

namespace gridlock::test {
namespace {

using namespace cuda;
using Kind = StreamStep::Kind;
using Pairs = std::set<std::pair<unsigned, unsigned>>;

constexpr const char* kPtx = R"(
.version 8.0
.target sm_90
.address_size 64
.visible .entry add(.param .u64 to, .param .u64 from, .param .u32 term) {
  .reg .b32 r<2>;
  .reg .b64 a<2>;
  ld.param.u64 a0, [to];
  ld.param.u64 a1, [from];
  ld.param.u32 r0, [term];
  ld.global.u32 r1, [a1];
  add.u32 r1, r1, r0;
  st.global.u32 [a0], r1;
  ret;
}
)";

class Execution {
 public:
  Execution(const StreamProgram& program, std::uint64_t seed)
      : program_(program),
        settings_{.folder = folder_.path(), .gpu = "hopper", .seed = seed},
        promises_(program.objects) {
    const api::Call call("the test");
    for (Address& cell : cells_) cell = zeroed_word();
    for (unsigned i = 0; i < program.threads * StreamProgram::kStreamsOfThread; ++i) {
      const bool is_alone = program.threads == 1;
      const unsigned flags = is_alone && i == 1 ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
      streams_.push_back(is_alone && i == 0 ? &default_stream(context_, false)
                                            : &driver_.streams[create_stream(context_, flags)]);
    }
    for (std::promise<void>& promise : promises_) {
      signals_.push_back(promise.get_future().share());
      events_.push_back(create_event(context_, 0));
    }
  }

  // An access's number stands for its line.
  Pairs races() {
    Pairs pairs;
    report::RecordReader reader(folder_.path(), [&](const report::Record& record) {
      if (record.type != report::Record::Type::kFinding) return;
      std::set<unsigned> lines;
      for (const Location& location : record.finding.locations) {
        if (location.file == "program") lines.insert(location.line);
      }
      ASSERT_THAT(lines, testing::SizeIs(2)) << record.finding.message;
      pairs.emplace(*lines.begin(), *lines.rbegin());
    });
    {
      // A process waits until each finding has been read.
      const std::jthread command([&](const std::stop_token& stop) {
        host::name_own_thread("reader");
        for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds(200)))
          reader.poll();
      });
      run_threads();
      platform_.finish();
    }
    reader.poll();
    return pairs;
  }

 private:
  void run_threads() {
    std::vector<std::jthread> threads;
    for (unsigned thread = 0; thread < program_.threads; ++thread) {
      threads.emplace_back([this, thread] {
        for (const StreamStep& step : program_.steps) {
          if (step.thread == thread) perform(step);
        }
      });
    }
  }

  Address zeroed_word() {
    const Address word = allocate(context_, 4, Origin::kDevice);
    platform_.initialize({device::Fill{{word}, {4}, {std::byte{}}}});
    return word;
  }

  Node node_of(const CellAccess& access) {
    const memory::HostLine line = [number = access.number] {
      return Location{.file = "program", .line = number};
    };
    const api::Call call("an access", &line);
    Address to = cells_[access.cell], from = zeroed_word();
    if (!access.writes) std::swap(to, from);
    unsigned term = access.number;
    std::array<void*, 3> arguments{&to, &from, &term};
    if (access.by_kernel) {
      return kernel_node(driver_,
                         {add_, 1, 1, 1, 1, 1, 1, 0, arguments.data(), nullptr, nullptr, nullptr});
    }
    return access.writes ? memset_node(driver_, {to, 4, term, 4, 1, 1})
                         : copy_node(driver_, copy_of({to}, {from}, 4));
  }

  void launch_as_graph(const StreamStep& step) {
    Graph& graph = driver_.graphs[create_graph(context_)];
    for (const CellAccess& access : step.accesses) {
      std::vector<CUgraphNode> after;
      for (const unsigned node : access.after) after.push_back(graph.nodes[node]);
      add_node(graph, after, node_of(access));
    }
    launch_graph(instantiate(graph, 0), *streams_[step.stream]);
  }

  void perform(const StreamStep& step) {
    if (step.kind == Kind::kSignal) return promises_[step.object].set_value();
    if (step.kind == Kind::kAwait) return signals_[step.object].wait();
    Stream& stream = *streams_[step.stream];
    if (step.kind == Kind::kPollStream) {
      while (!platform_.query(stream.stream, api::polls_status)) {
      }
      return;
    }
    const api::Call call("a step");
    if (step.kind == Kind::kAccess) enqueue(stream, node_of(step.accesses[0]));
    if (step.kind == Kind::kGraph) launch_as_graph(step);
    if (step.kind == Kind::kRecord) record_event(stream, events_[step.object], false);
    if (step.kind == Kind::kWaitForEvent) wait_for_event(stream, events_[step.object], false);
    if (step.kind == Kind::kSynchronizeStream) synchronize(stream);
    if (step.kind == Kind::kSynchronizeEvent) synchronize(driver_.events[events_[step.object]]);
    if (step.kind == Kind::kSynchronizeContext) synchronize(context_);
  }

  const StreamProgram& program_;
  const TemporaryFolder folder_;
  const report::Settings settings_;
  report::Recorder recorder_{settings_};
  device::Platform platform_{settings_, recorder_, [] {}, 1};
  Driver driver_{platform_};
  Context& context_ = create_context(driver_, 0, 0);
  CUfunction add_ = find_function(driver_, load_module(context_, ptx_in_image(kPtx)), "add");
  std::array<Address, StreamProgram::kCells> cells_{};
  std::vector<Stream*> streams_;
  std::vector<CUevent> events_;
  std::vector<std::promise<void>> promises_;
  std::vector<std::shared_future<void>> signals_;
};

struct Tally {
  unsigned racy = 0;
  unsigned missed = 0;
  unsigned missed_on_two_seeds = 0;
};

Tally compare(unsigned threads, unsigned programs) {
  Tally tally;
  for (unsigned number = 1; number <= programs; ++number) {
    const StreamProgram program = random_stream_program(number, threads);
    const auto misses = [&](std::uint64_t seed) {
      const Pairs found = Execution(program, seed).races();
      EXPECT_THAT(found, testing::IsSubsetOf(program.races))
          << "a false alarm in program " << number;
      return found.empty() && !program.races.empty();
    };
    tally.racy += program.races.empty() ? 0 : 1;
    if (!misses(1)) continue;
    ++tally.missed;
    tally.missed_on_two_seeds += misses(2) ? 1 : 0;
  }
  std::cout << threads << " threads: " << programs << " programs, " << tally.racy << " racy, "
            << tally.missed << " missed, " << tally.missed_on_two_seeds << " on seed 2 as well\n";
  return tally;
}

TEST(RandomStreams, OfOneThreadAgreeWithTheReference) {
  const Tally tally = compare(1, 600);
  EXPECT_GT(tally.racy, 200);
  EXPECT_EQ(tally.missed, 0);
}

// docs/validation.md has the counts. They are the same in every run, however loaded the machine.
TEST(RandomStreams, OfSeveralThreadsRaiseNoFalseAlarm) {
  for (const auto& [threads, missed] : {std::pair{2U, 4U}, {3U, 2U}}) {
    const Tally tally = compare(threads, 300);
    EXPECT_GT(tally.racy, 100);
    EXPECT_EQ(tally.missed, missed);
  }
}

}  // namespace
}  // namespace gridlock::test
