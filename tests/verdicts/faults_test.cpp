// A faulty run is never clean, and the working code next to each fault always is.
#include <gmock/gmock.h>

#include "support/gridlock.h"

namespace gridlock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Expected {
  const char* scenario;
  const char* label;
  const char* text;
};

constexpr Expected kFaults[] = {
    {"launch_rejected_and_reported", "api-error", "fill never ran"},
    {"launch_rejected_while_another_kernel_runs", "api-error", "fill never ran"},
    {"memset_past_the_end", "out-of-bounds", "out-of-bounds access in cudaMemset"},
    {"copy_of_freed_memory", "out-of-bounds", "use after free in cudaMemcpy"},
    {"freed_twice", "out-of-bounds", "double free in cudaFree"},
    {"assertion_whose_error_is_ignored", "api-error", "value > 0"},
    {"volatile_counter", "volatile-race no-sync", "atomic"},
    {"volatile_message_without_a_fence", "volatile-race missing-fences", "verified"},
    {"variable_set_on_some_paths", "uninitialized-read", "initialize the variable"},
    {"variable_set_only_in_an_earlier_call", "uninitialized-read", "initialize the variable"},
    {"local_bins_never_cleared", "uninitialized-read", "++bins["},
    {"mask_never_set", "uninitialized-read", "atomicAnd"},
    {"unwritten_slot_is_fetched", "uninitialized-read", "which the host then read"},
    {"unwritten_slot_in_managed_memory", "uninitialized-read", "which the host then read"},
    {"product_added_to_nothing", "uninitialized-read", "of C in cublasSgemm"},
    {"wmma_tile_padded_against_bank_conflicts", "out-of-bounds", "dimension is 36 bytes"},
    {"barrier_skipped_within_a_call", "barrier-divergence", "warp split"},
    {"writer_waits_for_all_readers_but_one", "data-race no-sync", "*slot = 1"},
    {"last_block_in_number_reads_the_total", "data-race no-sync", "= *sum"},
    {"volatile_total_is_printed_too_soon", "volatile-race no-sync", "printf"},
    {"block_fence_before_a_warp_sync_and_a_far_flag", "data-race narrow-scope", "verified"},
};

Result check_fault(const std::string& scenario) {
  return check({"tests/verdicts/faulty.cu", "-lcublas", "--", scenario});
}

class Errors : public testing::TestWithParam<Expected> {};

TEST_P(Errors, FailTheCheckWithOneFinding) {
  const Result run = check_fault(GetParam().scenario);
  EXPECT_THAT(run.labels(), ElementsAre(GetParam().label)) << run;
  EXPECT_THAT(run.err, HasSubstr(GetParam().text));
  EXPECT_EQ(run.exit_code, 1);
}

INSTANTIATE_TEST_SUITE_P(All, Errors, testing::ValuesIn(kFaults),
                         [](const auto& each) { return each.param.scenario; });

TEST(AnEarlierRelease, DoesNotCoverWhatIsWrittenAfterIt) {
  const Result run = check_fault("flag_reset_and_then_set_without_a_fence");
  EXPECT_THAT(run.err, HasSubstr("data race on data[1]")) << run;
}

TEST(WorkingCode, IsClean) {
  for (const char* const seed : {"1", "2"}) {
    const Result run = check({"--seed", seed, "tests/verdicts/correct.cu", "-lcublas"});
    EXPECT_THAT(run.labels(), IsEmpty()) << run;
    EXPECT_EQ(run.out, "ok\n") << run;
  }
}

// Rules as users have stored them, for findings that were warnings then.
TEST(NewErrors, CanBeSuppressed) {
  const Result run = run_command(
      {{"bash", "-c",
        "for scenario in volatile_counter freed_twice launch_rejected_while_another_kernel_runs; do"
        " $0 check tests/verdicts/faulty.cu -lcublas --suppressions"
        " <(printf 'gridlock-suppressions 1\\nkind=volatile-race "
        "cause=no-sync\\nkind=api-error\\n')"
        " -- $scenario || exit; done",
        gridlock_path()}});
  EXPECT_EQ(run.exit_code, 0) << run;
}

}  // namespace
}  // namespace gridlock::test
