// Images and samplers, in hosts with no fault.
#include "opencl/host.h"

namespace gridlock::opencl {
namespace {

using testing::ElementsAre;

class Images : public Host {
 protected:
  std::vector<int> results_of(const char* source, cl_mem image, size_t count) {
    cl_mem out = make_buffer(std::vector<int>(count));
    launch(queue, make_kernel(source, {image, out}), 1, 1);
    return read(out);
  }
};

TEST_F(Images, AreSampledInEveryMode) {
  EXPECT_THAT(results_of(R"(
constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
kernel void k(read_only image2d_t image, global int* out) {
  const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
  const sampler_t repeat = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
  const sampler_t mirror = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST;
  out[0] = read_imagef(image, edge, (int2)(-4, 9)).x;
  out[1] = read_imagef(image, border, (float2)(1, 1)).x;
  out[2] = read_imagef(image, border, (float2)(0, 0.5f)).x;
  out[3] = read_imagef(image, repeat, (float2)(1.25f, 0)).x;
  out[4] = read_imagef(image, mirror, (float2)(1.25f, 0)).x;
  out[5] = read_imagef(image, (int2)(1, 1)).w;
  out[6] = get_image_dim(image).y + get_image_channel_order(image) - CLK_R;
})",
                         make_image(image_shape(CL_MEM_OBJECT_IMAGE2D, 2, 2), {10, 20, 30, 40}), 7),
              ElementsAre(30, 25, 5, 10, 20, 1, 2));
}

TEST_F(Images, HaveLayersAndDepth) {
  const std::vector<float> texels{1, 2, 3, 4, 5, 6, 7, 8};
  EXPECT_THAT(results_of(R"(
kernel void k(read_only image1d_array_t image, global int* out) {
  out[0] = read_imagef(image, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, (float2)(1, 2.6f)).x;
  out[1] = get_image_array_size(image);
})",
                         make_image(image_shape(CL_MEM_OBJECT_IMAGE1D_ARRAY, 2, 0, 4), texels), 2),
              ElementsAre(8, 4));
  EXPECT_THAT(results_of(R"(
kernel void k(read_only image2d_array_t image, global int* out) {
  *out = read_imagef(image, (int4)(1, 0, 1, 0)).x;
})",
                         make_image(image_shape(CL_MEM_OBJECT_IMAGE2D_ARRAY, 2, 2, 2), texels), 1),
              ElementsAre(6));
  EXPECT_THAT(results_of(R"(
kernel void k(read_only image3d_t image, global int* out) {
  *out = 2 * read_imagef(image, CLK_ADDRESS_NONE | CLK_FILTER_LINEAR, (float4)1).x;
})",
                         make_image(image_shape(CL_MEM_OBJECT_IMAGE3D, 2, 2, 2), texels), 1),
              ElementsAre(9));
}

TEST_F(Images, TakeTheHostsSampler) {
  cl_mem out = make_buffer({0});
  cl_kernel kernel =
      make_kernel(R"(
kernel void k(read_only image1d_t image, global int* out, sampler_t sampler) {
  *out = read_imagef(image, sampler, 1.5f).x;
})",
                  {make_image(image_shape(CL_MEM_OBJECT_IMAGE1D, 2), {10, 20}), out});
  const cl_sampler_properties properties[] = {CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_REPEAT,
                                              CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0};
  cl_sampler sampler = clCreateSamplerWithProperties(context, properties, &code);
  ASSERT_OK(clSetKernelArg(kernel, 2, sizeof(cl_sampler), &sampler));
  EXPECT_EQ(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out), CL_INVALID_MEM_OBJECT);
  launch(queue, kernel, 1, 1);
  EXPECT_THAT(read(out), ElementsAre(15));
}

TEST_F(Images, AreWrittenInTheirFormat) {
  const cl_image_format format{CL_BGRA, CL_UNORM_INT8};
  cl_image_desc shape = image_shape(CL_MEM_OBJECT_IMAGE1D_BUFFER, 2);
  shape.buffer = make_buffer({0, 0});
  cl_mem image = clCreateImage(context, 0, &format, &shape, nullptr, &code);
  launch(queue,
         make_kernel(R"(
kernel void k(read_write image1d_buffer_t image) {
  if (get_local_id(0) == 0) write_imagef(image, 0, (float4)(2, 0.2f, -1, 0.5f / 255));
  barrier(CLK_IMAGE_MEM_FENCE);
  if (get_local_id(0) == 40) write_imagef(image, 1, read_imagef(image, 0).zxyw);
})",
                     {image}, "-cl-std=CL3.0"),
         64, 64);
  EXPECT_THAT(read(shape.buffer), ElementsAre(0xff3300, 0xff33));
}

TEST_F(Images, AreFilledCopiedAndMapped) {
  cl_mem image = make_image(image_shape(CL_MEM_OBJECT_IMAGE2D, 3, 2), {1, 2, 3, 4, 5, 6});
  const size_t origin[] = {0, 0, 0}, middle[] = {1, 0, 0}, right[] = {2, 0, 0};
  const size_t column[] = {1, 2, 1}, whole[] = {3, 2, 1};
  const float color[] = {9, 0, 0, 0};
  size_t pitch = 0;
  ASSERT_OK(clEnqueueCopyImage(queue, image, image, origin, right, column, 0, nullptr, nullptr));
  auto* const mapped = static_cast<float*>(
      clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, middle, column, &pitch,
                        nullptr, 0, nullptr, nullptr, &code));
  ASSERT_OK(code);
  // Its rows lie between those of the mapped column.
  ASSERT_OK(clEnqueueFillImage(queue, image, color, origin, column, 0, nullptr, nullptr));
  mapped[pitch / sizeof(float)] += 10;
  ASSERT_OK(clEnqueueUnmapMemObject(queue, image, mapped, 0, nullptr, nullptr));
  std::vector<float> texels(6);
  ASSERT_OK(clEnqueueReadImage(queue, image, CL_TRUE, origin, whole, 0, 0, texels.data(), 0,
                               nullptr, nullptr));
  EXPECT_THAT(texels, ElementsAre(9, 2, 1, 9, 15, 4));
}

}  // namespace
}  // namespace gridlock::opencl
