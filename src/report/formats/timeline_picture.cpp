// Time runs downwards. Each lane starts below the one before, as the threads would have to run for
// the first one's work to be ordered before the next one's.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "report/formats/html.h"
#include "report/formats/printable.h"

namespace gridlock::report {
namespace {

constexpr int kLaneWidth = 320;
constexpr int kBoxWidth = 180;
constexpr int kBoxHeight = 38;
constexpr int kRowHeight = 50;
constexpr int kHeadingHeight = 36;
constexpr size_t kLongestLabel = 26;
constexpr size_t kLongestFile = 20;  // its line number follows it

struct Point {
  int x = 0;
  int y = 0;
};

// For a finding with no timelines of its own: a lane for each thread or call that it names.
std::vector<Timeline> timelines_of(const Finding& finding) {
  if (!finding.timelines.empty()) return finding.timelines;
  std::vector<Timeline> timelines;
  for (const Location& location : finding.locations) {
    const auto index = [](const Dim3& i) {
      return i[1] + i[2] == 0 ? std::to_string(i[0]) : fmt::format("({},{},{})", i[0], i[1], i[2]);
    };
    std::string who = location.block ? "block " + index(*location.block) : "host";
    if (location.block && location.thread) who += ", thread " + index(*location.thread);
    if (timelines.empty() || !location.thread || timelines.back().thread != who)
      timelines.push_back({who});
    timelines.back().steps.push_back({location.role, location.file, location.line, true});
  }
  return timelines;
}

std::string label(const char* style, Point at, std::string_view text) {
  return fmt::format("<text class=\"{}\" x=\"{}\" y=\"{}\">{}</text>\n", style, at.x, at.y,
                     html_text(text));
}

std::string box(const Timeline::Step& step, Point centre) {
  const char* style = step.missing ? "missing" : step.involved ? "involved" : "step";
  const std::string file = std::filesystem::path(step.file).filename();
  return fmt::format("<rect class=\"{}\" x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" rx=\"6\"/>\n",
                     style, centre.x - kBoxWidth / 2, centre.y - kBoxHeight / 2, kBoxWidth,
                     kBoxHeight) +
         label("action", {centre.x, centre.y - 2},
               clipped(step.missing ? "missing " + step.action : step.action, kLongestLabel)) +
         label("place", {centre.x, centre.y + 12},
               file.empty() ? "" : fmt::format("{}:{}", clipped(file, kLongestFile), step.line));
}

std::string missing_edge(Point from, Point to, std::string_view words) {
  from.x += kBoxWidth / 2;
  to.x -= kBoxWidth / 2;
  const int middle = (from.x + to.x) / 2;
  return fmt::format("<path class=\"edge\" d=\"M{0} {1} C{2} {1} {2} {4} {3} {4}\"/>\n", from.x,
                     from.y, middle, to.x - 9, to.y) +
         fmt::format("<path class=\"head\" d=\"M{} {} l-10 -5 v10 z\"/>\n", to.x, to.y) +
         label("edge-label", {middle, (from.y + to.y) / 2 + 4}, words);
}

}  // namespace

std::string timeline_picture(const Finding& finding) {
  const std::vector<Timeline> timelines = timelines_of(finding);
  if (timelines.size() < 2) return "";
  int height = kHeadingHeight;
  for (const Timeline& timeline : timelines) height += kRowHeight * timeline.steps.size();

  std::string shapes;
  std::vector<Point> involved;  // the first such step of each lane
  Point at{kBoxWidth / 2 + 30, kHeadingHeight + kRowHeight / 2};
  for (const Timeline& timeline : timelines) {
    shapes += label("thread", {at.x, 20}, clipped(timeline.thread, 2 * kLongestLabel));
    shapes += fmt::format("<path class=\"lane\" d=\"M{} {} V{}\"/>\n", at.x, 28, height);
    for (const Timeline::Step& step : timeline.steps) {
      shapes += box(step, at);
      if (step.involved && (involved.empty() || involved.back().x != at.x)) involved.push_back(at);
      at.y += kRowHeight;
    }
    at.x += kLaneWidth;
  }
  const bool race = finding.kind == Kind::kDataRace || finding.kind == Kind::kVolatileRace;
  if (involved.size() >= 2 && (race || finding.kind == Kind::kHang)) {
    shapes += missing_edge(involved[0], involved[1], race ? "not ordered" : "never released");
  }
  return fmt::format(
      "<svg role=\"img\" aria-label=\"What each thread did\" width=\"{}\" height=\"{}\">\n{}</svg>",
      std::max(at.x - kLaneWidth / 2, 0), height, shapes);
}

}  // namespace gridlock::report
