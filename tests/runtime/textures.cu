// Textures, surfaces and arrays. See scenarios.cuh; the first scenarios have no faulty form.
#include <cmath>

#include "arrays.cuh"
#include "scenarios.cuh"

using Floats = std::vector<float>;

Floats ramp(int count) {
  Floats values(count);
  for (int i = 0; i < count; ++i) values[i] = i;
  return values;
}

template <class Read>
__global__ void evaluate(Read read, float* result) {
  *result = read();
}

template <class Read>
float value_of(Read read) {
  evaluate<<<1, 1>>>(read, reinterpret_cast<float*>(x));
  return on_host(reinterpret_cast<float*>(x), 1)[0];
}

#define VALUE(...) value_of([=] __device__() -> float { return __VA_ARGS__; })

void addressing() {
  const cudaResourceDesc line = array_of(Floats{10, 20, 30, 40}, {4, 0, 0});
  const auto clamped = texture_of(line), wrapped = texture_of(line, sampling(cudaAddressModeWrap));
  const auto mirrored = texture_of(line, sampling(cudaAddressModeMirror));
  cudaTextureDesc with_border = sampling(cudaAddressModeBorder);
  with_border.borderColor[0] = 7;
  const auto bordered = texture_of(line, with_border);
  EXPECT(VALUE(tex1D<float>(clamped, 1.9F)) == 20);
  EXPECT(VALUE(tex1D<float>(clamped, -3) + tex1D<float>(clamped, 9)) == 50);
  EXPECT(VALUE(tex1D<float>(wrapped, 1.3F)) == 20);
  EXPECT(VALUE(tex1D<float>(mirrored, 1.3F)) == 30);
  EXPECT(VALUE(tex1D<float>(bordered, 4)) == 7);
}

void filtering() {
  const auto smooth = sampling(cudaAddressModeClamp, cudaFilterModeLinear);
  const auto plane = texture_of(array_of(ramp(16), {4, 4, 0}, cudaArrayTextureGather), smooth);
  EXPECT(VALUE(tex2D<float>(plane, 1.5F, 2.5F)) == 9);
  EXPECT(VALUE(tex2D<float>(plane, 1.75F, 2)) == 7.25F);
  EXPECT(VALUE(tex2D<float>(plane, 0.6F, 0.5F)) == 26 / 256.0F);
  EXPECT(VALUE(tex2Dgather<float4>(plane, 1, 1).x) == 4);
  EXPECT(VALUE(tex2Dgather<float4>(plane, 1, 1).z) == 1);
  const auto cube = texture_of(array_of(ramp(8), {2, 2, 2}), smooth);
  EXPECT(VALUE(tex3D<float>(cube, 1, 1, 1)) == 3.5F);
}

void formats() {
  const cudaResourceDesc bytes = array_of(std::vector<uchar4>{{0, 51, 255, 4}}, {1, 0, 0});
  cudaTextureDesc normalized = sampling();
  normalized.readMode = cudaReadModeNormalizedFloat;
  const auto integers = texture_of(bytes), fractions = texture_of(bytes, normalized);
  EXPECT(VALUE(tex1D<uchar4>(integers, 0).w) == 4);
  EXPECT(VALUE(tex1D<float4>(fractions, 0).y) == 0.2F);
  const auto shorts = texture_of(array_of(std::vector<short>{-32768}, {1, 0, 0}), normalized);
  EXPECT(VALUE(tex1D<float>(shorts, 0)) == -1);

  cudaTextureObject_t refused;
  const cudaTextureDesc smooth = sampling(cudaAddressModeClamp, cudaFilterModeLinear);
  EXPECT(cudaCreateTextureObject(&refused, &bytes, &smooth, nullptr) == cudaErrorInvalidFilterSetting);
  cudaArray_t array;
  const cudaChannelFormatDesc three{32, 32, 32, 0, cudaChannelFormatKindFloat};
  EXPECT(cudaMallocArray(&array, &three, 1) == cudaErrorInvalidChannelDescriptor);
  cudaTextureDesc given_back;
  CHECK(cudaGetTextureObjectTextureDesc(&given_back, fractions));
  EXPECT(given_back.readMode == cudaReadModeNormalizedFloat);
}

void layers_and_cubes() {
  const auto rows = texture_of(array_of(ramp(6), {2, 0, 3}, cudaArrayLayered));
  EXPECT(VALUE(tex1DLayered<float>(rows, 1, 2)) == 5);
  const auto planes = texture_of(array_of(ramp(12), {2, 2, 3}, cudaArrayLayered));
  EXPECT(VALUE(tex2DLayered<float>(planes, 0, 1, 1)) == 6);
  const auto cube = texture_of(array_of(ramp(24), {2, 2, 6}, cudaArrayCubemap));
  EXPECT(VALUE(texCubemap<float>(cube, 1, 0.5F, -0.5F)) == 1);
  EXPECT(VALUE(texCubemap<float>(cube, 0.5F, -0.5F, -1)) == 22);
}

void mipmaps() {
  cudaResourceDesc resource{cudaResourceTypeMipmappedArray};
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
  CHECK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &channels, {4, 4, 0}, 3));
  for (unsigned level = 0; level < 3; ++level) {
    cudaArray_t array;
    cudaExtent extent;
    CHECK(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
    CHECK(cudaArrayGetInfo(nullptr, &extent, nullptr, array));
    EXPECT(extent.width == 4 >> level);
    upload(array, Floats(extent.width * extent.height, 10 * level), extent);
  }
  cudaTextureDesc how = sampling(cudaAddressModeWrap, cudaFilterModeLinear);
  how.mipmapFilterMode = cudaFilterModeLinear;
  how.maxMipmapLevelClamp = 2;
  const auto texture = texture_of(resource, how);
  EXPECT(VALUE(tex2DLod<float>(texture, 0.5F, 0.5F, 1.5F)) == 15);
  EXPECT(VALUE(tex2DGrad<float>(texture, 0.5F, 0.5F, {0.5F, 0}, {0, 0.5F})) == 10);
  CHECK(cudaDestroyTextureObject(texture));
  CHECK(cudaFreeMipmappedArray(resource.res.mipmap.mipmap));
}

cudaResourceDesc linear(int* values, size_t bytes) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {values, cudaCreateChannelDesc<int>(), bytes};
  return resource;
}

void linear_memory() {
  const auto texture = texture_of(linear(on_device(std::vector<int>{5, 6}), 8));
  EXPECT(VALUE(tex1Dfetch<int>(texture, 1)) == 6);
  EXPECT(VALUE(tex1Dfetch<int>(texture, 2) + tex1Dfetch<int>(texture, -1)) == 0);
}

__global__ void paint(cudaSurfaceObject_t surface, int rows) {
  surf2Dwrite<float>(threadIdx.x, surface, 4 * threadIdx.x, rows * blockIdx.x);  // <- outside_surface
}

void surfaces() {
  const cudaResourceDesc resource = array_of(Floats{}, {4, 2, 0}, cudaArraySurfaceLoadStore);
  const auto surface = surface_of(resource);
  paint<<<2, 4>>>(surface, 1);
  EXPECT(VALUE(surf2Dread<float>(surface, 8, 1)) == 2);
  EXPECT(VALUE(surf2Dread<float>(surface, 400, 9, cudaBoundaryModeClamp)) == 3);
  EXPECT(VALUE(surf2Dread<float>(surface, 400, 9, cudaBoundaryModeZero)) == 0);
  Floats row(2);
  CHECK(cudaMemcpy2DFromArray(row.data(), 8, resource.res.array.array, 4, 1, 8, 1, cudaMemcpyDeviceToHost));
  EXPECT(row == Floats{1, 2});
}

void outside_surface() {
  paint<<<1, fixed ? 4 : 5>>>(surface_of(array_of(Floats{}, {4, 2, 0}, cudaArraySurfaceLoadStore)), 1);
}

__global__ void paint_corner(cudaSurfaceObject_t surface) {
  surf2Dwrite<float>(blockIdx.x, surface, 0, 0);  // <- surface_race
}

void surface_race() {
  paint_corner<<<fixed ? 1 : 2, 1>>>(surface_of(array_of(Floats{}, {4, 2, 0}, cudaArraySurfaceLoadStore)));
}

__global__ void add_one(cudaTextureObject_t texture, int* results) {
  results[threadIdx.x] = tex2D<float>(texture, threadIdx.x, 0) + 1;  // <- unwritten_array freed_array destroyed_object no_object upload_race
}

void unwritten_array() {
  add_one<<<1, 4>>>(texture_of(array_of(fixed ? ramp(4) : Floats{}, {4, 1, 0})), x);
}

void freed_array() {
  const cudaResourceDesc resource = array_of(ramp(4), {4, 1, 0});
  const auto texture = texture_of(resource);
  if (!fixed) CHECK(cudaFreeArray(resource.res.array.array));
  add_one<<<1, 4>>>(texture, x);
}

void destroyed_object() {
  const auto texture = texture_of(array_of(ramp(4), {4, 1, 0}));
  if (!fixed) CHECK(cudaDestroyTextureObject(texture));
  CHECK(cudaDeviceSynchronize());
  add_one<<<1, 4>>>(texture, x);
}

void no_object() { add_one<<<1, 4>>>(fixed ? texture_of(array_of(ramp(4), {4, 1, 0})) : 0, x); }

void upload_race() {
  const cudaResourceDesc resource = array_of(ramp(4), {4, 1, 0});
  add_one<<<1, 4, 0, first>>>(texture_of(resource), x);
  if (fixed) order(first, second);
  CHECK(cudaMemcpy2DToArrayAsync(resource.res.array.array, 0, 0, y, 16, 16, 1, cudaMemcpyDefault, second));  // <- upload_race
}

void copy_outside() {
  cudaArray_t array = array_of(Floats{}, {4, 2, 0}).res.array.array;
  cudaMemcpy2DToArray(array, fixed ? 0 : 4, 0, y, 16, 16, 1, cudaMemcpyDefault);  // <- copy_outside
}

__global__ void shift(cudaTextureObject_t texture, int* values) {
  values[threadIdx.x] = threadIdx.x + 1;  // <- written_while_read
  __syncthreads();
  values[32 + threadIdx.x] = tex1Dfetch<int>(texture, 31 - threadIdx.x);  // <- written_while_read
}

void written_while_read() { shift<<<1, 32>>>(texture_of(linear(fixed ? y : x, kBytes)), x); }

__global__ void fetch_all(cudaTextureObject_t texture, int* results) {
  results[threadIdx.x] = tex1Dfetch<int>(texture, threadIdx.x);  // <- larger_than_memory
}

void larger_than_memory() {
  fetch_all<<<1, kCount>>>(texture_of(linear(fixed ? y : on_device(std::vector<int>(8)), kBytes)), x);
}

int main(int count, char** arguments) {
  run_scenario(count, arguments,
               {SCENARIO(addressing), SCENARIO(filtering), SCENARIO(formats),
                SCENARIO(layers_and_cubes), SCENARIO(mipmaps), SCENARIO(linear_memory),
                SCENARIO(surfaces), SCENARIO(outside_surface), SCENARIO(surface_race),
                SCENARIO(unwritten_array), SCENARIO(freed_array), SCENARIO(destroyed_object),
                SCENARIO(no_object), SCENARIO(upload_race), SCENARIO(copy_outside),
                SCENARIO(written_while_read), SCENARIO(larger_than_memory)});
}
