// The files of a run's folder. One gridlock writes and reads them, so they carry no version.
#include "report/channel/record_file.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstdlib>
#include <stdexcept>

#include "report/formats/json_parts.h"
#include "report/settings.h"

namespace gridlock::report {
namespace {

constexpr std::string_view kSettingsFile = "settings.json";

// Calls `visit` with the name and the value of each setting that is stored.
template <class AnySettings, class Visit>
void for_each_setting(AnySettings& settings, Visit visit) {
  visit("gpu", settings.gpu);
  visit("seed", settings.seed);
  visit("schedules", settings.schedules);
  visit("devices", settings.devices);
  visit("jobs", settings.jobs);
  visit("usual_timing", settings.usual_timing);
  visit("kernel", settings.kernel);
  visit("repeats", settings.repeats);
  visit("max_launches", settings.max_launches);
  visit("stop_at_first", settings.stop_at_first);
  visit("warnings_as_errors", settings.warnings_as_errors);
  visit("default_suppressions", settings.default_suppressions);
  visit("suppression_files", settings.suppression_files);
}

}  // namespace

void write_settings(const Settings& settings) {
  Json json;
  for_each_setting(settings, [&](const char* field, const auto& value) { json[field] = value; });
  write_file(settings.folder / kSettingsFile, dump(json));
}

std::optional<Settings> settings_from_environment() {
  const char* folder = std::getenv(kRunVariable);
  if (folder == nullptr) return std::nullopt;
  Settings settings{.folder = folder};
  const std::optional<std::string> text = try_read_file(settings.folder / kSettingsFile);
  if (!text) return std::nullopt;
  const Json json = Json::parse(*text);
  for_each_setting(settings, [&](const char* field, auto& value) {
    if (json.contains(field)) json[field].get_to(value);
  });
  return settings;
}

std::string encode(const Record& record) {
  Json json = {{"type", record.type}, {"name", record.name}, {"text", record.text}};
  if (record.type == Record::Type::kUnsupported || record.type == Record::Type::kSource)
    json["location"] = record.location;
  if (record.type == Record::Type::kFinding || record.type == Record::Type::kRepeat ||
      record.type == Record::Type::kSighting) {
    json["finding"] = record.finding;
    json["reach"] = record.finding.reach;
    json["is_unlucky"] = record.finding.is_unlucky;
    json["has_stale_read"] = record.finding.has_stale_read;
  }
  return dump(json);
}

Record decode(std::string_view line) try {
  const Json json = Json::parse(line);
  Record record;
  json.at("type").get_to(record.type);
  json.at("name").get_to(record.name);
  json.at("text").get_to(record.text);
  if (json.contains("location")) json.at("location").get_to(record.location);
  if (json.contains("finding")) {
    json.at("finding").get_to(record.finding);
    json.at("reach").get_to(record.finding.reach);
    json.at("is_unlucky").get_to(record.finding.is_unlucky);
    json.at("has_stale_read").get_to(record.finding.has_stale_read);
  }
  return record;
} catch (const Json::exception& error) {
  throw std::runtime_error(error.what());
}

std::filesystem::path record_file(const std::filesystem::path& folder, std::size_t number) {
  return folder / fmt::format("{}.records", number);
}

void Unmap::operator()(Tally* tally) const { munmap(tally, sizeof(Tally)); }

SharedTally map_tally(const Descriptor& file, const std::filesystem::path& path) {
  void* memory = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) throw_errno("map", path);
  return SharedTally(static_cast<Tally*>(memory));
}

}  // namespace gridlock::report
