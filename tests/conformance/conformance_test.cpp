// Runs each case on the model GPU, and compares with what a real one gave.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

#include "base/unsupported.h"
#include "conformance/recording.h"
#include "machine/instructions/arithmetic/rounding.h"
#include "machine/instructions/instruction_set.h"
#include "support/launch_checker.h"

namespace gridlock::conformance {
namespace {

using ptx::Type;
using Words = std::vector<std::uint64_t>;
namespace arithmetic = machine::arithmetic;

class ModelGpu {
 public:
  explicit ModelGpu(const std::vector<Case>& cases)
      : module_({std::make_shared<ptx::Module>(module_for(cases))}, machine::instruction_set(),
                [this](const ptx::Variable& variable) -> memory::Allocation& {
                  return allocate(Words(variable.size));
                }) {}

  Words run(const Case& test, std::size_t number, bool compiled) {
    Words results(test.results.size() * test.threads);
    const std::array buffers{&allocate(operands_for(test)), &allocate(results),
                             &allocate(Words(2 * test.threads))};
    machine::Launch launch{.kernel = module_.kernel(fmt::format("case{}", number)),
                           .block = {test.threads, 1, 1}};
    const isa::Program& program = *launch.kernel->program;
    if (compiled) program.compiled_rows.compile(program, machine::formulas, best_vector_level());
    for (const memory::Allocation* buffer : buffers) {
      const auto bytes = std::as_bytes(std::span(&buffer->address, 1));
      launch.arguments.insert(launch.arguments.end(), bytes.begin(), bytes.end());
    }
    const test::Checked verdict = checker_.run({.launches = std::span(&launch, 1)});
    EXPECT_EQ(verdict.ending, machine::Ending::kFinished) << test.code;
    for (const report::Finding& finding : verdict.findings)
      ADD_FAILURE() << test.code << ": " << finding.message;
    std::memcpy(results.data(), buffers[1]->data, std::span(results).size_bytes());
    for (memory::Allocation* buffer : buffers) memory_.release(*buffer);
    return results;
  }

 private:
  memory::Allocation& allocate(Words words) {
    words.push_back(0);  // so that it is never empty
    const std::size_t size = std::span(words).size_bytes();
    memory::Allocation& allocation = memory_.allocate(size, memory::Allocation::Kind::kDevice);
    std::memcpy(allocation.data, words.data(), size);
    allocation.defined.define(0, size);
    return allocation;
  }

  memory::AddressSpace memory_;
  isa::Module module_;
  test::LaunchChecker checker_{memory_, {}};
};

bool agree(Type type, std::uint64_t ours, std::uint64_t theirs, Tolerance tolerance) {
  if (ours == theirs) return true;
  if (!ptx::is_float(type) || type == Type::kE4m3x2 || type == Type::kE5m2x2) return false;
  if (type == Type::kF16x2 || type == Type::kBf16x2) {
    const Type half = type == Type::kF16x2 ? Type::kF16 : Type::kBf16;
    return agree(half, ours & 0xffff, theirs & 0xffff, tolerance) &&
           agree(half, ours >> 16, theirs >> 16, tolerance);
  }
  const arithmetic::Format format = type == Type::kF16    ? arithmetic::kF16
                                    : type == Type::kBf16 ? arithmetic::kBf16
                                    : type == Type::kF32  ? arithmetic::kF32
                                                          : arithmetic::kF64;
  const double a = arithmetic::value_in(format, ours), b = arithmetic::value_in(format, theirs);
  if (std::isnan(a) && std::isnan(b)) return tolerance.any_nan;
  if (tolerance.flushes_early && b == 0) {
    return std::fabs(a) == arithmetic::value_in(format, std::uint64_t{1} << format.fraction_bits);
  }
  const bool approximate = tolerance.relative != 0 || tolerance.absolute != 0;
  return approximate && std::isfinite(b) &&
         std::fabs(a - b) <= tolerance.relative * std::fabs(b) + tolerance.absolute;
}

void compare(const Case& test, const Words& ours, const Words& theirs) {
  std::vector<std::size_t> wrong;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (ours[i] != theirs[i] &&
        !agree(type_of(test.results[i / test.threads]), ours[i], theirs[i], test.tolerance)) {
      wrong.push_back(i);
    }
  }
  if (wrong.empty()) return;
  const std::size_t example = wrong[wrong.size() / 2], thread = example % test.threads;
  const Words operands = operands_for(test);
  std::string sources;
  for (std::size_t i = thread; i < operands.size(); i += test.threads)
    sources += fmt::format(" {:x}", operands[i]);
  ADD_FAILURE() << fmt::format("{}: {} differ; in thread {}, d{} is {:x} and not {:x}, from{}",
                               test.code, wrong.size(), thread, example / test.threads,
                               ours[example], theirs[example], sources);
}

void expect_as_recorded(const Cases& cases) {
  static const Recording kRecording = Recording::read("tests/conformance/sm_90.zst");
  ModelGpu gpu(cases.all());
  std::size_t number = 0;
  for (const Case& test : cases.all()) {
    const Words* const recorded = kRecording.find(test);
    ASSERT_NE(recorded, nullptr) << test.code << " is not recorded; see record.cpp";
    try {
      const Words interpreted = gpu.run(test, number, false);
      compare(test, interpreted, *recorded);
      EXPECT_TRUE(gpu.run(test, number, true) == interpreted)
          << test.code << " differs once compiled";
    } catch (const Unsupported& refusal) {
      ADD_FAILURE() << test.code << ": " << refusal.what();
    }
    ++number;
  }
}

TEST(Conformance, Integers) { expect_as_recorded(integer_cases()); }
TEST(Conformance, Floats) { expect_as_recorded(float_cases()); }
TEST(Conformance, Conversions) { expect_as_recorded(conversion_cases()); }
TEST(Conformance, Video) { expect_as_recorded(video_cases()); }
TEST(Conformance, Matrices) { expect_as_recorded(matrix_cases()); }
TEST(Conformance, Warps) { expect_as_recorded(warp_cases()); }
TEST(Conformance, Atomics) { expect_as_recorded(atomic_cases()); }

}  // namespace
}  // namespace gridlock::conformance
