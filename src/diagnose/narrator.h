// The words that findings share: for threads, memory and lines, in CUDA's terms or OpenCL's.
#pragma once

#include <string>
#include <string_view>

#include "diagnose/diagnosis.h"

namespace gridlock::diagnose {

class Narrator {
 public:
  Narrator(const Symptom& symptom, const machine::Gpu& gpu, const report::Sources& files);

  const Symptom& symptom() const { return symptom_; }
  const machine::Gpu& gpu() const { return gpu_; }
  const report::Sources& sources() const { return sources_; }
  bool opencl() const { return symptom_.in_opencl(); }
  std::string_view say(std::string_view cuda, std::string_view opencl) const;
  std::string_view block() const { return say("block", "work-group"); }
  std::string_view thread() const { return say("thread", "work-item"); }
  std::string_view barrier() const { return say("__syncthreads()", "barrier()"); }

  std::string who(const machine::Place& place) const;  // "block 3, thread 7"
  std::string threads(std::uint64_t count) const;      // "32 threads"
  // Where the kernel has no line of the user's, the host line that launched it.
  Location at(const machine::Place& place, std::string role, std::string text) const;
  Location access_at(const machine::Place& place, bool wrote) const;

  std::string memory(const machine::Subject& subject, const machine::Place& place) const;
  std::string element(const machine::Subject& subject, const machine::Place& place) const;
  // "The 4 bytes are at offset 132 of tile, which has 4224 bytes."; empty if that says nothing new.
  std::string extent(const machine::Subject& subject, const machine::Place& place) const;

  // With the kind, kernel, count, and `what` followed by " in KERNEL".
  report::Finding finding(std::string_view what) const;

 private:
  struct Named {
    std::string name;  // empty if it has none
    std::int64_t offset = 0;
    std::uint64_t size = 0;
    std::uint32_t element_size = 0;
    bool is_argument = false;
  };
  Named named(const machine::Subject& subject, const machine::Place& place) const;

  const Symptom& symptom_;
  const machine::Gpu& gpu_;
  const report::Sources& sources_;
};

std::string file_and_line(const Location& location);
inline report::Fix advice(std::string text, const Location& at) {
  return {std::move(text), at.file, at.line};
}

report::Finding describe_race(const Narrator& narrator, const Diagnosis& diagnosis,
                              const machine::Outcome& replay);
report::Finding describe_fault(const Narrator& narrator, const machine::Fault& fault);
report::Finding describe_hang(const Narrator& narrator, const machine::Hang& hang,
                              report::Cause cause);
report::Fix describe_remedies(const Narrator& narrator, const std::vector<Remedy>& remedies);

}  // namespace gridlock::diagnose
