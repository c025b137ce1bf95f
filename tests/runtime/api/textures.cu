// What the calls for arrays, textures and surfaces accept and return.
#include "../arrays.cuh"

cudaError_t create(const cudaResourceDesc& resource, const cudaTextureDesc& how = sampling()) {
  cudaTextureObject_t texture;
  return cudaCreateTextureObject(&texture, &resource, &how, nullptr);
}

cudaResourceDesc linear(char* at, size_t bytes) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {at, cudaCreateChannelDesc<float>(), bytes};
  return resource;
}

cudaResourceDesc pitched(char* at, size_t width, size_t pitch) {
  cudaResourceDesc resource{cudaResourceTypePitch2D};
  resource.res.pitch2D = {at, cudaCreateChannelDesc<float>(), width, 2, pitch};
  return resource;
}

void textures_of_memory() {
  char* const memory = on_device<char>(4096);
  for (const int offset : {1, 4, 16, 32, 256, 512}) {
    std::printf("at offset %d\n", offset);
    SHOW(create(linear(memory + offset, 64)));
    SHOW(create(pitched(memory + offset, 4, 64)));
  }
  SHOW(create(linear(nullptr, 64)));
  SHOW(create(linear(memory, 0)));
  SHOW(create(linear(memory, 8192)));
  SHOW(create(pitched(memory, 4, 48)));
  SHOW(create(pitched(memory, 17, 64)));
  SHOW(create(pitched(memory, 0, 64)));
}

void arrays() {
  const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>();
  const cudaChannelFormatDesc three{32, 32, 32, 0, cudaChannelFormatKindFloat};
  cudaArray_t array;
  SHOW(cudaMallocArray(&array, &three, 4));
  SHOW(cudaMallocArray(&array, &floats, 0));
  SHOW(cudaMallocArray(&array, &floats, 1 << 20, 2));
  SHOW(cudaMalloc3DArray(&array, &floats, {4, 0, 2}));
  SHOW(cudaMalloc3DArray(&array, &floats, {4, 2, 6}, cudaArrayCubemap));
  SHOW(cudaMalloc3DArray(&array, &floats, {4, 4, 5}, cudaArrayCubemap));
  SHOW(cudaMalloc3DArray(&array, &floats, {4, 4, 4}, cudaArrayTextureGather));
  SHOW(cudaFreeArray(nullptr));

  const cudaResourceDesc integers = array_of(std::vector<int>(4), {4, 0, 0});
  cudaTextureDesc fractions = sampling();
  fractions.readMode = cudaReadModeNormalizedFloat;
  cudaSurfaceObject_t surface;
  SHOW(create(integers, sampling(cudaAddressModeClamp, cudaFilterModeLinear)));
  SHOW(create(integers, fractions));
  SHOW(create(array_of(std::vector<float>(4), {4, 0, 0}), fractions));
  SHOW(cudaCreateSurfaceObject(&surface, &integers));
  SHOW(cudaDestroyTextureObject(0));

  cudaMipmappedArray_t levels;
  SHOW(cudaMallocMipmappedArray(&levels, &floats, {4, 4, 0}, 9));
  SHOW(cudaGetMipmappedArrayLevel(&array, levels, 2));
  SHOW(cudaGetMipmappedArrayLevel(&array, levels, 3));
}

__global__ void fetch(cudaTextureObject_t texture, int* results) {
  results[threadIdx.x] = tex1Dfetch<float>(texture, static_cast<int>(threadIdx.x) - 1);
}

void outside_memory() {
  char* const memory = reinterpret_cast<char*>(on_device(std::vector<float>{3, 4, 5, 6}));
  int* const results = on_device(5);
  fetch<<<1, 5>>>(texture_of(linear(memory, 8)), results);
  print("fetched", results, 5);
}

int main() {
  outside_memory();
  textures_of_memory();
  arrays();
}
