#include "report/formats/sarif.h"

#include <fmt/core.h>

#include <cctype>

#include "report/formats/json_parts.h"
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
  std::string text = path.starts_with('/') ? "file://" : "";
  for (const unsigned char c : path) {
    const bool plain = std::isalnum(c) != 0 || std::string_view("/-._~").find(c) != path.npos;
    text += plain ? std::string(1, c) : fmt::format("%{:02X}", c);
  }
  return text;
}

// Null for a location with no file at all.
Json sarif_location(const Location& location, const Sources& sources) {
  const bool in_library = location.file.empty() && !location.inner.empty();
  const Frame frame = in_library ? location.inner.front() : Frame{location.file, location.line};
  if (frame.file.empty()) return {};
  Json physical = {{"artifactLocation", {{"uri", uri(frame.file)}}}};
  if (frame.line > 0) physical["region"] = {{"startLine", frame.line}};
  if (const auto text = sources.line(frame.file, frame.line)) {
    physical["region"]["snippet"] = message(*text);
  }
  Json json = {{"physicalLocation", physical}};
  if (!location.text.empty()) json["message"] = message(location.text);
  return json;
}

// In a result's message, square brackets would start a link.
std::string story(const Finding& finding) {
  std::string text = headline(finding) + ".";
  for (const std::string& note : finding.notes) text += " " + note;
  if (finding.fix) text += fmt::format(" Fix: {}.", advice(finding));
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

Json result(const Finding& finding, const Sources& sources) {
  Json json = {{"ruleId", name(finding.kind)},
               {"ruleIndex", static_cast<int>(finding.kind)},
               {"level", name(finding.severity)},
               {"message", message(story(finding))},
               {"occurrenceCount", std::max<std::uint64_t>(finding.count, 1)},
               {"properties", {{"kernel", finding.kernel}, {"cause", name(finding.cause)}}}};
  int related = 0;
  for (const Location& location : finding.locations) {
    Json place = sarif_location(location, sources);
    if (place.is_null()) continue;
    if (!json.contains("locations")) {
      json["locations"].push_back(place);
    } else {
      place["id"] = ++related;
      json["relatedLocations"].push_back(place);
    }
  }
  return json;
}

Json invocation(const Report& report) {
  Json notifications = Json::array();
  const auto notify = [&](const char* level, const std::string& text) {
    notifications.push_back({{"level", level}, {"message", message(text)}});
  };
  for (const Refusal& refusal : report.unsupported) {
    notify("error", refusal.reason);
    if (const Json place = sarif_location(refusal.location, report.sources); !place.is_null()) {
      notifications.back()["locations"].push_back(place);
    }
  }
  for (const std::string& reason : report.incomplete) notify("error", reason);
  for (const std::string& note : report.notes) notify("note", note);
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
  Json results = Json::array();
  for (const Finding& finding : report.findings) results.push_back(result(finding, report.sources));
  for (const auto& [finding, by, reason] : report.suppressed) {
    results.push_back(result(finding, report.sources));
    results.back()["suppressions"].push_back(
        {{"kind", "external"},
         {"justification", reason.empty() ? by : fmt::format("{}: {}", by, reason)}});
  }

  Json run;
  run["tool"]["driver"] = {{"name", "gridlock"}, {"version", GRIDLOCK_VERSION}, {"rules", rules}};
  run["invocations"].push_back(invocation(report));
  run["results"] = results;
  run["properties"] = {{"gpu", report.gpu}, {"seed", report.seed}};
  return dump({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
               {"version", "2.1.0"},
               {"runs", Json::array({run})}},
              2);
}

}  // namespace gridlock::report
