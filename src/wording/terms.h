// The words that all findings share: for threads, lines and accesses, in each language.
#pragma once

#include <string>
#include <string_view>

#include "check/conflict.h"
#include "report/finding.h"

namespace gridlock::wording {

struct Terms {
  std::string_view block;
  std::string_view thread;
  std::string_view barrier;
  std::string_view sm;
};

constexpr Terms terms_of(report::Language language) {
  return language == report::Language::kOpenCl
             ? Terms{"work-group", "work-item", "barrier()", "compute unit"}
             : Terms{"block", "thread", "__syncthreads()", "SM"};
}

std::string file_and_line(const Location& location);
std::string who(const check::Conflict::Thread& thread);  // "block 3, thread 7"

// A thread at a line. Where the kernel has no line of the user's, the host's line that launched it.
Location thread_at(const check::Conflict::Thread& thread, Location line, std::string role,
                   std::string text);
// "read by block 3, thread 7", "written by cudaMemset" or "read by the host", at its line.
Location describe_access(const check::Conflict::Access& access);
// A kernel's name, or a call's.
std::string name_of(const check::StreamOperation& operation);

inline report::Fix advice(std::string text, const Location& at) {
  return {std::move(text), at.file, at.line};
}

}  // namespace gridlock::wording
