#include "api/driver/call.h"

#include <utility>

#include "api/common/exports.h"
#include "api/common/process.h"

namespace gridlock::driver {
namespace {

CUresult run(std::string_view symbol, Needs needs, Body body) {
  const std::string_view name = without_version(symbol);
  Failure failure = attempt(name, needs, body);
  if (!failure.reason.empty()) {
    api::call_failed(name, api::error_name(api::error_names(), failure.error),
                     std::move(failure.reason), std::move(failure.harm));
  }
  return failure.error;
}

}  // namespace

CUresult call(std::string_view symbol, Body body) { return run(symbol, Needs::kDevice, body); }

CUresult query(std::string_view symbol, Body body) { return run(symbol, Needs::kNothing, body); }

}  // namespace gridlock::driver
