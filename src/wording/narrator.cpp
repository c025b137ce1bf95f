#include "wording/narrator.h"

#include <fmt/core.h>

#include "wording/python_terms.h"

namespace gridlock::wording {

using machine::Place;

Narrator::Narrator(const Symptom& symptom, const machine::Gpu& gpu, const report::Sources& files)
    : symptom_(symptom),
      gpu_(gpu),
      sources_(symptom.launch().sources ? *symptom.launch().sources : files),
      dialect_(dialect_of(symptom.launch().language)) {
  dialect_ = python_dialect(sources_, locate(symptom.site(symptom.place()))).value_or(dialect_);
}

std::string_view Narrator::say(std::string_view cuda, std::string_view in_opencl) const {
  return opencl() ? in_opencl : cuda;
}

check::Conflict::Thread Narrator::thread_of(const Place& place) const {
  return {&symptom_.run->grid_of_block(place.block), place};
}

std::string Narrator::who(const Place& place) const { return wording::who(thread_of(place)); }

std::string Narrator::threads(std::uint64_t count) const {
  return fmt::format("{} {}{}", count, thread(), count == 1 ? "" : "s");
}

Location Narrator::at(const Place& place, std::string role, std::string text) const {
  return thread_at(thread_of(place), locate(symptom_.site(place)), std::move(role),
                   std::move(text));
}

Location Narrator::access_at(const Place& place, bool wrote) const {
  return describe_access(symptom_.access(place, wrote));
}

MemoryName Narrator::name(const machine::Subject& subject, const Place& place) const {
  const machine::Grid& grid = symptom_.run->grid_of_block(place.block);
  return {subject, {grid.launch}, sources_, &grid, locate(symptom_.site(place))};
}

report::Finding Narrator::finding(std::string_view what) const {
  return {.kind = symptom_.key.kind,
          .kernel = symptom_.key.kernel,
          .message = fmt::format("{} in {}", what, symptom_.key.kernel),
          .count = symptom_.count};
}

}  // namespace gridlock::wording
