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

std::string excerpt(const std::string& file, std::uint32_t line, std::uint32_t context,
                    const Sources& sources) {
  const std::vector<std::string>& lines = sources.lines(file);
  if (line == 0 || line > lines.size()) return "";
  std::string html = "<pre>";
  const size_t last = std::min<size_t>(size_t{line} + context, lines.size());
  for (size_t at = line > context ? line - context : 1; at <= last; ++at) {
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
    if (next_is_same && finding.locations[at + 1].callers == location.callers) continue;
    html += excerpt(location.file, location.line, kContextLines, sources);
    for (const Frame& caller : location.callers) {
      html += fmt::format("<h3 class=\"faint\">called from <b>{}</b></h3>\n",
                          html_text(place(as_location(caller)))) +
              excerpt(caller.file, caller.line, 0, sources);
    }
  }
  return html;
}

std::string title_of(const Finding& finding) {
  return fmt::format("<span class=\"{0}\">{0}:</span> {1}", name(finding.severity),
                     html_text(headline(finding)));
}

std::string index_of(const std::vector<Finding>& findings) {
  if (findings.empty()) return "";
  std::string html = "<nav aria-label=\"Findings\">\n<ol>\n";
  for (size_t number = 0; const Finding& finding : findings) {
    html += fmt::format("<li><a href=\"#finding-{}\">{}</a> <span class=\"faint\">{}</span>\n",
                        ++number, title_of(finding),
                        finding.locations.empty() ? "" : html_text(place(finding.locations[0])));
  }
  return html + "</ol>\n</nav>\n";
}

std::string section(const Finding& finding, size_t number, const Sources& sources) {
  std::string html =
      fmt::format("<section id=\"finding-{0}\">\n<h2>{0}. {1}</h2>\n", number, title_of(finding));
  for (const std::string& note : finding.notes) html += fmt::format("<p>{}</p>\n", html_text(note));
  if (finding.fix) {
    html += fmt::format("<p><b class=\"fix\">fix:</b> {}</p>\n", html_text(advice(finding)));
    std::string example;
    for (const std::string& line : finding.fix->example)
      example += fmt::format("<span>  {}</span>", html_text(line));
    if (!example.empty()) html += fmt::format("<pre>{}</pre>\n", example);
  }
  if (const std::string picture = timeline_picture(finding); !picture.empty())
    html += fmt::format("<figure>{}</figure>\n", picture);
  html += locations(finding, sources);
  html += fmt::format("<p class=\"faint\">Seen {} time{}.", finding.count,
                      finding.count == 1 ? "" : "s");
  if (finding.seed) html += fmt::format(" To see it again, use --seed {}.", *finding.seed);
  return html + "</p>\n</section>\n";
}

std::string gpu_section(const Report& report) {
  std::string html = fmt::format(
      "<table>\n<caption>{}</caption>\n<tr><th>GPU<th>Findings<th>Exit<th>Output\n", kUsualTitle);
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
  html += index_of(report.findings);
  if (!report.gpus.empty())
    html += gpu_section(report) + list(kUnluckyTitle, unlucky_findings(report));

  std::vector<std::string> gaps = report.incomplete;
  for (const auto& [reason, location] : report.unsupported) {
    gaps.push_back(location.file.empty() ? reason : fmt::format("{}: {}", place(location), reason));
  }
  html += list("Not checked", gaps);
  for (size_t number = 0; const Finding& finding : report.findings)
    html += section(finding, ++number, report.sources);

  std::vector<std::string> suppressed;
  suppressed.reserve(report.suppressed.size());
  for (const SuppressedFinding& hit : report.suppressed) suppressed.push_back(headline(hit));
  return html + list("Suppressed", suppressed) +
         list("Unused suppressions", report.unused_suppressions) + list("Notes", report.notes) +
         "</html>\n";
}

}  // namespace gridlock::report
