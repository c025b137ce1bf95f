// The words for memory, and for races between streams and with the host.
#include <gmock/gmock.h>

#include "memory/address_space.h"
#include "wording/memory_name.h"
#include "wording/stream_races.h"

namespace gridlock::wording {
namespace {

using check::access_by;
using machine::Subject;
using testing::ElementsAre;
using testing::Field;

memory::HostLine host_line(u32 line) {
  return [line] { return Location{.file = "src/app.cu", .line = line}; };
}

class Words : public testing::Test {
 protected:
  Words() {
    buffer.allocated_at = host_line(3);
    kernel.name = "scale";
  }

  std::string name(s64 offset, u32 size, const machine::Launch* by = nullptr) const {
    return MemoryName(Subject::in(buffer, offset, size), {by}, {}).element();
  }

  memory::AddressSpace space;
  memory::Allocation& buffer = space.allocate(64, memory::Allocation::Kind::kDevice);
  isa::Kernel kernel;
  machine::Launch launch{
      .kernel = &kernel,
      .language = report::Language::kOpenCl,
      .buffer_arguments = {{buffer.address, "head", 4}, {buffer.address + 32, "tail", 0}}};
  memory::HostLine line_10 = host_line(10), line_11 = host_line(11);
  check::StreamOperation fill{.serial = 1, .call = "cudaMemset", .called_at = &line_10};
  check::StreamOperation scale{.serial = 2, .stream = 1, .launch = &launch, .called_at = &line_11};
  Location in_kernel{.file = "src/app.cu", .line = 5};
};

TEST_F(Words, NameMemoryByItsAllocationParameterOrVariable) {
  EXPECT_EQ(name(12, 4), "element 3 of the allocation from app.cu:3");
  EXPECT_EQ(name(12, 0), "byte 12 of the allocation from app.cu:3");
  EXPECT_EQ(name(12, 4, &launch), "head[3]");
  EXPECT_EQ(name(12, 0, &launch), "head[3]");
  EXPECT_EQ(name(-4, 4, &launch), "head[-1]");
  EXPECT_EQ(name(40, 4, &launch), "byte 8 of tail");
  buffer.name = "table";
  buffer.element_size = 8;
  EXPECT_EQ(name(16, 0), "table[2]");
  buffer.element_size = 64;
  EXPECT_EQ(name(0, 0), "table");
}

TEST_F(Words, PutOperationsInTheOrderSubmittedHoweverTheyRan) {
  const report::Finding finding = describe_stream_race(
      {access_by(scale, in_kernel, false), access_by(fill, {}, true), Subject::in(buffer, 8, 0)},
      {});
  EXPECT_EQ(finding.message, "data race on head[2] between cudaMemset and scale");
  EXPECT_EQ(finding.kernel, "scale");
  EXPECT_THAT(finding.locations,
              ElementsAre(Field(&Location::text, "read by scale"),
                          Field(&Location::text, "scale was launched here"),
                          Field(&Location::text, "written by cudaMemset, on the default stream")));
  EXPECT_EQ(finding.fix.value().line, 11);
}

TEST_F(Words, TellOfAnEarlyReturnByTheCommandAndNotByItsName) {
  fill.call = "cuMemsetD8";
  fill.returns_early = true;
  const report::Finding finding = describe_stream_race(
      {access_by(fill, {}, true), access_by(scale, in_kernel, false), Subject::in(buffer, 8, 0)},
      {});
  EXPECT_EQ(finding.fix.value().text,
            "use cuMemsetD8Async on the same stream as the launch of scale on line 11, or "
            "synchronize between them");
}

TEST_F(Words, NameTheHostsLineFirst) {
  const report::Finding finding = describe_stream_race(
      {access_by(scale, in_kernel, true), check::access_by_host(host_line(12)(), false),
       Subject::in(buffer, 4, 0)},
      {});
  EXPECT_EQ(finding.message, "data race on head[1] between the host and scale");
  EXPECT_EQ(finding.locations.at(0).text, "read by the host");
  EXPECT_THAT(finding.notes,
              ElementsAre("The host had not waited for the launch of scale on line 11."));
}

}  // namespace
}  // namespace gridlock::wording
