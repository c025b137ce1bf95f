// A fixture for tests that use OpenCL as any host would, through the standard loader.
#pragma once

#include <CL/cl.h>
#include <gmock/gmock.h>

#include <numeric>
#include <string>
#include <vector>

#define ASSERT_OK(call) ASSERT_EQ(call, CL_SUCCESS)
#define EXPECT_OK(call) EXPECT_EQ(call, CL_SUCCESS)

namespace gridlock::opencl {

// The answer of a clGet...Info call, given all arguments before the size.
template <class T, class Query, class... Arguments>
T info(Query query, Arguments... arguments) {
  size_t size = 0;
  EXPECT_OK(query(arguments..., 0, nullptr, &size));
  std::string bytes(size, '\0');
  EXPECT_OK(query(arguments..., size, bytes.data(), nullptr));
  if constexpr (std::is_same_v<T, std::string>) {
    return bytes.substr(0, size - 1);
  } else {
    EXPECT_EQ(size, sizeof(T[1]));
    return *reinterpret_cast<const T*>(bytes.data());
  }
}

inline std::vector<int> count_up(size_t count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

inline cl_image_desc image_shape(cl_mem_object_type type, size_t width, size_t height = 0,
                                 size_t depth = 0) {
  return {type, width, height, depth, depth, 0, 0, 0, 0, {}};
}

// Objects are left to the end of the process, unless a test is about releasing them.
class Host : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(clGetPlatformIDs(1, &platform, nullptr));
    ASSERT_OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, nullptr));
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &code);
    ASSERT_OK(code);
    queue = make_queue(0);
  }

  cl_command_queue make_queue(cl_command_queue_properties flags) {
    const cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, flags, 0};
    cl_command_queue made = clCreateCommandQueueWithProperties(context, device, properties, &code);
    EXPECT_OK(code);
    return made;
  }

  cl_mem make_buffer(std::vector<int> values, cl_mem_flags flags = 0) {
    cl_mem made = clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, values.size() * sizeof(int),
                                 values.data(), &code);
    EXPECT_OK(code);
    return made;
  }

  // Of floats, with one channel. With no values, nothing has written it.
  cl_mem make_image(const cl_image_desc& shape, std::vector<float> values = {}) {
    const cl_image_format format{CL_R, CL_FLOAT};
    cl_mem made = clCreateImage(context, values.empty() ? 0 : CL_MEM_COPY_HOST_PTR, &format, &shape,
                                values.empty() ? nullptr : values.data(), &code);
    EXPECT_OK(code);
    return made;
  }

  cl_mem make_part(cl_mem buffer, size_t origin, size_t size, cl_mem_flags flags = 0) {
    const cl_buffer_region region{origin, size};
    return clCreateSubBuffer(buffer, flags, CL_BUFFER_CREATE_TYPE_REGION, &region, &code);
  }

  cl_program make_program(const char* source) {
    cl_program made = clCreateProgramWithSource(context, 1, &source, nullptr, &code);
    EXPECT_OK(code);
    return made;
  }

  std::string log_of(cl_program program) {
    return info<std::string>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
  }

  // The kernel `k`, with these as its first arguments.
  cl_kernel make_kernel(cl_program program, const std::vector<cl_mem>& buffers) {
    cl_kernel made = clCreateKernel(program, "k", &code);
    EXPECT_OK(code);
    for (cl_uint i = 0; i < buffers.size(); ++i) {
      EXPECT_OK(clSetKernelArg(made, i, sizeof(cl_mem), &buffers[i]));
    }
    return made;
  }

  cl_kernel make_kernel(const char* source, const std::vector<cl_mem>& buffers,
                        const char* options = "") {
    cl_program program = make_program(source);
    EXPECT_OK(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr)) << log_of(program);
    return make_kernel(program, buffers);
  }

  cl_event launch(cl_command_queue on, cl_kernel kernel, size_t global, size_t local,
                  const std::vector<cl_event>& after = {}) {
    cl_event event = nullptr;
    EXPECT_OK(clEnqueueNDRangeKernel(on, kernel, 1, nullptr, &global, local != 0 ? &local : nullptr,
                                     after.size(), after.empty() ? nullptr : after.data(), &event));
    return event;
  }

  std::vector<int> read(cl_mem buffer) {
    const auto size = info<size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE);
    std::vector<int> values(size / sizeof(int));
    EXPECT_OK(
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, values.data(), 0, nullptr, nullptr));
    return values;
  }

  int* map(cl_mem buffer, cl_map_flags flags, size_t offset, size_t size) {
    return static_cast<int*>(clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, offset, size, 0,
                                                nullptr, nullptr, &code));
  }

  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  cl_int code = CL_SUCCESS;
};

}  // namespace gridlock::opencl
