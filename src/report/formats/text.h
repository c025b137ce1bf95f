// A report as text that reads like a compiler's. Every piece ends with a newline.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "report/report.h"

namespace gridlock::report {

class TextWriter {
 public:
  TextWriter(const Sources& sources, bool colour) : sources_(sources), colour_(colour) {}

  std::string finding(const Finding& finding) const;
  std::string refusal(const Refusal& refusal) const;
  std::string note(std::string_view text) const;
  // What follows the findings: suppressions, the table of GPUs, what went unchecked, the verdict.
  std::string summary(const Report& report) const;

 private:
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
