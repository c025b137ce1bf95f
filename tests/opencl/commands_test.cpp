// Correct uses of buffers, queues and events. They run under gridlock, which must find nothing.
#include <array>
#include <atomic>
#include <cstring>
#include <thread>

#include "opencl/host.h"

namespace gridlock::opencl {
namespace {

using testing::Each;
using testing::ElementsAre;
using Triple = std::array<size_t, 3>;
using Commands = Host;

constexpr const char* kIncrement = "kernel void k(global int* p) { p[get_global_id(0)] += 1; }";
constexpr const char* kDouble =
    "kernel void k(global int* to, global const int* from) {"
    "  to[get_global_id(0)] = 2 * from[get_global_id(0)]; }";

cl_int status_of(cl_event event) {
  return info<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

TEST_F(Commands, WriteFillAndCopy) {
  cl_mem buffer = make_buffer(count_up(8));
  const int pattern[] = {7, 8}, written = -1;
  ASSERT_OK(clEnqueueFillBuffer(queue, buffer, pattern, 8, 8, 16, 0, nullptr, nullptr));
  ASSERT_OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 4, 4, &written, 0, nullptr, nullptr));
  ASSERT_OK(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 24, 8, 0, nullptr, nullptr));
  EXPECT_THAT(read(buffer), ElementsAre(0, -1, 7, 8, 7, 8, 0, -1));
}

TEST_F(Commands, MoveRectangles) {
  cl_mem grid = make_buffer(count_up(16));  // 4 by 4
  const Triple zero{}, middle{4, 1, 0}, right{8, 0, 0}, square{8, 2, 1};
  int taken[4] = {};
  ASSERT_OK(clEnqueueReadBufferRect(queue, grid, CL_FALSE, middle.data(), zero.data(),
                                    square.data(), 16, 0, 0, 0, taken, 0, nullptr, nullptr));
  ASSERT_OK(clEnqueueWriteBufferRect(queue, grid, CL_FALSE, zero.data(), zero.data(), square.data(),
                                     16, 0, 0, 0, taken, 0, nullptr, nullptr));
  // Their rows interleave, but don't meet.
  ASSERT_OK(clEnqueueCopyBufferRect(queue, grid, grid, zero.data(), right.data(), square.data(), 16,
                                    0, 16, 0, 0, nullptr, nullptr));
  EXPECT_THAT(read(grid), ElementsAre(5, 6, 5, 6, 9, 10, 9, 10, 8, 9, 10, 11, 12, 13, 14, 15));
  EXPECT_EQ(clEnqueueCopyBufferRect(queue, grid, grid, zero.data(), middle.data(), square.data(),
                                    16, 0, 16, 0, 0, nullptr, nullptr),
            CL_MEM_COPY_OVERLAP);
}

TEST_F(Commands, MapsCarryDataBothWays) {
  std::vector<int> own = count_up(4);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 16, own.data(), &code);
  cl_kernel increment = make_kernel(kIncrement, {buffer});
  launch(queue, increment, 4, 0);
  int* mapped = map(buffer, CL_MAP_READ | CL_MAP_WRITE, 4, 8);
  ASSERT_EQ(mapped, &own[1]);
  EXPECT_EQ(info<cl_uint>(clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 1);
  mapped[0] = 10 * mapped[1];
  ASSERT_OK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, nullptr, nullptr));
  launch(queue, increment, 4, 0);
  EXPECT_THAT(read(buffer), ElementsAre(2, 31, 4, 5));
}

TEST_F(Commands, AKernelMayReadWhatIsMappedForReading) {
  cl_mem from = make_buffer({3, 4}), to = make_buffer({0, 0});
  int* mapped = map(from, CL_MAP_READ, 0, 8);
  launch(queue, make_kernel(kDouble, {to, from}), 2, 0);
  EXPECT_THAT(read(to), ElementsAre(2 * mapped[0], 8));
}

TEST_F(Commands, SubBuffersOfOneBufferKeepTheirOwnRules) {
  cl_mem whole = make_buffer(count_up(96));
  cl_mem from = make_part(whole, 0, 128, CL_MEM_READ_ONLY), to = make_part(whole, 128, 128);
  cl_mem spare = make_part(whole, 256, 128);
  int* mapped = map(spare, CL_MAP_WRITE_INVALIDATE_REGION, 0, 4);
  *mapped = -1;
  launch(queue, make_kernel(kDouble, {to, from}), 32, 0);
  ASSERT_OK(clEnqueueUnmapMemObject(queue, spare, mapped, 0, nullptr, nullptr));
  const std::vector<int> values = read(whole);
  EXPECT_THAT((std::array{values[31], values[63], values[64], values[65]}),
              ElementsAre(31, 62, -1, 65));
  EXPECT_EQ(info<cl_mem>(clGetMemObjectInfo, to, CL_MEM_ASSOCIATED_MEMOBJECT), whole);
}

TEST_F(Commands, AReleasedBufferLastsUntilItsWorkHasRun) {
  cl_mem from = make_buffer({21}), to = make_buffer({0});
  static std::atomic<bool> gone = false;
  ASSERT_OK(clSetMemObjectDestructorCallback(
      from, [](cl_mem, void*) { gone = true; }, nullptr));
  cl_event gate = clCreateUserEvent(context, &code);
  launch(queue, make_kernel(kDouble, {to, from}), 1, 0, {gate});
  ASSERT_OK(clReleaseMemObject(from));
  EXPECT_FALSE(gone);
  ASSERT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_THAT(read(to), ElementsAre(42));
  while (!gone) std::this_thread::yield();
}

TEST_F(Commands, EventsAndBarriersOrderAQueueThatIsOutOfOrder) {
  cl_command_queue loose = make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_mem buffer = make_buffer(std::vector<int>(64));
  cl_kernel increment = make_kernel(kIncrement, {buffer});
  launch(loose, increment, 64, 32, {launch(loose, increment, 64, 32)});
  ASSERT_OK(clEnqueueBarrierWithWaitList(loose, 0, nullptr, nullptr));
  launch(loose, increment, 64, 32);
  cl_event marker = nullptr;
  ASSERT_OK(clEnqueueMarkerWithWaitList(loose, 0, nullptr, &marker));
  launch(queue, increment, 64, 32, {marker});
  ASSERT_OK(clFinish(queue));
  launch(loose, increment, 64, 32);
  ASSERT_OK(clFinish(loose));
  EXPECT_THAT(read(buffer), Each(5));
}

TEST_F(Commands, AUserEventLetsALaterCommandGoFirst) {
  cl_command_queue loose = make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_mem from = make_buffer({1}), to = make_buffer({0});
  cl_event gate = clCreateUserEvent(context, &code);
  cl_event held = launch(loose, make_kernel(kDouble, {to, from}), 1, 0, {gate});
  cl_event first = launch(loose, make_kernel(kIncrement, {from}), 1, 0);
  ASSERT_OK(clWaitForEvents(1, &first));
  EXPECT_GT(status_of(held), CL_COMPLETE);
  std::thread opener([&] { EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE)); });
  EXPECT_OK(clWaitForEvents(1, &held));
  opener.join();
  EXPECT_THAT(read(to), ElementsAre(4));
}

TEST_F(Commands, AFailedUserEventStopsWhatWaitsForIt) {
  cl_mem buffer = make_buffer({0});
  cl_event gate = clCreateUserEvent(context, &code);
  cl_event held = launch(make_queue(0), make_kernel(kIncrement, {buffer}), 1, 0, {gate});
  ASSERT_OK(clSetUserEventStatus(gate, -5));
  EXPECT_EQ(clWaitForEvents(1, &held), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_LT(status_of(held), 0);
  EXPECT_THAT(read(buffer), ElementsAre(0));
}

TEST_F(Commands, PollingAndCallbacksOrderTheHost) {
  cl_mem buffer = make_buffer({0});
  cl_kernel increment = make_kernel(kIncrement, {buffer});
  cl_event polled = launch(make_queue(0), increment, 1, 0);
  while (status_of(polled) != CL_COMPLETE) std::this_thread::yield();

  std::atomic<cl_int> told = CL_QUEUED;
  const auto tell = [](cl_event, cl_int status, void* to) {
    *static_cast<std::atomic<cl_int>*>(to) = status;
  };
  cl_event watched = launch(make_queue(0), increment, 1, 0);
  ASSERT_OK(clSetEventCallback(watched, CL_COMPLETE, tell, &told));
  ASSERT_OK(clReleaseEvent(watched));
  while (told != CL_COMPLETE) std::this_thread::yield();
  EXPECT_THAT(read(buffer), ElementsAre(2));
}

TEST_F(Commands, ThatDoNotBlockLeaveTheNeighbouringBytesToTheHost) {
  struct {
    char before[24] = "a string";
    int target[8] = {};
    char after[24] = "another";
  } host;
  ASSERT_OK(clEnqueueReadBuffer(queue, make_buffer(count_up(8)), CL_FALSE, 0, sizeof host.target,
                                host.target, 0, nullptr, nullptr));
  host.before[23] = host.after[0] = 'A';
  EXPECT_EQ(std::string(host.before) + host.after, "a stringAnother");
  EXPECT_NE(std::strcmp(host.before, host.after), 0);
  ASSERT_OK(clFinish(queue));
  EXPECT_EQ(host.target[7], 7);
}

TEST_F(Commands, MayUseWhatAMapLeavesFree) {
  cl_mem source = make_buffer(count_up(8)), target = make_buffer(std::vector<int>(8));
  map(source, CL_MAP_WRITE, 16, 16);
  map(source, CL_MAP_READ, 0, 16);
  ASSERT_OK(clEnqueueCopyBuffer(queue, source, target, 0, 0, 16, 0, nullptr, nullptr));
  EXPECT_EQ(read(target)[3], 3);
}

TEST_F(Commands, ANullRangeRunsNothing) {
  cl_mem buffer = make_buffer({0});
  cl_kernel kernel = make_kernel("kernel void k(global int* out) { *out = 1; }", {buffer});
  ASSERT_OK(
      clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, nullptr, nullptr, 0, nullptr, nullptr));
  EXPECT_EQ(read(buffer)[0], 0);
}

TEST_F(Commands, ProfilingTimesRise) {
  cl_kernel increment = make_kernel(kIncrement, {make_buffer(count_up(256))});
  cl_event timed = launch(make_queue(CL_QUEUE_PROFILING_ENABLE), increment, 256, 0);
  ASSERT_OK(clWaitForEvents(1, &timed));
  const auto time = [&](cl_profiling_info of) {
    return info<cl_ulong>(clGetEventProfilingInfo, timed, of);
  };
  EXPECT_LE(time(CL_PROFILING_COMMAND_QUEUED), time(CL_PROFILING_COMMAND_START));
  EXPECT_LT(time(CL_PROFILING_COMMAND_START), time(CL_PROFILING_COMMAND_END));
}

TEST_F(Commands, SharedVirtualMemoryReachesKernels) {
  auto* shared = static_cast<int*>(clSVMAlloc(context, CL_MEM_READ_WRITE, 16, 0));
  ASSERT_NE(shared, nullptr);
  const int five = 5;
  ASSERT_OK(clEnqueueSVMMemFill(queue, shared, &five, 4, 16, 0, nullptr, nullptr));
  ASSERT_OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, shared, 16, 0, nullptr, nullptr));
  shared[3] = shared[0] + 2;
  ASSERT_OK(clEnqueueSVMUnmap(queue, shared, 0, nullptr, nullptr));
  cl_kernel increment = make_kernel(kIncrement, {});
  ASSERT_OK(clSetKernelArgSVMPointer(increment, 0, shared + 2));
  launch(queue, increment, 2, 0);
  int values[4] = {};
  ASSERT_OK(clEnqueueSVMMemcpy(queue, CL_TRUE, values, shared, 16, 0, nullptr, nullptr));
  EXPECT_THAT(values, ElementsAre(5, 5, 6, 8));
  clSVMFree(context, shared);
}

}  // namespace
}  // namespace gridlock::opencl
