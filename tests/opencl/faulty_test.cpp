// Hosts with one fault each. findings_test.cpp runs them one at a time, and reads the reports.
#include <sys/mman.h>

#include "opencl/host.h"

namespace gridlock::opencl {
namespace {

class Faulty : public Host {
 protected:
  void run(const char* source, const std::vector<cl_mem>& buffers, const char* options = "") {
    launch(queue, make_kernel(source, buffers, options), 64, 32);
    code = clFinish(queue);
  }

  cl_mem zeros(cl_mem_flags flags = 0) { return make_buffer(std::vector<int>(64), flags); }

  void use_target_too_soon(size_t count) {
    std::vector<int> target(count);
    ASSERT_OK(clEnqueueReadBuffer(queue, make_buffer(count_up(count)), CL_FALSE, 0,
                                  count * sizeof(int), target.data(), 0, nullptr, nullptr));
    const int early = target[count / 2];
    run("kernel void k(global int* out) { out[get_global_id(0)] = 1; }", {zeros()});
    EXPECT_EQ(early, 0);
  }
};

constexpr const char* kIncrementKernel = R"(
kernel void k(global int* counts) {
  counts[get_global_id(0)] += 1;
})";

TEST_F(Faulty, WritesAReadOnlyBuffer) { run(kIncrementKernel, {zeros(CL_MEM_READ_ONLY)}); }

TEST_F(Faulty, WritesAReadOnlySubBuffer) {
  run(kIncrementKernel, {make_part(zeros(), 0, 256, CL_MEM_READ_ONLY)});
}

TEST_F(Faulty, UsesAMappedBuffer) {
  cl_mem buffer = zeros();
  map(buffer, CL_MAP_WRITE, 0, 4);
  run(kIncrementKernel, {buffer});
}

TEST_F(Faulty, UsesAReleasedBuffer) {
  cl_mem buffer = zeros();
  cl_kernel kernel = make_kernel(kIncrementKernel, {buffer});
  ASSERT_OK(clReleaseMemObject(buffer));
  launch(queue, kernel, 64, 32);
}

TEST_F(Faulty, RunsPastABuffer) { run(kIncrementKernel, {make_buffer(count_up(63))}); }

TEST_F(Faulty, ReadsANewBuffer) {
  run(kIncrementKernel, {clCreateBuffer(context, 0, 256, nullptr, &code)});
}

TEST_F(Faulty, LeavesCommandsUnordered) {
  cl_command_queue loose = make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_kernel kernel = make_kernel(kIncrementKernel, {zeros()});
  launch(loose, kernel, 64, 32);
  launch(loose, kernel, 64, 32);
  ASSERT_OK(clFinish(loose));
}

TEST_F(Faulty, ReusesTheSourceOfAWrite) {
  cl_mem buffer = zeros();
  int value = 0;
  for (; value < 2; ++value) {
    ASSERT_OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &value, 0, nullptr, nullptr));
  }
  run(kIncrementKernel, {buffer});
}

TEST_F(Faulty, FreesTheSourceOfAWrite) {
  constexpr size_t kLarge = 1 << 20;
  cl_mem buffer = make_buffer(std::vector<int>(kLarge));
  void* const source = mmap(nullptr, kLarge, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, kLarge, source, 0, nullptr, nullptr));
  munmap(source, kLarge);
  ASSERT_OK(clFinish(queue));
  run(kIncrementKernel, {zeros()});
}

TEST_F(Faulty, UsesASmallTargetTooSoon) { use_target_too_soon(16); }

TEST_F(Faulty, UsesALargeTargetTooSoon) { use_target_too_soon(16 << 10); }

TEST_F(Faulty, TakesAProfilingQueryForAWait) {
  cl_command_queue timed = make_queue(CL_QUEUE_PROFILING_ENABLE);
  cl_kernel kernel = make_kernel(kIncrementKernel, {zeros()});
  cl_ulong time = 0;
  cl_event event = launch(timed, kernel, 64, 32);
  for (const cl_profiling_info what : {CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END}) {
    EXPECT_EQ(clGetEventProfilingInfo(event, what, sizeof time, &time, nullptr),
              CL_PROFILING_INFO_NOT_AVAILABLE);
  }
  launch(queue, kernel, 64, 32);
}

TEST_F(Faulty, CopiesFromAMappedBuffer) {
  cl_mem buffer = zeros();
  map(buffer, CL_MAP_WRITE, 16, 4);
  ASSERT_OK(clEnqueueCopyBuffer(queue, buffer, zeros(), 0, 0, 20, 0, nullptr, nullptr));
  run(kIncrementKernel, {zeros()});
}

TEST_F(Faulty, WritesToAMappedBuffer) {
  cl_mem buffer = zeros();
  map(buffer, CL_MAP_READ, 16, 4);
  const int value = 1;
  ASSERT_OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 16, 4, &value, 0, nullptr, nullptr));
  run(kIncrementKernel, {zeros()});
}

TEST_F(Faulty, ReturnsBeforeABarrier) {
  run(R"(
kernel void k(global int* counts) {
  if (get_global_id(0) >= 50) return;
  barrier(CLK_LOCAL_MEM_FENCE);
  counts[get_global_id(0)] = 1;
})",
      {zeros()});
}

TEST_F(Faulty, NamesTheWrongMemoryAtABarrier) {
  run(R"(
kernel void k(global int* out) {
  local int tile[32];
  tile[get_local_id(0)] = get_global_id(0);
  barrier(CLK_GLOBAL_MEM_FENCE);
  out[get_global_id(0)] = tile[31 - get_local_id(0)];
})",
      {zeros()});
}

TEST_F(Faulty, HalvesWithoutABarrier) {
  run(R"(
kernel void k(global int* all) {
  const int own = get_local_id(0);
  global int* sums = all + get_group_id(0) * get_local_size(0);
  for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
    if (own < step) sums[own] += sums[own + step];
  }
})",
      {zeros()});
}

TEST_F(Faulty, DoesNotWaitForACopy) {
  run(R"(
kernel void k(global int* out, global int* in) {
  local int tile[32];
  async_work_group_copy(tile, in, 32, 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = tile[get_local_id(0)];
})",
      {zeros(), zeros()});
}

TEST_F(Faulty, ChangesTheSourceOfACopyInFlight) {
  run(R"(
kernel void k(global char* out) {
  local char tile[32];
  tile[get_local_id(0)] = 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t done = async_work_group_copy(out + 32 * get_group_id(0), tile, 32, 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  tile[get_local_id(0)] = 2;
  wait_group_events(1, &done);
})",
      {zeros()});
}

TEST_F(Faulty, CopiesWithHalfOfTheGroup) {
  run(R"(
kernel void k(global int* in) {
  local int tile[32];
  if (get_local_id(0) >= 16) return;
  event_t done = async_work_group_copy(tile, in, 32, 0);
})",
      {zeros()});
}

TEST_F(Faulty, RunsFromOneSubBufferIntoTheNext) {
  run(kIncrementKernel, {make_part(zeros(), 0, 128)});
}

TEST_F(Faulty, ReadsAWriteOnlyBuffer) { run(kIncrementKernel, {zeros(CL_MEM_WRITE_ONLY)}); }

TEST_F(Faulty, GoesOnAfterAFailedBuild) {
  run(kIncrementKernel, {zeros()});
  EXPECT_EQ(
      clBuildProgram(make_program("kernel void k() { x; }"), 0, nullptr, "", nullptr, nullptr),
      CL_BUILD_PROGRAM_FAILURE);
}

TEST_F(Faulty, LocksAcrossGroupsWithMemFence) {
  run(R"(
kernel void k(global int* lock, global int* total) {
  if (get_local_id(0) != 0) return;
  while (atomic_cmpxchg(lock, 0, 1) != 0) {}
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  *total += 1;
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  atomic_xchg(lock, 0);
})",
      {zeros(), zeros()});
}

TEST_F(Faulty, PublishesWithoutRelease) {
  run(R"(
kernel void k(global atomic_int* ready, global int* data) {
  if (get_global_id(0) == 0) {
    data[0] = 1;
    atomic_store_explicit(ready, 1, memory_order_relaxed);
  } else if (get_global_id(0) == 32) {
    while (atomic_load_explicit(ready, memory_order_acquire) == 0) {}
    data[1] = data[0];
  }
})",
      {zeros(), zeros()}, "-cl-std=CL2.0");
}

TEST_F(Faulty, IgnoresAFailedCall) {
  cl_kernel kernel = make_kernel(kIncrementKernel, {zeros()});
  launch(queue, kernel, 64, 32);
  const size_t global = 64, local = 48;
  clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr);
  ASSERT_OK(clFinish(queue));
}

constexpr const char* kAddToTexel = R"(
kernel void k(read_only image2d_t picture, global int* out) {
  out[get_global_id(0)] = read_imagef(picture, (int2)(get_global_id(0), 0)).x + 1;
})";

TEST_F(Faulty, ReadsOutsideAnImage) {
  run(kAddToTexel,
      {make_image(image_shape(CL_MEM_OBJECT_IMAGE2D, 60, 2), std::vector<float>(120)), zeros()});
}

TEST_F(Faulty, ReadsANewImage) {
  run(kAddToTexel, {make_image(image_shape(CL_MEM_OBJECT_IMAGE2D, 64, 1)), zeros()});
}

TEST_F(Faulty, WritesOneTexelFromTwoGroups) {
  run(R"(
kernel void k(write_only image1d_t line) {
  write_imagef(line, get_local_id(0), (float4)get_global_id(0));
})",
      {make_image(image_shape(CL_MEM_OBJECT_IMAGE1D, 64))});
}

TEST_F(Faulty, MakesAPipe) { EXPECT_EQ(clCreatePipe(context, 0, 4, 4, nullptr, &code), nullptr); }

}  // namespace
}  // namespace gridlock::opencl
