#include "report/formats/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "report/formats/json_parts.h"
#include "report/names.h"

namespace gridlock::report {
namespace {

constexpr auto kActionNames =
    std::to_array<std::string_view>({"insert-before", "insert-after", "replace", "split"});
constexpr auto kVerdictNames =
    std::to_array<std::string_view>({"clean", "errors", "not-checked", "program-failed"});
constexpr int kDeepestNesting = 32;

// Leaves `value` as it is if the field is absent or null.
template <class T>
void get(const Json& json, const char* field, T& value) {
  if (json.contains(field) && !json[field].is_null()) json[field].get_to(value);
}

template <class T>
void get(const Json& json, const char* field, std::optional<T>& value) {
  if (json.contains(field) && !json[field].is_null()) json[field].get_to(value.emplace());
}

template <class Enum, size_t N>
Enum get_name(const Json& json, const char* field, const std::array<std::string_view, N>& names) {
  std::string text;
  get(json, field, text);
  if (const std::optional<Enum> value = from_name<Enum>(names, text)) return *value;
  throw std::runtime_error(fmt::format("'{}' is not a known {}", text, field));
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// Callers are locations too, so that a tool which marks each location marks them. They come last.
Json with_callers(const std::vector<Location>& locations) {
  Json json = locations;
  for (size_t index = 0; index < locations.size(); ++index) {
    for (const Frame& caller : locations[index].callers) {
      json.push_back(as_location(caller));
      json.back()["caller_of"] = index;
    }
  }
  return json;
}

}  // namespace

void to_json(Json& json, const Edit& edit) {
  json = {{"action", kActionNames.at(static_cast<size_t>(edit.action))},
          {"file", edit.file},
          {"line", edit.line},
          {"column", edit.column},
          {"text", edit.text}};
  if (edit.action == Edit::Action::kReplace) json["replaced"] = edit.replaced;
}

void from_json(const Json& json, Edit& edit) {
  edit.action = get_name<Edit::Action>(json, "action", kActionNames);
  get(json, "file", edit.file);
  get(json, "line", edit.line);
  get(json, "column", edit.column);
  get(json, "text", edit.text);
  get(json, "replaced", edit.replaced);
}

void to_json(Json& json, const Fix& fix) {
  json = {{"text", fix.text},
          {"file", fix.file},
          {"line", fix.line},
          {"verified", fix.verified},
          {"edits", fix.edits}};
  if (!fix.example.empty()) json["example"] = fix.example;
}

void from_json(const Json& json, Fix& fix) {
  get(json, "text", fix.text);
  get(json, "file", fix.file);
  get(json, "line", fix.line);
  get(json, "verified", fix.verified);
  get(json, "edits", fix.edits);
  get(json, "example", fix.example);
}

void to_json(Json& json, const Timeline::Step& step) {
  json = {{"action", step.action},
          {"file", step.file},
          {"line", step.line},
          {"involved", step.involved},
          {"missing", step.missing}};
}

void from_json(const Json& json, Timeline::Step& step) {
  get(json, "action", step.action);
  get(json, "file", step.file);
  get(json, "line", step.line);
  get(json, "involved", step.involved);
  get(json, "missing", step.missing);
}

void to_json(Json& json, const Timeline& timeline) {
  json = {{"thread", timeline.thread}, {"steps", timeline.steps}};
}

void from_json(const Json& json, Timeline& timeline) {
  get(json, "thread", timeline.thread);
  get(json, "steps", timeline.steps);
}

void to_json(Json& json, const Finding& finding) {
  json = {{"kind", name(finding.kind)},
          {"cause", finding.cause == Cause::kNone ? Json() : Json(name(finding.cause))},
          {"severity", name(finding.severity)},
          {"kernel", finding.kernel},
          {"message", finding.message},
          {"count", finding.count},
          {"locations", with_callers(finding.locations)},
          {"notes", finding.notes}};
  if (finding.fix) json["fix"] = *finding.fix;
  if (finding.seed) json["seed"] = *finding.seed;
  if (!finding.test.empty()) json["test"] = finding.test;
  if (!finding.timelines.empty()) json["timelines"] = finding.timelines;
}

void from_json(const Json& json, Finding& finding) {
  finding.kind = get_name<Kind>(json, "kind", kKindNames);
  finding.cause = get_name<Cause>(json, "cause", kCauseNames);
  finding.severity = get_name<Severity>(json, "severity", kSeverityNames);
  get(json, "kernel", finding.kernel);
  get(json, "message", finding.message);
  get(json, "count", finding.count);
  for (const Json& location : json.value("locations", Json::array())) {
    if (!location.contains("caller_of")) {
      finding.locations.push_back(location.get<Location>());
    } else if (const auto callee = location["caller_of"].get<size_t>();
               callee < finding.locations.size()) {
      finding.locations[callee].callers.push_back(location.get<Frame>());
    } else {
      throw std::runtime_error("a caller names no location");
    }
  }
  get(json, "notes", finding.notes);
  get(json, "fix", finding.fix);
  get(json, "seed", finding.seed);
  get(json, "timelines", finding.timelines);
  get(json, "test", finding.test);
}

void to_json(Json& json, const SuppressedFinding& hit) {
  json = hit.finding;
  json["suppressed_by"] = hit.by;
  json["reason"] = hit.reason;
}

void from_json(const Json& json, SuppressedFinding& hit) {
  json.get_to(hit.finding);
  get(json, "suppressed_by", hit.by);
  get(json, "reason", hit.reason);
}

void to_json(Json& json, const Refusal& refusal) {
  json = {{"reason", refusal.reason}, {"location", refusal.location}};
}

void from_json(const Json& json, Refusal& refusal) {
  get(json, "reason", refusal.reason);
  get(json, "location", refusal.location);
}

void to_json(Json& json, const GpuRun& run) {
  json = {{"gpu", run.gpu},       {"exit_code", or_null(run.exit_code)}, {"findings", run.findings},
          {"output", run.output}, {"last_line", run.last_line},          {"unlucky", run.unlucky}};
}

void from_json(const Json& json, GpuRun& run) {
  get(json, "gpu", run.gpu);
  get(json, "exit_code", run.exit_code);
  get(json, "findings", run.findings);
  get(json, "output", run.output);
  get(json, "last_line", run.last_line);
  get(json, "unlucky", run.unlucky);
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string to_json_text(const Report& report) {
  Json json = {{"version", kReportVersion},
               {"verdict", kVerdictNames.at(static_cast<size_t>(report.verdict()))},
               {"gpu", report.gpu},
               {"seed", report.seed},
               {"program", {{"exit_code", or_null(report.exit_code)}}},
               {"launches",
                {{"checked", report.checked_launches},
                 {"unchecked", report.unchecked_launches},
                 {"library", report.library_operations}}},
               {"findings", report.findings},
               {"suppressed", report.suppressed},
               {"unused_suppressions", report.unused_suppressions},
               {"unsupported", report.unsupported},
               {"incomplete", report.incomplete},
               {"notes", report.notes}};
  if (!report.stopped_by.empty()) json["program"]["stopped_by"] = report.stopped_by;
  if (!report.program.empty()) json["program"]["file"] = report.program;
  if (!report.gpus.empty()) {
    json["gpus"] = report.gpus;
    json["difference"] = report.difference;
  }
  if (!report.sources.strings().empty()) json["sources"] = report.sources.strings();
  if (!report.origins.empty()) json["origins"] = report.origins;
  return dump(json, 2);
}

Report report_from_json(std::string_view text) try {
  const Json json = Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
    if (depth > kDeepestNesting) throw std::runtime_error("it is nested too deeply for a report");
    return true;
  });
  if (!json.contains("version") || !json.contains("findings") || !json["findings"].is_array()) {
    throw std::runtime_error("it is not a report of gridlock's");
  }
  if (json["version"] != kReportVersion) {
    throw std::runtime_error(fmt::format("it has version {}, and this gridlock reads version {}",
                                         json["version"].dump(), kReportVersion));
  }
  Report report;
  get(json, "gpu", report.gpu);
  get(json, "seed", report.seed);
  get(json.at("program"), "exit_code", report.exit_code);
  get(json.at("program"), "stopped_by", report.stopped_by);
  get(json.at("program"), "file", report.program);
  get(json, "origins", report.origins);
  const Json launches = json.value("launches", Json::object());
  get(launches, "checked", report.checked_launches);
  get(launches, "unchecked", report.unchecked_launches);
  get(launches, "library", report.library_operations);
  get(json, "findings", report.findings);
  get(json, "suppressed", report.suppressed);
  get(json, "unused_suppressions", report.unused_suppressions);
  get(json, "unsupported", report.unsupported);
  get(json, "incomplete", report.incomplete);
  get(json, "notes", report.notes);
  get(json, "gpus", report.gpus);
  get(json, "difference", report.difference);
  for (const GpuRun& run : report.gpus) {
    const auto is_known = [&](size_t index) { return index < report.findings.size(); };
    if (!std::ranges::all_of(run.findings, is_known) || !std::ranges::all_of(run.unlucky, is_known))
      throw std::runtime_error("a GPU names no finding");
  }
  std::map<std::string, std::string> sources;
  get(json, "sources", sources);
  for (const auto& [file, source] : sources) report.sources.add(file, source);
  return report;
} catch (const Json::exception& error) {
  throw std::runtime_error(error.what());
}

}  // namespace gridlock::report

namespace gridlock {

using report::get;

void to_json(Json& json, const Frame& frame) {
  json = {{"file", frame.file},
          {"line", frame.line},
          {"column", frame.column},
          {"function", frame.function}};
}

void from_json(const Json& json, Frame& frame) {
  get(json, "file", frame.file);
  get(json, "line", frame.line);
  get(json, "column", frame.column);
  get(json, "function", frame.function);
}

void to_json(Json& json, const Location& location) {
  json = {{"role", location.role},
          {"file", location.file},
          {"line", location.line},
          {"column", location.column},
          {"text", location.text}};
  if (location.block) json["block"] = *location.block;
  if (location.thread) json["thread"] = *location.thread;
  if (!location.inner.empty()) json["inner"] = location.inner;
}

void from_json(const Json& json, Location& location) {
  get(json, "role", location.role);
  get(json, "file", location.file);
  get(json, "line", location.line);
  get(json, "column", location.column);
  get(json, "text", location.text);
  get(json, "block", location.block);
  get(json, "thread", location.thread);
  get(json, "inner", location.inner);
}

}  // namespace gridlock
