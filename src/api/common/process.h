// What all APIs share in a checked process. It lives in libgridlock.so.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "api/common/harm.h"
#include "base/unsupported.h"
#include "device/platform.h"
#include "host/python_stack.h"
#include "report/finding.h"

namespace gridlock::api {

// Made on first use, with the settings that `gridlock check` passed. Finished at exit.
device::Platform& platform();

// Null until platform() has been called, and in a forked child.
device::Platform* platform_if_made();
// Of the platform, without making it: a program may count the devices, and then fork.
std::uint32_t device_count();
// Likewise, for a program that asks.
std::uint32_t tell_device_count();

// Runs and checks all queued work, and says that the process is done. Exit does this too.
void finish();
// For a Python that imports a GPU package. Lines of host code are then Python's. Such a package
// counts the devices by itself, so the user gets no note of that.
host::TracebackChannel enter_python();

// Records a finding that an API made itself.
void record(const report::Finding& finding);
// The text of a source that is in no file, for quoting.
void record_source(std::string_view name, std::string_view text);
// Tells the user something that is no finding, once.
void note(const std::string& text);

// Stops the check, which exits with 2. A reason with no line gets that of the current call.
[[noreturn]] void stop(const Unsupported& reason);

// The current call is about to return an error. If the caller's code provably drops the result,
// and errors_were_read() doesn't follow, that becomes an api-error warning at exit.
// `error` is its name, and `reason` a clause such as "a block may have at most 1024 threads".
// Harm is an error whatever the program does with the result.
void call_failed(std::string_view call, std::string_view error, std::string reason, Harm harm = {});
// Likewise for a call that has no result, such as a launch with <<<>>>.
void statement_failed(std::string_view call, std::string_view error, std::string reason,
                      const memory::HostLine& line, Harm harm);
// Likewise for a call whose result is not followed, so that only its harm counts.
void call_did_harm(std::string_view call, std::string_view error, std::string reason,
                   const memory::HostLine& line, Harm harm);
// Such work is now under way, so earlier failures of it are no errors.
void work_succeeded(UndoneWork::Kind kind, const std::string& symbol = {});
// This thread asked for its last error.
void errors_were_read();

}  // namespace gridlock::api
