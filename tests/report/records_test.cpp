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
    if (record.type == Record::Type::kCutShort)
      report.add_note(record.name + " " + record.location.file);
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
  Recorder(settings).finished(true);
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
}

TEST_F(Records, OnlyAFinishedLaunchIsCounted) {
  {
    Recorder recorder(settings);
    for (const bool checked : {true, false, true}) recorder.finished(checked);
    recorder.admit("endless", {}, {});
    recorder.running("endless", {.file = "a.cu", .line = 7});
    reader.poll();
    EXPECT_EQ(reader.progress().kernel, "endless");
    EXPECT_EQ(reader.progress().place, (Frame{"a.cu", 7}));
  }
  reader.finish();
  EXPECT_EQ(reader.progress().checked_launches, 2);
  EXPECT_EQ(reader.progress().unchecked_launches, 1);
  EXPECT_THAT(report.notes, ElementsAre("endless a.cu"));
}

TEST_F(Records, ASightingCountsUnlessItIsSettled) {
  {
    Recorder recorder(settings);
    Finding other = sample_race();
    other.kernel = "withdrawn";
    recorder.sight("a", sample_race());
    recorder.sight("b", other);
    recorder.settle("b");
    reader.poll();
    EXPECT_THAT(report.findings, testing::IsEmpty());
  }
  reader.finish();
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].kernel, sample_race().kernel);
  EXPECT_EQ(report.findings[0].count, sample_race().count);
}

TEST_F(Records, AWiderRaceOnTheSameLinesReplacesTheNarrowOne) {
  {
    const std::jthread following = follow();
    Recorder recorder(settings);
    Finding race = sample_race();
    for (const int reach : {0, 1, 0}) {
      race.reach = reach;
      race.cause = reach == 0 ? Cause::kMissingWarpSync : Cause::kMissingBarrier;
      recorder.finding(race);
    }
  }
  reader.finish();
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].cause, Cause::kMissingBarrier);
  EXPECT_EQ(report.findings[0].count, 3 * sample_race().count);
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
