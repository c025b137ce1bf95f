// A report as text that reads like a compiler's. Every piece ends with a newline.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "report/report.h"

namespace gridlock::report {

// "tesla, fermi and kepler"
std::string listed(const std::vector<std::string>& names);

inline constexpr std::string_view kUsualTitle = "What usually happens, with a real GPU's timing:";
inline constexpr std::string_view kUnluckyTitle = "Only an unlucky schedule shows these:";
// A line for each such finding, with the GPUs on which that is so.
std::vector<std::string> unlucky_findings(const Report& report);

class TextWriter {
 public:
  TextWriter(const Sources& sources, bool colour) : sources_(sources), colour_(colour) {}

  std::string finding(const Finding& finding) const;
  std::string refusal(const Refusal& refusal) const;
  std::string note(std::string_view text) const;
  // What follows the findings: suppressions, the table of GPUs, what went unchecked, the verdict.
  std::string summary(const Report& report) const;

 private:
  std::string quote(const std::string& file, std::uint32_t line) const;
  std::string paint(std::string_view code, std::string_view text) const;
  std::string location(const Location& location, const Location* previous) const;

  const Sources& sources_;
  bool colour_;
};

// Plain sentences, for the other writers too.
std::string headline(const Finding& finding);  // the message, and its cause
std::string place(const Location& location);   // "app.cu:21"
std::string advice(const Finding& finding);    // its fix, and whether that is verified
std::string conclusion(const Report& report);
std::string headline(const SuppressedFinding& hit);
// The GPU, its findings, the exit code and the output.
std::array<std::string, 4> gpu_row(const GpuRun& run, const Report& report);

}  // namespace gridlock::report
