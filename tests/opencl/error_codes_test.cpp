// Wrong handles and arguments give the specification's codes.
#include <array>

#include "opencl/host.h"

namespace gridlock::opencl {
namespace {

using testing::HasSubstr;
using ErrorCodes = Host;

constexpr size_t kHuge = ~size_t{0};

TEST_F(ErrorCodes, ForHandles) {
  cl_mem buffer = make_buffer({1});
  EXPECT_EQ(clRetainKernel(reinterpret_cast<cl_kernel>(buffer)), CL_INVALID_KERNEL);
  EXPECT_EQ(clFinish(reinterpret_cast<cl_command_queue>(context)), CL_INVALID_COMMAND_QUEUE);
  EXPECT_EQ(clEnqueueCopyBuffer(queue, buffer, nullptr, 0, 0, 4, 0, nullptr, nullptr),
            CL_INVALID_MEM_OBJECT);
  ASSERT_OK(clReleaseMemObject(buffer));
  EXPECT_EQ(clReleaseMemObject(buffer), CL_INVALID_MEM_OBJECT);

  // The queue keeps its context.
  ASSERT_OK(clReleaseContext(context));
  EXPECT_EQ(clReleaseContext(context), CL_INVALID_CONTEXT);
  EXPECT_OK(clRetainContext(info<cl_context>(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT)));
}

TEST_F(ErrorCodes, ForDevicesAndContexts) {
  cl_uint count = 1;
  EXPECT_EQ(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 0, nullptr, &count), CL_DEVICE_NOT_FOUND);
  EXPECT_EQ(clGetDeviceIDs(platform, 1 << 20, 0, nullptr, &count), CL_INVALID_DEVICE_TYPE);
  EXPECT_EQ(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof count, &count, nullptr),
            CL_INVALID_VALUE);
  EXPECT_EQ(clGetDeviceInfo(device, 0, 0, nullptr, nullptr), CL_INVALID_VALUE);
  const cl_context_properties unknown[] = {1, 1, 0};
  EXPECT_EQ(clCreateContext(unknown, 1, &device, nullptr, nullptr, &code), nullptr);
  EXPECT_EQ(code, CL_INVALID_PROPERTY);

  cl_mem foreign = make_buffer({1});
  context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &code);
  EXPECT_EQ(clEnqueueReadBuffer(make_queue(0), foreign, CL_TRUE, 0, 4, &count, 0, nullptr, nullptr),
            CL_INVALID_CONTEXT);
}

TEST_F(ErrorCodes, ForBuffersThatFillTheDevice) {
  cl_ulong memory = 0, largest = 0;
  clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, nullptr);
  clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, nullptr);
  std::vector<cl_mem> buffers;
  while (buffers.size() * largest <= memory) {
    cl_mem buffer = clCreateBuffer(context, 0, largest, nullptr, &code);
    if (buffer == nullptr) break;
    buffers.push_back(buffer);
  }
  EXPECT_EQ(code, CL_MEM_OBJECT_ALLOCATION_FAILURE);
  EXPECT_GE(buffers.size() + 1, memory / largest);
  for (cl_mem buffer : buffers) clReleaseMemObject(buffer);
}

TEST_F(ErrorCodes, ForMakingBuffers) {
  const auto create = [&](cl_mem_flags flags, size_t size, void* host) {
    EXPECT_EQ(clCreateBuffer(context, flags, size, host, &code), nullptr);
    return code;
  };
  EXPECT_EQ(create(0, 0, nullptr), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(create(0, kHuge, nullptr), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(create(0, 4, &code), CL_INVALID_HOST_PTR);
  EXPECT_EQ(create(CL_MEM_COPY_HOST_PTR, 4, nullptr), CL_INVALID_HOST_PTR);
  EXPECT_EQ(create(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(create(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, &code), CL_INVALID_VALUE);

  cl_mem whole = make_buffer(count_up(64), CL_MEM_READ_ONLY);
  const auto part = [&](cl_mem of, size_t origin, size_t size, cl_mem_flags flags) {
    EXPECT_EQ(make_part(of, origin, size, flags), nullptr);
    return code;
  };
  EXPECT_EQ(part(whole, 4, 4, 0), CL_MISALIGNED_SUB_BUFFER_OFFSET);
  EXPECT_EQ(part(whole, 128, kHuge, 0), CL_INVALID_VALUE);
  EXPECT_EQ(part(whole, 0, 4, CL_MEM_READ_WRITE), CL_INVALID_VALUE);
  EXPECT_EQ(part(make_part(whole, 0, 8), 0, 4, 0), CL_INVALID_MEM_OBJECT);
}

TEST_F(ErrorCodes, ForTransfers) {
  cl_mem buffer = make_buffer(count_up(4), CL_MEM_HOST_READ_ONLY);
  int host[4] = {};
  const auto read_at = [&](size_t offset, size_t size, void* to) {
    return clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, size, to, 0, nullptr, nullptr);
  };
  EXPECT_EQ(read_at(4, 16, host), CL_INVALID_VALUE);
  EXPECT_EQ(read_at(kHuge, 2, host), CL_INVALID_VALUE);
  EXPECT_EQ(read_at(0, 4, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, host, 0, nullptr, nullptr),
            CL_INVALID_OPERATION);
  EXPECT_EQ(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 4, 8, 0, nullptr, nullptr),
            CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(clEnqueueFillBuffer(queue, buffer, host, 3, 0, 12, 0, nullptr, nullptr),
            CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueUnmapMemObject(queue, buffer, host, 0, nullptr, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(map(buffer, CL_MAP_WRITE, 0, 4), nullptr);
  EXPECT_EQ(code, CL_INVALID_OPERATION);
  const size_t zero[3] = {}, vast[3] = {4, size_t{1} << 62, 4};
  EXPECT_EQ(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, zero, zero, vast, 0, 0, 0, 0, host, 0,
                                    nullptr, nullptr),
            CL_INVALID_VALUE);
}

TEST_F(ErrorCodes, ForEvents) {
  cl_event none = nullptr, marker = nullptr;
  EXPECT_EQ(clEnqueueMarkerWithWaitList(queue, 1, nullptr, nullptr), CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_EQ(clEnqueueMarkerWithWaitList(queue, 1, &none, nullptr), CL_INVALID_EVENT_WAIT_LIST);
  ASSERT_OK(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker));
  EXPECT_EQ(clSetUserEventStatus(marker, CL_COMPLETE), CL_INVALID_EVENT);
  EXPECT_EQ(clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END, 0, nullptr, nullptr),
            CL_PROFILING_INFO_NOT_AVAILABLE);
  cl_event user = clCreateUserEvent(context, &code);
  EXPECT_EQ(clSetUserEventStatus(user, CL_RUNNING), CL_INVALID_VALUE);
  ASSERT_OK(clSetUserEventStatus(user, CL_COMPLETE));
  EXPECT_EQ(clSetUserEventStatus(user, CL_COMPLETE), CL_INVALID_OPERATION);
}

TEST_F(ErrorCodes, ForBuilds) {
  cl_program program = make_program("kernel void k() {\n  return N;\n}");
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, "-fplugin=x", nullptr, nullptr),
            CL_INVALID_BUILD_OPTIONS);
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_THAT(log_of(program), HasSubstr(":2:10: error: use of undeclared identifier 'N'"));
  EXPECT_EQ(info<cl_int>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS),
            CL_BUILD_ERROR);
  EXPECT_EQ(clCreateKernel(program, "k", &code), nullptr);
  EXPECT_EQ(code, CL_INVALID_PROGRAM_EXECUTABLE);

  ASSERT_OK(clBuildProgram(program, 0, nullptr, "-DN=", nullptr, nullptr));
  EXPECT_EQ(clCreateKernel(program, "other", &code), nullptr);
  EXPECT_EQ(code, CL_INVALID_KERNEL_NAME);
  make_kernel(program, {});
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, "-DN=", nullptr, nullptr), CL_INVALID_OPERATION);
}

TEST_F(ErrorCodes, ForArgumentsAndRanges) {
  cl_kernel kernel = make_kernel("kernel void k(global int* p, local int* tile, int n) {}", {});
  using Sizes = std::array<size_t, 4>;
  const auto run = [&](cl_uint dimensions, Sizes global, Sizes local) {
    return clEnqueueNDRangeKernel(queue, kernel, dimensions, nullptr, global.data(), local.data(),
                                  0, nullptr, nullptr);
  };
  const cl_long nonsense = 12345;
  EXPECT_EQ(clSetKernelArg(kernel, 3, 4, &nonsense), CL_INVALID_ARG_INDEX);
  EXPECT_EQ(clSetKernelArg(kernel, 0, 8, &nonsense), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(clSetKernelArg(kernel, 0, 4, &nonsense), CL_INVALID_ARG_SIZE);
  EXPECT_EQ(clSetKernelArg(kernel, 1, 8, &nonsense), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(clSetKernelArg(kernel, 2, 8, &nonsense), CL_INVALID_ARG_SIZE);
  EXPECT_EQ(clSetKernelArg(kernel, 2, 4, nullptr), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(run(1, {1}, {1}), CL_INVALID_KERNEL_ARGS);

  ASSERT_OK(clSetKernelArg(kernel, 0, 8, nullptr));
  ASSERT_OK(clSetKernelArg(kernel, 1, kHuge, nullptr));
  ASSERT_OK(clSetKernelArg(kernel, 2, 4, &nonsense));
  EXPECT_EQ(run(1, {1}, {1}), CL_OUT_OF_RESOURCES);
  ASSERT_OK(clSetKernelArg(kernel, 1, 4, nullptr));
  EXPECT_EQ(run(4, {1, 1, 1, 1}, {1, 1, 1, 1}), CL_INVALID_WORK_DIMENSION);
  EXPECT_EQ(run(1, {10}, {4}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(run(1, {10}, {0}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(run(2, {64, 64}, {64, 64}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(run(1, {2048}, {2048}), CL_INVALID_WORK_ITEM_SIZE);
  EXPECT_OK(run(1, {0}, {4}));
}

}  // namespace
}  // namespace gridlock::opencl
