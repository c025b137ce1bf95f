// Operations with a made-up order and footprint, for the rules of check/streams.
#pragma once

#include <gmock/gmock.h>

#include <limits>
#include <set>

#include "check/streams/ordered_operation.h"
#include "memory/address_space.h"

namespace gridlock::check {

struct FakeOperation final : OrderedOperation {
  using OrderedOperation::OrderedOperation;

  bool precedes(const OrderedOperation& later) const override {
    return was_awaited_before(later.serial) || later.clock().covers(stream, serial);
  }
  bool was_awaited_before(u64 later_serial) const override { return awaited_at <= later_serial; }
  StreamClock clock() const override {
    StreamClock all = waits_for;
    all.raise(stream, serial);
    return all;
  }
  const memory::Footprint& footprint() const override { return touches; }
  void drop_footprint() override { touches = {}; }

  StreamClock waits_for;
  u64 awaited_at = std::numeric_limits<u64>::max();
  memory::Footprint touches;
};
using Fake = std::shared_ptr<FakeOperation>;

// Each word is a sample.
class FakeOrder final : public memory::FlagOrder {
 public:
  FakeOrder(memory::Range bytes, u64 ordered_end) : ordered_end_(ordered_end) {
    for (u64 at = bytes.begin; at < bytes.end; at += 4) samples_.push_back({{at, at + 4}});
  }

  std::span<const Sample> samples() override { return samples_; }
  bool is_released(const Sample& sample, memory::Address) override {
    return sample.bytes.end <= ordered_end_;
  }
  bool is_released_to_system(const Sample& sample, memory::Address flag,
                             memory::HostTime) override {
    return is_released(sample, flag);
  }
  bool has_acquired(const Sample& sample, memory::Address flag, memory::HostTime) override {
    return is_released(sample, flag);
  }

 private:
  std::vector<Sample> samples_;
  u64 ordered_end_;
};

class Operations : public testing::Test, public ConflictSink {
 protected:
  bool is_suppressed(const Conflict& conflict) override {
    return suppressed_lines.contains(conflict.first.location.line) ||
           suppressed_lines.contains(conflict.second.location.line);
  }
  void report(const Conflict& conflict) override { conflicts.push_back(conflict); }

  static memory::Touch reads(const memory::Allocation& what, memory::Range bytes, u32 line = 1) {
    return {.allocation = &what, .location = {.file = "k.cu", .line = line}, .ranges = {bytes}};
  }
  static memory::Touch writes(const memory::Allocation& what, memory::Range bytes, u32 line = 2) {
    memory::Touch touch = reads(what, bytes, line);
    touch.writes = true;
    return touch;
  }
  static memory::Touch strongly(memory::Touch touch) {
    touch.strong = touch.system_wide = true;
    touch.observes = touch.polls = !touch.writes;
    return touch;
  }
  // The bytes of the touch before `end` are released through the flag, or follow its acquire.
  static void synchronize(FakeOperation& operation, std::size_t touch, memory::Address flag,
                          u64 end) {
    memory::Footprint& all = operation.touches;
    all.released_flags = all.flags_released_to_system = all.acquirable_flags = {flag};
    all[touch].order = std::make_shared<FakeOrder>(all[touch].ranges[0], end);
  }

  Fake kernel(u64 stream, memory::Footprint touches) {
    auto operation =
        std::make_shared<FakeOperation>(StreamOperation{.kind = StreamOperation::Kind::kLaunch,
                                                        .serial = next_serial++,
                                                        .stream = stream,
                                                        .launch = &launch_});
    operation->touches = std::move(touches);
    return operation;
  }

  // Of each conflict, the line of the access that was seen first and that of the other.
  std::vector<std::pair<u32, u32>> lines() const {
    std::vector<std::pair<u32, u32>> all;
    all.reserve(conflicts.size());
    for (const Conflict& one : conflicts)
      all.emplace_back(one.first.location.line, one.second.location.line);
    return all;
  }

  memory::AddressSpace space;
  memory::Allocation& a = space.allocate(64, memory::Allocation::Kind::kDevice);
  memory::Allocation& b = space.allocate(64, memory::Allocation::Kind::kDevice);
  memory::Allocation& c = space.allocate(64, memory::Allocation::Kind::kDevice);
  std::set<u32> suppressed_lines;
  std::vector<Conflict> conflicts;
  u64 next_serial = 1;

 private:
  isa::Kernel kernel_;
  machine::Launch launch_{.kernel = &kernel_};
};

}  // namespace gridlock::check
