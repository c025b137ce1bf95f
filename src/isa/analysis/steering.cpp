// Which registers decide how a nest of loops goes on. If those repeat, so does all that it does.
#include <algorithm>
#include <map>
#include <numeric>

#include "isa/decode/code.h"

namespace gridlock::isa {
namespace {

class Nest {
 public:
  Nest(const Code& code, const Loop& outermost)
      : steps_(std::span(code.steps).subspan(outermost.begin, outermost.end - outermost.begin)) {
    for (const Step& step : steps_) {
      for (const Slot slot : step.destinations()) writers_[plane_of(slot)].push_back(&step);
    }
    for (const Step& step : steps_) {
      if (step.jumps() || step.leaves()) add_inputs(step);
      reads_memory |= step.op.control == Control::kCall;
    }
    close();
    // What it reads may be what it has written.
    for (const Step& step : steps_) {
      if (reads_memory && step.has_site) add_inputs(step);
    }
    close();
  }

  std::set<u32> registers;
  bool reads_memory = false;

 private:
  void add_inputs(const Step& step) {
    step.for_each_input([&](u32 reg) {
      if (writers_.contains(reg) && registers.insert(reg).second) open_.push_back(reg);
    });
  }

  void close() {
    while (!open_.empty()) {
      const u32 reg = open_.back();
      open_.pop_back();
      for (const Step* const writer : writers_[reg]) {
        reads_memory |= writer->has_site;
        add_inputs(*writer);
      }
    }
  }

  std::span<const Step> steps_;
  std::map<u32, std::vector<const Step*>> writers_;
  std::vector<u32> open_;
};

}  // namespace

void find_steering(Code& code) {
  std::vector<u32> by_start(code.loops.size());
  std::iota(by_start.begin(), by_start.end(), 0);
  std::ranges::sort(by_start, {}, [&](u32 loop) { return code.loops[loop].begin; });
  code.steering.resize(code.loops.size());
  std::optional<u32> outermost;
  for (const u32 index : by_start) {
    Loop& loop = code.loops[index];
    if (outermost && loop.begin < code.loops[*outermost].end) {
      code.steering[index] = code.steering[*outermost];
      loop.steered_by_memory = code.loops[*outermost].steered_by_memory;
      continue;
    }
    outermost = index;
    Nest nest(code, loop);
    loop.steered_by_memory = nest.reads_memory;
    code.steering[index] = std::make_shared<std::set<u32>>(std::move(nest.registers));
  }
}

}  // namespace gridlock::isa
