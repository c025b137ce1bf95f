// How a checked process tells the command what it found. Everything is in a file by the time a
// call returns, so a crash loses nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "report/filters/suppressions.h"
#include "report/finding.h"
#include "report/settings.h"

namespace gridlock::report {

// The most findings, all different, that one process may have.
inline constexpr std::size_t kMaxFindings = 1000;

// One for a process, made when it first uses the GPU. Any thread may call it. If it can't write,
// it says so and exits, for a check that can't report must not pass.
class Recorder {
 public:
  explicit Recorder(const Settings& settings);
  ~Recorder();

  // Call it once for each launch that is about to run. False means "run it unchecked" (--kernel,
  // --repeats). Past --max-launches it ends the process instead. `symbol` is the name in the PTX.
  bool admit(std::string_view symbol, const Dim3& grid, const Dim3& block);
  // Whether --kernel leaves out the kernel of this name. Findings in such a kernel are dropped.
  bool leaves_out(std::string_view kernel) const;
  // Where the device is, for the case that it gets no further. No kernel means that it is idle.
  void running(std::string_view kernel, const Location& location = {});
  // Counts a launch that has run to its end.
  void finished(bool checked);
  // Likewise for an operation that a stand-in library ran itself, such as a GEMM.
  void finished_library_operation();

  // A repeat only adds its count, with no system call. Under --stop-at-first, an error that is
  // not suppressed ends the process.
  void finding(const Finding& finding);

  // Whether finding() would end the process.
  bool stops_at(const Finding& finding) const;

  // Records a finding that may yet be replaced or withdrawn. It is reported if the process ends, in
  // whatever way, without having settled it. A key that is open already is left as it is.
  void sight(const std::string& key, const Finding& finding);
  void settle(const std::string& key);

  // The suppressions that the command may apply to such a finding.
  Candidates candidates(const Finding& finding) const;

  // Stops the whole check, with exit 2. `reason` is as in Unsupported.
  [[noreturn]] void unsupported(std::string_view reason, const Location& location = {});

  // Keeps the verdict from being clean, since some work may not have run. Worded like a note.
  void incomplete(std::string_view reason);

  // Something for the user that is no finding: lower case, no full stop. Each is shown once.
  void note(std::string_view text);

  // The text of a source that is in no file, for quoting. `name` is the file in its locations;
  // different texts need different names. `origin` finds the line of the program that gave it.
  void source(std::string_view name, std::string_view text,
              const std::function<Location()>& origin = {});

  // Of the launch last admitted. It costs two stores.
  void progress(std::uint64_t blocks_done, std::uint64_t blocks);

  // All work has run and is reported. A process that never says so is not called clean.
  // Records may still follow. It does nothing in a forked child.
  void end();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gridlock::report
