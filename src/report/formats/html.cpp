#include "report/formats/html.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/formats/printable.h"
#include "report/formats/text.h"
#include "report/names.h"

namespace gridlock::report {
namespace {

constexpr std::string_view kStyle =
#include "page_style.inc"
    ;
constexpr std::uint32_t kContextLines = 4;
constexpr size_t kLongestLine = 400;

std::string excerpt(const std::string& file, std::uint32_t line, const Sources& sources) {
  const std::vector<std::string>& lines = sources.lines(file);
  if (line == 0 || line > lines.size()) return "";
  std::string html = "<pre>";
  const size_t last = std::min<size_t>(size_t{line} + kContextLines, lines.size());
  for (size_t at = line > kContextLines ? line - kContextLines : 1; at <= last; ++at) {
    html += fmt::format("<span{}><i>{}</i>{}</span>", at == line ? " class=\"marked\"" : "", at,
                        html_text(clipped(lines[at - 1], kLongestLine)));
  }
  return html + "</pre>\n";
}

std::string locations(const Finding& finding, const Sources& sources) {
  std::string html;
  for (size_t at = 0; at < finding.locations.size(); ++at) {
    const Location& location = finding.locations[at];
    html += fmt::format("<h3><b>{}</b> {}</h3>\n", html_text(place(location)),
                        html_text(location.text));
    if (!location.inner.empty()) {
      html += "<details class=\"faint\"><summary>inside a library</summary>";
      for (const Frame& frame : location.inner) {
        html += fmt::format("{}:{}<br>", html_text(frame.file), frame.line);
      }
      html += "</details>\n";
    }
    const bool next_is_same =
        at + 1 < finding.locations.size() && place(finding.locations[at + 1]) == place(location);
    if (!next_is_same) html += excerpt(location.file, location.line, sources);
  }
  return html;
}

std::string section(const Finding& finding, const Sources& sources) {
  std::string html = fmt::format("<section>\n<h2><span class=\"{0}\">{0}:</span> {1}</h2>\n",
                                 name(finding.severity), html_text(headline(finding)));
  for (const std::string& note : finding.notes) html += fmt::format("<p>{}</p>\n", html_text(note));
  if (finding.fix) {
    html += fmt::format("<p><b class=\"fix\">fix:</b> {}</p>\n", html_text(advice(finding)));
  }
  html += fmt::format("<figure>{}</figure>\n", timeline_picture(finding));
  html += locations(finding, sources);
  html += fmt::format("<p class=\"faint\">Seen {} time{}.", finding.count,
                      finding.count == 1 ? "" : "s");
  if (finding.seed) html += fmt::format(" To see it again, use --seed {}.", *finding.seed);
  return html + "</p>\n</section>\n";
}

std::string gpu_table(const Report& report) {
  std::string html = "<table>\n<tr><th>GPU<th>Findings<th>Exit<th>Output\n";
  for (const GpuRun& run : report.gpus) {
    html += "<tr>";
    for (const std::string& cell : gpu_row(run, report)) html += "<td>" + html_text(cell);
    html += "\n";
  }
  return html + fmt::format("</table>\n<p>{}</p>\n", html_text(report.difference));
}

std::string list(std::string_view title, const std::vector<std::string>& items) {
  if (items.empty()) return "";
  std::string html = fmt::format("<section>\n<h2>{}</h2>\n<ul>\n", title);
  for (const std::string& item : items) html += fmt::format("<li>{}\n", html_text(item));
  return html + "</ul>\n</section>\n";
}

}  // namespace

std::string html_text(std::string_view text) {
  std::string html;
  for (const char c : printable(text)) {
    const bool special = std::string_view("&<>\"'").find(c) != text.npos;
    html += special ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return html;
}

std::string to_html(const Report& report) {
  std::string html = fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>gridlock: {0}</title>
<style>
{1}</style>
<h1>gridlock: {0}</h1>
)",
                                 html_text(conclusion(report)), kStyle);
  if (!report.gpus.empty()) html += gpu_table(report);

  std::vector<std::string> gaps = report.incomplete;
  for (const auto& [reason, location] : report.unsupported) {
    gaps.push_back(location.file.empty() ? reason : fmt::format("{}: {}", place(location), reason));
  }
  html += list("Not checked", gaps);
  for (const Finding& finding : report.findings) html += section(finding, report.sources);

  std::vector<std::string> suppressed;
  suppressed.reserve(report.suppressed.size());
  for (const SuppressedFinding& hit : report.suppressed) suppressed.push_back(headline(hit));
  return html + list("Suppressed", suppressed) +
         list("Unused suppressions", report.unused_suppressions) + list("Notes", report.notes) +
         "</html>\n";
}

}  // namespace gridlock::report
