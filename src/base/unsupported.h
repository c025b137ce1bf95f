#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "base/location.h"

namespace gridlock {

// Stops the check, with exit 2: an instruction or call that gridlock lacks, or a limit passed.
// what() is the whole reason: "the instruction tex.2d.v4.f32.f32 is not supported".
class Unsupported : public std::runtime_error {
 public:
  explicit Unsupported(const std::string& reason, Location location = {})
      : std::runtime_error(reason), location_(std::move(location)) {}

  const Location& location() const { return location_; }

 private:
  Location location_;
};

}  // namespace gridlock
