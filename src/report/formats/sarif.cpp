#include "report/formats/sarif.h"

#include <fmt/core.h>

#include <cctype>

#include "report/formats/json_parts.h"
#include "report/formats/repository.h"
#include "report/formats/text.h"
#include "report/names.h"

namespace gridlock::report {
namespace {

// In the order of Kind.
constexpr auto kDescriptions = std::to_array<std::string_view>(
    {"Two accesses overlap, one writes, and nothing orders them",
     "Volatile accesses that nothing orders", "Threads of one block disagree about a barrier",
     "A warp operation whose mask does not match the lanes that take part",
     "A kernel that can never finish",
     "An access that is out of bounds, misaligned or after a free",
     "A value that nothing wrote is used", "A call failed, and the program never looked"});
static_assert(kDescriptions.size() == kKindNames.size());

Json message(std::string_view text) { return {{"text", text}}; }

std::string uri(std::string_view path) {
  std::string text;
  for (const unsigned char c : path) {
    const bool plain = std::isalnum(c) != 0 || std::string_view("/-._~").find(c) != path.npos;
    text += plain ? std::string(1, c) : fmt::format("%{:02X}", c);
  }
  return text;
}

Json sarif_location(const Frame& frame, std::string_view text,
                    const std::optional<std::string>& snippet) {
  Json physical = {{"artifactLocation", {{"uri", uri(frame.file)}}},
                   {"region", {{"startLine", std::max(frame.line, 1U)}}}};
  if (snippet) physical["region"]["snippet"] = message(*snippet);
  Json json = {{"physicalLocation", physical}};
  if (!text.empty()) json["message"] = message(text);
  return json;
}

// Those of the lines and their callers that are in the repository.
Json sarif_locations(const std::vector<Location>& locations, const Report& report,
                     const Repository& repository) {
  Json all = Json::array();
  const auto add = [&](const Location& location) {
    if (const std::optional<Frame> frame = repository.find({location.file, location.line})) {
      all.push_back(
          sarif_location(*frame, location.text, report.sources.line(location.file, location.line)));
    }
  };
  for (const Location& location : locations) add(location);
  for (const Location& location : locations) {
    for (const Frame& caller : location.callers) add(as_location(caller));
  }
  return all;
}

// In a result's message, square brackets would start a link.
std::string story(const Finding& finding) {
  std::string text = headline(finding) + ".";
  for (const std::string& note : finding.notes) text += " " + note;
  if (finding.fix) text += fmt::format(" Fix: {}.", advice(finding));
  for (const std::string& line : finding.fix.value_or(Fix{}).example) text += "\n    " + line;
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

Json result(const Finding& finding, const Report& report, const Repository& repository) {
  Json json = {{"ruleId", name(finding.kind)},
               {"ruleIndex", static_cast<int>(finding.kind)},
               {"level", name(finding.severity)},
               {"message", message(story(finding))},
               {"occurrenceCount", std::max<std::uint64_t>(finding.count, 1)},
               {"properties", {{"kernel", finding.kernel}, {"cause", name(finding.cause)}}}};
  Json places = sarif_locations(finding.locations, report, repository);
  if (places.empty()) places.push_back(sarif_location(repository.stand_in_for(finding), "", {}));
  json["locations"].push_back(places[0]);
  for (size_t id = 1; id < places.size(); ++id) {
    places[id]["id"] = id;
    json["relatedLocations"].push_back(places[id]);
  }
  return json;
}

Json invocation(const Report& report, const Repository& repository) {
  Json notifications = Json::array();
  const auto notify = [&](const char* level, const std::string& text) {
    notifications.push_back({{"level", level}, {"message", message(text)}});
  };
  for (const Refusal& refusal : report.unsupported) {
    notify("error", refusal.reason);
    if (Json places = sarif_locations({refusal.location}, report, repository); !places.empty())
      notifications.back()["locations"] = std::move(places);
  }
  for (const std::string& reason : report.incomplete) notify("error", reason);
  for (const std::string& note : report.notes) notify("note", note);
  // GitHub opens an alert for every result, even for one that SARIF marks as suppressed.
  for (const SuppressedFinding& hit : report.suppressed)
    notify("note", "suppressed: " + headline(hit));
  return {{"executionSuccessful", report.unsupported.empty() && report.incomplete.empty()},
          {"exitCode", static_cast<int>(report.verdict())},
          {"toolExecutionNotifications", notifications}};
}

}  // namespace

std::string to_sarif(const Report& report) {
  Json rules = Json::array();
  for (size_t kind = 0; kind < kKindNames.size(); ++kind) {
    rules.push_back(
        {{"id", kKindNames[kind]},
         {"shortDescription", message(kDescriptions[kind])},
         {"help", message(fmt::format("Run 'gridlock explain {}'.", kKindNames[kind]))}});
  }
  const Repository repository(report);
  Json results = Json::array();
  for (const Finding& finding : report.findings)
    results.push_back(result(finding, report, repository));

  Json run;
  run["tool"]["driver"] = {{"name", "gridlock"}, {"version", GRIDLOCK_VERSION}, {"rules", rules}};
  run["invocations"].push_back(invocation(report, repository));
  run["results"] = results;
  run["properties"] = {{"gpu", report.gpu}, {"seed", report.seed}};
  return dump({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
               {"version", "2.1.0"},
               {"runs", Json::array({run})}},
              2);
}

}  // namespace gridlock::report
