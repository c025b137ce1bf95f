#include "api/common/failed_calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace gridlock::api {
namespace {

using Failure = FailedCalls::Failure;

// A call that fails in a loop says the same each time.
constexpr std::ptrdiff_t kMostOfOneCall = 256;

std::string as_sentence(std::string clause) {
  clause.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(clause.front())));
  return clause + ".";
}

report::Finding finding_of(const Failure& failure, report::Kind kind, std::string message,
                           const char* fix) {
  Location location = failure.line();
  location.role = "call";
  location.text = failure.error.empty() ? "called here" : "failed with " + failure.error;
  report::Finding finding{.kind = kind,
                          .message = std::move(message),
                          .locations = {location},
                          .fix = report::Fix{fix, location.file, location.line}};
  if (!failure.reason.empty()) finding.notes.push_back(as_sentence(failure.reason));
  return finding;
}

report::Finding misuse_of_memory(const Failure& failure) {
  using enum Harm::Memory;
  const Harm& harm = failure.harm;
  const auto [what, fix] =
      harm.memory == kOverrun
          ? std::pair{"out-of-bounds access", "check the size, or make the memory larger"}
      : harm.memory == kMapped
          ? std::pair{"use of a mapped buffer", "unmap the buffer before this command"}
      : harm.memory == kUseAfterFree
          ? std::pair{"use after free", "free the memory only after its last use"}
          : std::pair{"double free", "free the memory only once"};
  report::Finding finding = finding_of(failure, report::Kind::kOutOfBounds,
                                       fmt::format("{} in {}", what, failure.call), fix);
  if (harm.freed_at) {
    Location& freed = finding.locations.emplace_back(harm.freed_at());
    freed.role = "free";
    freed.text = "freed here";
  }
  return finding;
}

report::Finding work_left_undone(const Failure& failure, const UndoneWork& work) {
  const bool builds = work.kind == UndoneWork::Kind::kBuild;
  const std::string outcome = builds                                  ? "no later build succeeded"
                              : work.kind == UndoneWork::Kind::kGraph ? "no graph ran after that"
                              : work.kernel.empty()                   ? "its kernel never ran"
                                                    : work.kernel + " never ran after that";
  report::Finding finding =
      finding_of(failure, report::Kind::kApiError,
                 fmt::format("{} failed with {}, and {}", failure.call, failure.error, outcome),
                 builds ? "make the program build, so that its kernels are checked"
                        : "make the launch valid, so that it runs and is checked");
  finding.kernel = work.kernel;
  if (failure.harm.spoiled_at) {
    Location cause = failure.harm.spoiled_at();
    cause.role = "call";
    cause.text = "this call spoiled the capture";
    finding.fix = {
        "make this call before or after the capture, or capture in a mode that allows it",
        cause.file, cause.line};
    finding.locations.insert(finding.locations.begin(), std::move(cause));
  }
  if (work.line) {
    Location& launch = finding.locations.emplace_back(work.line());
    launch.role = "launch";
    launch.text = "this launch was lost";
  }
  return finding;
}

}  // namespace

void FailedCalls::add(Failure failure, bool is_dropped) {
  if (failure.harm.memory != Harm::Memory::kNone) {
    return recorder_.finding(misuse_of_memory(failure));
  }
  const std::lock_guard lock(mutex_);
  for (const UndoneWork& work : failure.harm.undone) sight(failure, work);
  // A warning that has led to an error is told as a part of that.
  if (failure.harm.spoiled_at && !failure.harm.undone.empty()) {
    const Location cause = failure.harm.spoiled_at();
    std::erase_if(dropped_, [&](const Failure& earlier) {
      const Location line = earlier.line();
      return cause.line != 0 && line.line == cause.line && line.file == cause.file;
    });
  }
  if (!is_dropped) return;
  const auto alike = std::ranges::count_if(dropped_, [&](const Failure& other) {
    return other.call == failure.call && other.error == failure.error;
  });
  if (alike < kMostOfOneCall) dropped_.push_back(std::move(failure));
}

// Each line has a finding of its own, or a suppression of one would hide the others.
void FailedCalls::sight(const Failure& failure, const UndoneWork& work) {
  const report::Finding finding = work_left_undone(failure, work);
  const Location& line = finding.locations.back();
  const std::string key = fmt::format("undone {} {} {}:{}", static_cast<int>(work.kind),
                                      work.symbol, line.file, line.line);
  if (undone_[{work.kind, work.symbol}].insert(key).second) recorder_.sight(key, finding);
}

void FailedCalls::succeeded(UndoneWork::Kind kind, const std::string& symbol) {
  const std::lock_guard lock(mutex_);
  if (undone_.empty()) return;
  const auto earlier = undone_.extract({kind, symbol});
  if (!earlier) return;
  for (const std::string& key : earlier.mapped()) recorder_.settle(key);
}

void FailedCalls::errors_were_read() {
  const std::lock_guard lock(mutex_);
  std::erase_if(dropped_, [](const Failure& failure) {
    return failure.thread == std::this_thread::get_id();
  });
}

void FailedCalls::warn_of_dropped() {
  const std::lock_guard lock(mutex_);
  for (const Failure& failure : std::exchange(dropped_, {})) {
    const bool is_an_error = std::ranges::any_of(failure.harm.undone, [&](const UndoneWork& work) {
      return undone_.contains({work.kind, work.symbol});
    });
    if (is_an_error) continue;
    report::Finding warning = finding_of(
        failure, report::Kind::kApiError,
        fmt::format("{} failed with {}, and the program never looked", failure.call, failure.error),
        "check for the error");
    warning.severity = report::Severity::kWarning;
    recorder_.finding(warning);
  }
}

}  // namespace gridlock::api
