// Asks a real GPU what CUDA's documentation leaves open: which calls wait for earlier work, and
// what a launch that starts early overlaps. docs/runtime.md has the answers.
//
//     nvcc -std=c++20 -arch=sm_90 bench/gpu/waits.cu -lcuda && ./a.out
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

namespace {

constexpr unsigned long long kBusyNanoseconds = 100'000'000;
cudaStream_t busy_stream, other_stream;

void require(int error) {
  if (error == 0) return;
  std::printf("a call failed with %d\n", error);
  std::exit(1);
}

__device__ unsigned long long now() {
  unsigned long long time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void write_late(volatile int* word) {
  cudaTriggerProgrammaticLaunchCompletion();
  for (const auto start = now(); now() - start < kBusyNanoseconds;) {
  }
  *word = 1;
}

__global__ void pass_on(bool triggers, bool waits_before, bool waits_after) {
  if (waits_before) cudaGridDependencySynchronize();
  if (triggers) cudaTriggerProgrammaticLaunchCompletion();
  if (waits_after) cudaGridDependencySynchronize();
}

__global__ void read_word(volatile int* word, bool waits) {
  if (waits) cudaGridDependencySynchronize();
  word[1] = word[0];
}

int* device_words() {
  int* words;
  require(cudaMalloc(&words, 2 * sizeof(int)));
  require(cudaMemset(words, 0, 2 * sizeof(int)));
  require(cudaDeviceSynchronize());
  return words;
}

// The kernel uses nothing that the call frees.
void probe_call(const char* name, const std::function<int()>& call) {
  write_late<<<1, 1, 0, busy_stream>>>(device_words());
  require(call());
  std::printf("%s: %s\n", name, cudaStreamQuery(busy_stream) == cudaSuccess ? "waits" : "returns");
  require(cudaDeviceSynchronize());
}

void probe_frees() {
  void *device, *pinned, *managed, *pooled;
  cudaArray_t array;
  std::vector<char> registered(1 << 20);
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
  require(cudaMalloc(&device, 256));
  require(cudaMallocHost(&pinned, 256));
  require(cudaMallocManaged(&managed, 256));
  require(cudaMallocAsync(&pooled, 256, other_stream));
  require(cudaMallocArray(&array, &channels, 4, 4, cudaArraySurfaceLoadStore));
  require(cudaHostRegister(registered.data(), registered.size(), 0));
  cudaResourceDesc resource{cudaResourceTypeArray};
  resource.res.array.array = array;
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture;
  cudaSurfaceObject_t surface;
  require(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  require(cudaCreateSurfaceObject(&surface, &resource));

  probe_call("cudaFree", [&] { return cudaFree(device); });
  probe_call("cudaFree of null", [&] { return cudaFree(nullptr); });
  probe_call("cudaFree of managed memory", [&] { return cudaFree(managed); });
  probe_call("cudaFree of pool memory", [&] { return cudaFree(pooled); });
  probe_call("cudaFreeHost", [&] { return cudaFreeHost(pinned); });
  probe_call("cudaHostUnregister", [&] { return cudaHostUnregister(registered.data()); });
  probe_call("cudaDestroyTextureObject", [&] { return cudaDestroyTextureObject(texture); });
  probe_call("cudaDestroySurfaceObject", [&] { return cudaDestroySurfaceObject(surface); });
  probe_call("cudaFreeArray", [&] { return cudaFreeArray(array); });
}

void probe_unmap() {
  constexpr size_t kGranule = 2 << 20;
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemAccessDesc right{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle memory;
  CUdeviceptr range;
  require(cuMemCreate(&memory, kGranule, &properties, 0));
  require(cuMemAddressReserve(&range, kGranule, 0, 0, 0));
  require(cuMemMap(range, kGranule, 0, memory, 0));
  require(cuMemSetAccess(range, kGranule, &right, 1));
  probe_call("cuMemUnmap", [&] { return cuMemUnmap(range, kGranule); });
  probe_call("cuMemRelease", [&] { return cuMemRelease(memory); });
}

void probe_copies() {
  std::vector<char> pageable(64 << 20);
  void* device;
  require(cudaMalloc(&device, pageable.size()));
  for (const size_t bytes : {size_t{4}, pageable.size()}) {
    std::printf("With %zu bytes:\n", bytes);
    for (const cudaStream_t stream : {busy_stream, other_stream}) {
      std::printf("  in %s stream, ", stream == busy_stream ? "the kernel's" : "another");
      probe_call("cudaMemcpyAsync to pageable memory", [&] {
        return cudaMemcpyAsync(pageable.data(), device, bytes, cudaMemcpyDefault, stream);
      });
    }
    probe_call("  cudaMemcpyAsync from pageable memory", [&] {
      return cudaMemcpyAsync(device, pageable.data(), bytes, cudaMemcpyDefault, busy_stream);
    });
  }
}

template <class... Arguments>
void launch_early(void (*kernel)(Arguments...), std::type_identity_t<Arguments>... arguments) {
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, 1, 0, busy_stream, &early, 1};
  require(cudaLaunchKernelEx(&config, kernel, arguments...));
}

void probe_third_launch(const char* second, bool triggers, bool waits_before, bool waits_after) {
  for (const bool waits : {false, true}) {
    int* const words = device_words();
    int seen = 0;
    write_late<<<1, 1, 0, busy_stream>>>(words);
    launch_early(pass_on, triggers, waits_before, waits_after);
    launch_early(read_word, words, waits);
    require(cudaDeviceSynchronize());
    require(cudaMemcpy(&seen, words + 1, sizeof seen, cudaMemcpyDefault));
    std::printf("The second kernel %s, and the third %s: it %s the first\n", second,
                waits ? "waits" : "does not wait", seen != 0 ? "follows" : "overlaps");
  }
}

}  // namespace

int main() {
  // Loading a kernel at its first launch would wait.
  setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  require(cudaStreamCreateWithFlags(&busy_stream, cudaStreamNonBlocking));
  require(cudaStreamCreateWithFlags(&other_stream, cudaStreamNonBlocking));
  probe_frees();
  probe_unmap();
  probe_copies();
  probe_third_launch("waits and then triggers", true, true, false);
  probe_third_launch("triggers and then waits", true, false, true);
  probe_third_launch("only triggers", true, false, false);
  probe_third_launch("does neither", false, false, false);
}
