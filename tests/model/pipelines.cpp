// Programs with mbarriers, asynchronous copies, proxies and wgmma.
#include <fmt/core.h>

#include "model/dice.h"
#include "model/programs.h"

namespace gridlock::model {
namespace {

constexpr u32 kStageBytes = 512;
constexpr const char* kBulkLoad =
    "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes";
constexpr const char* kBulkStore = "cp.async.bulk.global.shared::cta.bulk_group";
constexpr const char* kCommit = "cp.async.bulk.commit_group;";
constexpr const char* kClusterSync = "barrier.cluster.arrive; barrier.cluster.wait;";

class Pipeline {
 public:
  explicit Pipeline(u32 seed)
      : dice_(seed),
        producer_(static_cast<Producer>(dice_.below(4))),
        consumer_(static_cast<Consumer>(dice_.below(3))),
        stages_(1 + dice_.below(2)),
        steps_(stages_ + 1 + dice_.below(2)) {
    program_.threads = 160;
    program_.cluster_blocks = producer_ == Producer::kMulticast || dice_.one_in(3) ? 2 : 1;
    start();
    add("@%p0 bra consume;");
    for (u32 step = 0; step < steps_; ++step) produce(step);
    add("bra end; consume:");
    for (u32 step = 0; step < steps_; ++step) consume(step);
    send_results();
    add(fmt::format("end: {}", kClusterSync));
  }

  Program with_faults(u32 count) {
    for (; count > 0; --count) {
      const Fault fault = dice_.pick(faults_);
      program_.lines[fault.line] = fault.text;
      if (!fault.next_text.empty()) program_.lines[fault.line + 1] = fault.next_text;
      // Another fault at these lines could double an arrival, or lose one.
      std::erase_if(faults_, [&](const Fault& other) {
        return other.line + 1 >= fault.line && other.line <= fault.line + 1;
      });
    }
    return program_;
  }

 private:
  enum class Producer { kBulk, kMulticast, kPlain, kCopies };
  enum class Consumer { kPlain, kProduct, kBulkStore };
  // What a line may become, and the one after it.
  struct Fault {
    std::size_t line;
    std::string text;
    std::string next_text{};
  };

  void add(std::string line) { program_.lines.push_back(std::move(line)); }
  void add_needed(std::string line, std::initializer_list<std::string> weaker = {}) {
    faults_.push_back({program_.lines.size(), ""});
    for (const std::string& text : weaker) faults_.push_back({program_.lines.size(), text});
    add(std::move(line));
  }
  void add_arrival(const std::string& guard, const std::string& barrier) {
    const auto arrival = [&](const char* order) {
      return fmt::format("{} mbarrier.arrive.{}.cluster.shared::cluster.b64 _, [{}];", guard, order,
                         barrier);
    };
    faults_.push_back({program_.lines.size(), arrival("relaxed")});
    add(arrival("release"));
  }
  void add_wait(const std::string& barrier) {
    add_needed(
        fmt::format("wait{0}: mbarrier.try_wait.parity.acquire.cluster.shared.b64 %p3, [{1}], "
                    "0; @!%p3 bra wait{0};",
                    program_.lines.size(), barrier));
  }
  void add_proxy_fence() {
    add_needed("fence.proxy.async;",
               {"@%p1 fence.proxy.async;", "fence.proxy.async.global;", "fence.proxy.alias;"});
  }

  // Each step has barriers of its own, so that no wait is for a phase that can't come.
  static std::string full(u32 step) { return fmt::format("%tile+{}", 3072 + 8 * step); }
  static std::string empty(u32 step, const char* tile = "%tile") {
    return fmt::format("{}+{}", tile, 3584 + 8 * step);
  }
  u32 stage(u32 step) const { return step % stages_ * kStageBytes; }
  bool is_bulk() const { return producer_ == Producer::kBulk || producer_ == Producer::kMulticast; }

  // %p0 holds in the consumers, and %p1 in lane 0 of a warp. %p2 holds in the lane that issues
  // loads, and %r1 is the tile of that lane's block.
  void start() {
    const bool multicasts = producer_ == Producer::kMulticast;
    add("setp.lt.u32 %p0, %thread, 128; setp.eq.u32 %p1, %lane, 0; mov.u32 %r1, %tile; "
        "mov.pred %p2, %p1; mul.lo.u32 %r2, %block, 512; cvt.u64.u32 %a0, %r2; "
        "add.u64 %a1, %out, %a0; mad.lo.u32 %r2, %lane, 16, %tile; "
        "mad.wide.u32 %a2, %lane, 16, %data; .reg .b32 %d<4>; .reg .b16 %both; mov.b16 %both, 3;");
    if (multicasts) {
      add("mapa.shared::cluster.u32 %r1, %tile, 0; mov.u32 %r3, %cluster_ctarank; "
          "setp.eq.and.u32 %p2, %r3, 0, %p1;");
    }
    for (u32 step = 0; step < steps_; ++step) {
      add(fmt::format("@%first mbarrier.init.shared.b64 [{}], {};", full(step),
                      is_bulk() ? 1 : 32));
      add(fmt::format("@%first mbarrier.init.shared.b64 [{}], {};", empty(step),
                      multicasts ? 256 : 128));
    }
    if (dice_.one_in(2)) return add(kClusterSync);
    add_needed("fence.mbarrier_init.release.cluster;");
    add("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
  }

  void produce(u32 step) {
    const u32 from = step * kStageBytes, to = stage(step);
    if (is_bulk()) {
      const bool multicasts = producer_ == Producer::kMulticast;
      add(fmt::format("@%p1 mbarrier.arrive.expect_tx.shared.b64 _, [{}], 512; @!%p2 bra sent{};",
                      full(step), step));
      if (step >= stages_) add_wait(empty(step - stages_));
      add(fmt::format("{}{} [%tile+{}], [%data+{}], 512, [{}]{}; sent{}:", kBulkLoad,
                      multicasts ? ".multicast::cluster" : "", to, from, full(step),
                      multicasts ? ", %both" : "", step));
      return;
    }
    if (step >= stages_) add_wait(empty(step - stages_));
    if (producer_ == Producer::kPlain) {
      add(fmt::format("add.u32 %r4, %id, {}; st.shared.v4.b32 [%r2+{}], {{%r4, %r4, %r4, %r4}};",
                      1000 * step + 1, to));
    } else {
      add(fmt::format("cp.async.cg.shared.global [%r2+{}], [%a2+{}], 16;", to, from));
      if (consumer_ == Consumer::kPlain && dice_.one_in(2))
        return add(fmt::format("cp.async.mbarrier.arrive.noinc.shared.b64 [{}];", full(step)));
      add_needed("cp.async.wait_all;", {"cp.async.commit_group; cp.async.wait_group 1;"});
    }
    if (consumer_ != Consumer::kPlain) add_proxy_fence();
    add_arrival("", full(step));
  }

  void consume(u32 step) {
    add_wait(full(step));
    if (consumer_ == Consumer::kPlain) {
      add(fmt::format("ld.shared.u32 %r4, [%slot+{}]; add.u32 %sum, %sum, %r4;", stage(step)));
    } else if (consumer_ == Consumer::kProduct) {
      add(
          fmt::format("add.u32 %r4, %tile, {}; bfe.u32 %r4, %r4, 4, 14; cvt.u64.u32 %a3, %r4; "
                      "or.b64 %a3, %a3, 0x100000; wgmma.fence.sync.aligned;",
                      stage(step)));
      add(
          fmt::format("wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {{%d0, %d1, %d2, %d3}}, "
                      "{{%id, %id, %id, %id}}, %a3, {}; wgmma.commit_group.sync.aligned;",
                      step == 0 ? 0 : 1));
      add_needed("wgmma.wait_group.sync.aligned 0;", {"wgmma.wait_group.sync.aligned 1;"});
    } else {
      add(fmt::format("@%first {} [%a1+{}], [%tile+{}], 512; {}", kBulkStore, 2048 * (step + 1),
                      stage(step), kCommit));
      add_needed("cp.async.bulk.wait_group.read 0;", {"cp.async.bulk.wait_group.read 1;"});
    }
    add_arrival("", empty(step, "%r1"));
    const std::size_t last = program_.lines.size() - 1;
    faults_.push_back({last - 1, program_.lines[last], program_.lines[last - 1]});
  }

  // Through shared memory to global memory, from where they are read again.
  void send_results() {
    add("add.u32 %r4, %id, 1; st.shared.u32 [%slot+2048], %r4;");
    const bool writers_fence = dice_.one_in(2);
    if (writers_fence) add_proxy_fence();
    add_needed("bar.sync 1, 128;");
    if (!writers_fence) add_needed("@%first fence.proxy.async.shared::cta;");
    add(fmt::format("@%first {} [%a1], [%tile+2048], 512; {}", kBulkStore, kCommit));
    add_needed("cp.async.bulk.wait_group 0;", {"cp.async.bulk.wait_group.read 0;"});
    add_needed("bar.sync 2, 128;");
    add("mad.wide.u32 %a3, %thread, 4, %a1; ld.global.u32 %r4, [%a3];");
    add("st.shared.u32 [%slot+2048], 0;");
  }

  Dice dice_;
  Producer producer_;
  Consumer consumer_;
  u32 stages_;
  u32 steps_;
  Program program_;
  std::vector<Fault> faults_;
};

}  // namespace

std::vector<Litmus> proxy_fences() {
  // Thread 32 writes, and thread 0 copies. Two barriers lie between them.
  constexpr u32 kWriter = 32, kIssuer = 0, kOther = 64;
  std::vector<Litmus> all;
  for (const bool in_shared : {true, false}) {
    const std::string write =
        in_shared ? "@%p0 st.shared.u32 [%tile], 1;" : "@%p0 st.global.u32 [%a0], 1;";
    const std::string copy =
        in_shared ? fmt::format("@%first {} [%a0], [%tile], 16; {} cp.async.bulk.wait_group 0;",
                                kBulkStore, kCommit)
                  : fmt::format(
                        "@%first mbarrier.init.shared.b64 [signals], 1; @%first {} [%tile], "
                        "[%a0], 16, [signals];",
                        kBulkLoad);
    for (const std::string kind : {"async", "async.shared::cta", "async.global", "alias"}) {
      for (const u32 thread : {kWriter, kIssuer, kOther}) {
        for (u32 place = 0; place < 5; ++place) {
          std::vector<std::string> lines{write, "bar.sync 0;", "bar.sync 0;", copy};
          lines.insert(lines.begin() + place, fmt::format("@%p1 fence.proxy.{};", kind));
          lines.insert(lines.begin(),
                       fmt::format("setp.eq.u32 %p0, %thread, {}; setp.eq.u32 %p1, %thread, {}; "
                                   "mad.wide.u32 %a0, %block, 16, %out;",
                                   kWriter, thread));
          const bool is_on_path =
              place == 2 || (place == 1 && thread == kWriter) || (place == 3 && thread == kIssuer);
          const bool serves =
              kind == "async" || kind == (in_shared ? "async.shared::cta" : "async.global");
          all.push_back({{lines}, is_on_path && serves});
        }
      }
    }
  }
  return all;
}

Program random_pipeline(u32 seed, u32 faults) { return Pipeline(seed).with_faults(faults); }

}  // namespace gridlock::model
