// The words for one symptom of a kernel, and the parts that word each kind of symptom.
#pragma once

#include <string>
#include <string_view>

#include "diagnose/defect.h"
#include "wording/memory_name.h"
#include "wording/terms.h"

namespace gridlock::wording {

using diagnose::Defect;
using diagnose::Diagnosis;
using diagnose::Remedy;
using diagnose::Symptom;

class Narrator {
 public:
  Narrator(const Symptom& symptom, const machine::Gpu& gpu, const report::Sources& files);

  const Symptom& symptom() const { return symptom_; }
  const machine::Gpu& gpu() const { return gpu_; }
  const report::Sources& sources() const { return sources_; }
  bool spans_devices() const { return symptom_.run->scope_of_all() == isa::Scope::kSystem; }
  std::string_view widest_scope() const { return spans_devices() ? "system" : "device"; }
  Dialect dialect() const { return dialect_; }
  Terms terms() const { return terms_of(dialect_); }
  bool opencl() const { return dialect_ == Dialect::kOpenCl; }
  std::string_view say(std::string_view cuda, std::string_view opencl) const;
  std::string_view block() const { return terms().block; }
  std::string_view thread() const { return terms().thread; }
  std::string_view barrier() const { return terms().barrier; }

  std::string who(const machine::Place& place) const;  // "block 3, thread 7"
  std::string threads(std::uint64_t count) const;      // "32 threads"
  Location at(const machine::Place& place, std::string role, std::string text) const;
  Location access_at(const machine::Place& place, bool wrote) const;
  MemoryName name(const machine::Subject& subject, const machine::Place& place) const;

  // With the kind, kernel and count, and `what` followed by " in KERNEL".
  report::Finding finding(std::string_view what) const;

 private:
  check::Conflict::Thread thread_of(const machine::Place& place) const;

  const Symptom& symptom_;
  const machine::Gpu& gpu_;
  const report::Sources& sources_;
  Dialect dialect_;
};

struct WordedRemedy {
  std::string text;
  std::optional<report::Edit> edit{};
};

report::Finding describe_race(const Narrator& narrator, const Defect& defect);
report::Finding describe_fault(const Narrator& narrator, const machine::Fault& fault,
                               const std::vector<Remedy>& remedies);
report::Finding describe_divergence(const Narrator& narrator, const machine::Fault& fault,
                                    const std::vector<Remedy>& remedies);
report::Finding describe_hang(const Narrator& narrator, const machine::Hang& hang,
                              const Diagnosis& diagnosis);
report::Fix describe_remedies(const Narrator& narrator, const std::vector<Remedy>& remedies);
std::vector<report::Timeline> describe_trace(const Narrator& narrator, const diagnose::Trace& trace,
                                             const std::vector<Remedy>& remedies);

}  // namespace gridlock::wording
