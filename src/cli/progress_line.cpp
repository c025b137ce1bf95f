#include "cli/progress_line.h"

#include <fmt/core.h>

#include <utility>

#include "report/formats/printable.h"

namespace gridlock::cli {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kUntilFirstDraw{1000};
constexpr milliseconds kBetweenDraws{200};
constexpr milliseconds kBetweenLogLines{30'000};

}  // namespace

ProgressLine::ProgressLine(Console& console, const Collector& collector, std::string gpu)
    : console_(console),
      collector_(collector),
      gpu_(std::move(gpu)),
      next_(Clock::now() + (console.is_terminal() ? kUntilFirstDraw : kBetweenLogLines)) {}

void ProgressLine::update(const Progress& now) {
  if (Clock::now() < next_) return;
  next_ = Clock::now() + (console_.is_terminal() ? kBetweenDraws : kBetweenLogLines);
  // It shows only while kernels run, so that it doesn't cover a prompt of the program's.
  const bool is_running = !now.kernel.empty();
  if (now == std::exchange(last_, now) && !is_running) return console_.status("");
  std::string line =
      fmt::format("checking on {}: launch {}", gpu_,
                  now.checked_launches + now.unchecked_launches + (is_running ? 1 : 0));
  if (now.blocks > 0) line += fmt::format(", {} of {} blocks", now.blocks_done, now.blocks);
  if (is_running) line += ", in " + collector_.kernel_at(now.kernel, now.place);
  if (console_.is_terminal()) return console_.status(line);
  console_.print(fmt::format("gridlock: {}\n", report::printable(line)));
}

}  // namespace gridlock::cli
