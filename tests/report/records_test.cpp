#include "report/records.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <thread>

#include "report/channel/record_reader.h"
#include "report/samples.h"

namespace gridlock::report {
namespace {

using testing::ElementsAre;
using testing::ExitedWithCode;

class Records : public testing::Test {
 protected:
  void take(const Record& record) {
    if (record.type == Record::Type::kFinding) report.add(record.finding);
    if (record.type == Record::Type::kUnsupported) report.add(Refusal{record.text});
    if (record.type == Record::Type::kStop) report.stopped_by = record.name;
  }

  // A recorder waits for each new finding to be shown.
  std::jthread follow() {
    return std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) reader.poll();
    });
  }

  TemporaryFolder folder;
  Settings settings{.folder = folder.path()};
  Report report;
  RecordReader reader{folder.path(), [this](const Record& record) { take(record); }};
};

TEST_F(Records, RepeatsAreCountedWithoutGrowingTheFile) {
  {
    const std::jthread following = follow();
    Recorder recorder(settings);
    recorder.finding(sample_race());
    const auto size = file_size(record_file(folder.path(), 0));
    for (int launch = 1; launch < 1000; ++launch) recorder.finding(sample_race());
    EXPECT_EQ(file_size(record_file(folder.path(), 0)), size);
    recorder.end();
  }
  reader.finish();
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].count, 31000);
  EXPECT_THAT(reader.unfinished(), ElementsAre());
}

TEST_F(Records, AProcessWithNoEndOrATornRecordIsUnfinished) {
  Recorder(settings).admit("k", {}, {});
  Recorder(settings).end();
  const auto second = record_file(folder.path(), 1);
  write_all(open_file(second, O_WRONLY | O_APPEND), R"({"type": 1, "na)", second);
  reader.finish();
  EXPECT_THAT(reader.unfinished(), ElementsAre("report_test", "report_test"));
  EXPECT_EQ(reader.progress().checked_launches, 1);
}

TEST_F(Records, LaunchesAreChosenByNameAndShape) {
  settings.kernel = "^sum";
  settings.repeats = 1;
  Recorder recorder(settings);
  EXPECT_TRUE(recorder.admit("sum<int>", {1, 1, 1}, {32, 1, 1}));
  EXPECT_FALSE(recorder.admit("sum<int>", {1, 1, 1}, {32, 1, 1}));
  EXPECT_TRUE(recorder.admit("sum<int>", {2, 1, 1}, {32, 1, 1}));
  EXPECT_FALSE(recorder.admit("checksum", {1, 1, 1}, {32, 1, 1}));
  reader.finish();
  EXPECT_EQ(reader.progress().checked_launches, 2);
  EXPECT_EQ(reader.progress().unchecked_launches, 2);
}

TEST_F(Records, TooManyFindingsStopTheCheckAndAllAreKept) {
  const auto overflow = [this] {
    Recorder recorder(settings);
    const auto path = record_file(folder.path(), 0);
    map_tally(open_file(path, O_RDWR), path)->bytes_shown = UINT64_MAX;  // nothing to wait for
    for (Finding finding = sample_race();; ++finding.locations[0].line) recorder.finding(finding);
  };
  EXPECT_EXIT(overflow(), ExitedWithCode(2), "");
  reader.finish();
  EXPECT_EQ(report.findings.size(), kMaxFindings);
  EXPECT_THAT(report.unsupported.at(0).reason, testing::HasSubstr("more than 1000"));
}

TEST_F(Records, AProcessThatCannotReportFails) {
  settings.folder /= "gone";
  EXPECT_EXIT(Recorder{settings}, ExitedWithCode(2), "cannot write");
}

}  // namespace
}  // namespace gridlock::report
