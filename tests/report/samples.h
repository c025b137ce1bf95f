#pragma once

#include "report/report.h"

namespace gridlock::report {

inline constexpr const char* kSampleSource =
    "void sum() {\n"
    "  atomicAdd(&arrivals, 1);\n"
    "  total = left + right;\n"
    "}\n";

inline Finding sample_race() {
  return {
      .cause = Cause::kMissingAcquire,
      .kernel = "sum<int>",
      .message = "data race on nodes[5] in sum<int>",
      .count = 31,
      .locations = {{.role = "read",
                     .file = "src/app.cu",
                     .line = 3,
                     .inner = {{"/usr/local/cuda/include/cub/agent.cuh", 70, 1, "_ZN3cub4loadEv"}},
                     .text = "read by block 3, thread 7",
                     .block = Dim3{3, 0, 0},
                     .thread = Dim3{7, 0, 0}},
                    {.role = "write",
                     .file = "src/app.cu",
                     .line = 3,
                     .text = "written by block 9, thread 2"}},
      .notes = {"The reader did not fence."},
      .fix = Fix{"add __threadfence() after line 2",
                 "src/app.cu",
                 2,
                 true,
                 {{Edit::Action::kInsertAfter, "src/app.cu", 2, 3, "__threadfence();"}}},
      .timelines = {
          {"block 9, thread 2", {{"write", "src/app.cu", 3, true, false}}},
          {"block 3, thread 7",
           {{"fence", "src/app.cu", 2, false, true}, {"read", "src/app.cu", 3, true, false}}}}};
}

inline Report sample_report() {
  Report report{.gpu = "fermi", .exit_code = 1, .findings = {sample_race()}, .checked_launches = 1};
  report.sources.add("src/app.cu", kSampleSource);
  return report;
}

}  // namespace gridlock::report
