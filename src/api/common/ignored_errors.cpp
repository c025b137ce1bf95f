#include "api/common/ignored_errors.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

namespace gridlock::api {
namespace {

// A call that fails in a loop says the same each time.
constexpr std::ptrdiff_t kMostOfOneCall = 256;

std::string as_sentence(std::string clause) {
  clause.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(clause.front())));
  return clause + ".";
}

}  // namespace

void IgnoredErrors::add(Failure failure) {
  const std::lock_guard lock(mutex_);
  const auto alike = std::count_if(failures_.begin(), failures_.end(), [&](const Failure& other) {
    return other.call == failure.call && other.error == failure.error;
  });
  if (alike < kMostOfOneCall) failures_.push_back(std::move(failure));
}

void IgnoredErrors::forget_this_thread() {
  const std::lock_guard lock(mutex_);
  std::erase_if(failures_, [](const Failure& failure) {
    return failure.thread == std::this_thread::get_id();
  });
}

std::vector<report::Finding> IgnoredErrors::take() {
  const std::lock_guard lock(mutex_);
  std::vector<report::Finding> warnings;
  for (const Failure& failure : std::exchange(failures_, {})) {
    Location location = failure.line();
    location.role = "call";
    location.text = "failed with " + failure.error;
    report::Finding warning{
        .kind = report::Kind::kApiError,
        .severity = report::Severity::kWarning,
        .message = fmt::format("{} failed with {}, and the program never looked", failure.call,
                               failure.error),
        .locations = {location},
        .fix = report::Fix{"check for the error", location.file, location.line}};
    if (!failure.reason.empty()) warning.notes.push_back(as_sentence(failure.reason));
    warnings.push_back(std::move(warning));
  }
  return warnings;
}

}  // namespace gridlock::api
