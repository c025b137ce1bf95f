// Between the device and the rules for streams: its work as they see it, and the way from their
// conflicts to the records.
#pragma once

#include "check/streams/ordered_operation.h"
#include "device/work.h"
#include "report/records.h"
#include "wording/stream_races.h"

namespace gridlock::device {

using wording::stray_host_access;

check::StreamOperation operation_of(const Work& work);

class OrderedWork : public check::OrderedOperation {
 public:
  // The work must outlive this.
  explicit OrderedWork(Work& work) : OrderedOperation(operation_of(work)), work_(work) {}
  explicit OrderedWork(const Event& work) : OrderedWork(*work) { owner_ = work; }

  bool precedes(const OrderedOperation& later) const override {
    return work_.precedes(static_cast<const OrderedWork&>(later).work_);
  }
  bool was_awaited_before(u64 later_serial) const override {
    return work_.known_from <= later_serial;
  }
  check::StreamClock clock() const override { return work_.clock; }
  const memory::Footprint& footprint() const override { return work_.footprint; }
  void drop_footprint() override { work_.footprint = {}; }

 private:
  Work& work_;
  Event owner_;
};

class ConflictRecorder final : public check::ConflictSink {
 public:
  explicit ConflictRecorder(report::Recorder& recorder) : recorder_(recorder) {}

  bool is_suppressed(const check::Conflict& conflict) override;
  void report(const check::Conflict& conflict) override;

 private:
  report::Recorder& recorder_;
  report::Sources files_;
};

}  // namespace gridlock::device
