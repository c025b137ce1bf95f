// Texture fetches at random coordinates, one row of results for each kind of texture. Texels lie
// between -1 and 1. An argument sets the number of fetches.
// flags: --extended-lambda
#include <cuda_fp16.h>

#include "arrays.cuh"

int fetches = 48;

std::vector<float> random_floats(int count, float least, float greatest) {
  std::vector<float> values = random_values<float>(count, 1 << 20);
  for (float& value : values) value = least + value / (1 << 20) * (greatest - least);
  return values;
}

template <class Fetch>
__global__ void fetch_all(Fetch fetch, cudaTextureObject_t texture, const float4* at, float* results) {
  results[blockIdx.x] = fetch(texture, at[blockIdx.x]);
}

template <class Fetch>
void row(const char* name, cudaTextureObject_t texture, float least, float greatest, Fetch fetch) {
  const auto* const at = reinterpret_cast<float4*>(on_device(random_floats(4 * fetches, least, greatest)));
  float* const results = on_device<float>(fetches);
  fetch_all<<<fetches, 1>>>(fetch, texture, at, results);
  std::printf("%s", name);
  for (const float result : on_host(results, fetches)) std::printf(" %.9g", result);
  std::puts("");
}

#define ROW(name, texture, least, greatest, ...) \
  row(name, texture, least, greatest, [] __device__(cudaTextureObject_t t, float4 at) -> float { return __VA_ARGS__; })

cudaResourceDesc random_array(cudaExtent extent, unsigned flags = 0) {
  const int count = extent.width * std::max<size_t>(extent.height, 1) * std::max<size_t>(extent.depth, 1);
  return array_of(random_floats(count, -1, 1), extent, flags);
}

cudaResourceDesc random_levels(size_t side, unsigned levels) {
  cudaResourceDesc resource{cudaResourceTypeMipmappedArray};
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
  CHECK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &channels, {side, side, 0}, levels));
  for (unsigned level = 0; level < levels; ++level, side /= 2) {
    cudaArray_t array;
    CHECK(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
    upload(array, random_floats(side * side, -1, 1), {side, side, 0});
  }
  return resource;
}

cudaTextureDesc smooth(cudaTextureAddressMode mode = cudaAddressModeClamp) {
  return sampling(mode, cudaFilterModeLinear);
}

void dimensions() {
  const cudaResourceDesc line = random_array({7, 0, 0}), plane = random_array({7, 5, 0}, cudaArrayTextureGather);
  cudaTextureDesc bordered = smooth(cudaAddressModeBorder);
  bordered.borderColor[0] = 0.25F;
  ROW("point", texture_of(plane), -1, 8, tex2D<float>(t, at.x, at.y));
  ROW("point-wrap", texture_of(plane, sampling(cudaAddressModeWrap)), -2, 2, tex2D<float>(t, at.x, at.y));
  ROW("point-mirror", texture_of(plane, sampling(cudaAddressModeMirror)), -2, 2, tex2D<float>(t, at.x, at.y));
  ROW("gather", texture_of(plane), -1, 8, tex2Dgather<float4>(t, at.x, at.y).y);
  ROW("line", texture_of(line, smooth()), -1, 8, tex1D<float>(t, at.x));
  ROW("plane", texture_of(plane, smooth()), -1, 8, tex2D<float>(t, at.x, at.y));
  ROW("border", texture_of(plane, bordered), -1, 8, tex2D<float>(t, at.x, at.y));
  ROW("wrap", texture_of(plane, smooth(cudaAddressModeWrap)), -2, 2, tex2D<float>(t, at.x, at.y));
  ROW("mirror", texture_of(plane, smooth(cudaAddressModeMirror)), -2, 2, tex2D<float>(t, at.x, at.y));
  ROW("volume", texture_of(random_array({4, 3, 5}), smooth()), 0, 4, tex3D<float>(t, at.x, at.y, at.z));
  ROW("layers", texture_of(random_array({4, 4, 3}, cudaArrayLayered), smooth()), 0, 4, tex2DLayered<float>(t, at.x, at.y, at.z));
}

void formats() {
  cudaTextureDesc fractions = smooth();
  fractions.readMode = cudaReadModeNormalizedFloat;
  const cudaResourceDesc bytes = array_of(random_values<unsigned char>(16, 256), {4, 4, 0});
  ROW("u8", texture_of(bytes, fractions), 0, 4, tex2D<float>(t, at.x, at.y));
  ROW("s8", texture_of(array_of(random_values<signed char>(16, 256), {4, 4, 0}), fractions), 0, 4, tex2D<float>(t, at.x, at.y));
  ROW("u16", texture_of(array_of(random_values<unsigned short>(16, 65536), {4, 4, 0}), fractions), 0, 4, tex2D<float>(t, at.x, at.y));
  ROW("s16", texture_of(array_of(random_values<short>(16, 65536), {4, 4, 0}), fractions), 0, 4, tex2D<float>(t, at.x, at.y));
  ROW("missing-green", texture_of(bytes, fractions), 0, 4, tex2D<float4>(t, at.x, at.y).y);
  ROW("missing-alpha", texture_of(bytes, fractions), 0, 4, tex2D<float4>(t, at.x, at.y).w);
  ROW("missing-integer", texture_of(bytes), 0, 4, tex2D<uint4>(t, at.x, at.y).w);
  fractions.sRGB = 1;
  ROW("srgb", texture_of(array_of(random_values<unsigned char>(16, 256), {4, 4, 0}), fractions), 0, 4, tex2D<float>(t, at.x, at.y));

  cudaResourceDesc halves{cudaResourceTypeArray};
  const cudaChannelFormatDesc channels = cudaCreateChannelDescHalf();
  const std::vector<float> values = random_floats(16, -1, 1);
  CHECK(cudaMallocArray(&halves.res.array.array, &channels, 4, 4));
  upload(halves.res.array.array, std::vector<__half>(values.begin(), values.end()), {4, 4, 0});
  ROW("f16", texture_of(halves, smooth()), 0, 4, tex2D<float>(t, at.x, at.y));
}

void cubes() {
  const cudaResourceDesc cube = random_array({4, 4, 6}, cudaArrayCubemap);
  cudaTextureDesc how = smooth();
  how.normalizedCoords = 1;
  ROW("cube-point", texture_of(cube), -1, 1, texCubemap<float>(t, at.x, at.y, at.z));
  ROW("cube", texture_of(cube, how), -1, 1, texCubemap<float>(t, at.x, at.y, at.z));
  ROW("cube-wrap", texture_of(cube, smooth(cudaAddressModeWrap)), -1, 1, texCubemap<float>(t, at.x, at.y, at.z));
  how.seamlessCubemap = 1;
  ROW("cube-seamless", texture_of(cube, how), -1, 1, texCubemap<float>(t, at.x, at.y, at.z));
}

void mipmaps() {
  const cudaResourceDesc levels = random_levels(8, 4);
  cudaTextureDesc how = smooth(cudaAddressModeWrap);
  how.maxMipmapLevelClamp = 3;
  ROW("nearest-level", texture_of(levels, how), 0, 1, tex2DLod<float>(t, at.x, at.y, 4 * at.z));
  how.mipmapFilterMode = cudaFilterModeLinear;
  ROW("between-levels", texture_of(levels, how), 0, 1, tex2DLod<float>(t, at.x, at.y, 4 * at.z));
  ROW("gradients", texture_of(levels, how), 0, 1, tex2DGrad<float>(t, at.x, at.y, {at.z, 0}, {0, at.w}));
}

int main(int count, char** arguments) {
  if (count > 1) fetches = std::atoi(arguments[1]);
  dimensions();
  formats();
  cubes();
  mipmaps();
}
