// The findings for what is wrong inside kernels.
#pragma once

#include <map>

#include "diagnose/defect.h"
#include "report/sources.h"

namespace gridlock::wording {

// It keeps each finding, since a program may show one defect in thousands of launches.
class DefectDescriber {
 public:
  explicit DefectDescriber(const machine::Gpu& gpu) : gpu_(gpu) {}

  report::Finding describe(const diagnose::Defect& defect);

 private:
  report::Finding describe_alone(const diagnose::Defect& defect) const;
  const report::Finding& remembered(const diagnose::Defect& defect);
  void add_consequences(const diagnose::Defect& defect, report::Finding& finding);

  const machine::Gpu& gpu_;
  report::Sources files_;
  std::map<diagnose::Symptom::Key, report::Finding> findings_;
  std::map<diagnose::Symptom::Key, report::Finding> consequences_;  // with no diagnosis
};

// Why the check is not whole, when a kernel that it leaves out has not finished.
std::string left_out_failure(const std::string& kernel, machine::Ending ending);

}  // namespace gridlock::wording
