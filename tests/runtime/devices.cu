// Two GPUs. See scenarios.cuh; `x`, `y` and the two streams are on the first.
#include <cuda/atomic>

#include "scenarios.cuh"

__device__ int own = 1;
__managed__ int shared = 1;

__global__ void count() { shared += ++own; }

void variables() {
  for (const int device : {0, 1, 1}) {
    CHECK(cudaSetDevice(device));
    count<<<1, 1>>>();
    CHECK(cudaDeviceSynchronize());
  }
  EXPECT(shared == 1 + 2 + 2 + 3);
}

void queries() {
  int value;
  CHECK(cudaDeviceCanAccessPeer(&value, 0, 1));
  EXPECT(value == 1);
  CHECK(cudaDeviceEnablePeerAccess(1, 0));
  EXPECT(cudaDeviceEnablePeerAccess(1, 0) == cudaErrorPeerAccessAlreadyEnabled);
  EXPECT(cudaDeviceEnablePeerAccess(0, 0) == cudaErrorInvalidDevice);
  CHECK(cudaDeviceDisablePeerAccess(1));
  EXPECT(cudaDeviceDisablePeerAccess(1) == cudaErrorPeerAccessNotEnabled);
  EXPECT(cudaSetDevice(2) == cudaErrorInvalidDevice);
  char bus_id[16];
  CHECK(cudaDeviceGetPCIBusId(bus_id, sizeof bus_id, 1));
  CHECK(cudaDeviceGetByPCIBusId(&value, bus_id));
  EXPECT(value == 1);
  CHECK(cudaSetDevice(1));
  cudaPointerAttributes attributes;
  CHECK(cudaPointerGetAttributes(&attributes, on_device(1)));
  EXPECT(attributes.device == 1);
}

__global__ void increment(int* values) {
  values[threadIdx.x] += 1;  // <- no_peer_access closed_pool no_event
}

void use_second_device(bool reaches_first = true) {
  CHECK(cudaSetDevice(1));
  if (reaches_first) CHECK(cudaDeviceEnablePeerAccess(0, 0));
}

void no_peer_access() {
  use_second_device(fixed);
  increment<<<1, kCount>>>(x);
}

void closed_pool() {
  int* values;
  cudaMemPool_t pool;
  CHECK(cudaMallocAsync(&values, kBytes, first));
  CHECK(cudaMemsetAsync(values, 0, kBytes, first));
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  const cudaMemAccessDesc right{{cudaMemLocationTypeDevice, 1}, cudaMemAccessFlagsProtReadWrite};
  if (fixed) CHECK(cudaMemPoolSetAccess(pool, &right, 1));
  use_second_device();
  increment<<<1, kCount>>>(values);
}

void no_event() {
  cudaEvent_t done;
  CHECK(cudaEventCreate(&done));
  increment<<<1, kCount>>>(x);
  CHECK(cudaEventRecord(done));
  use_second_device();
  if (fixed) CHECK(cudaStreamWaitEvent(nullptr, done));
  increment<<<1, kCount>>>(x);
}

__global__ void add(int* total, bool is_system_wide) {
  if (is_system_wide) atomicAdd_system(total, 1);
  if (!is_system_wide) atomicAdd(total, 1);  // <- narrow_atomics
}

void narrow_atomics() {
  add<<<1, 1>>>(x, fixed);
  use_second_device();
  add<<<1, 1>>>(x, fixed);
}

template <cuda::thread_scope kScope>
__global__ void answer(int* turn, int* data, int me) {
  cuda::atomic_ref<int, cuda::thread_scope_system> relaxed(*turn);
  for (int round = me; round < 4; round += 2) {
    while (relaxed.load(cuda::memory_order_relaxed) != round) {
    }
    cuda::atomic_thread_fence(cuda::memory_order_acquire, kScope);
    *data += round;  // <- narrow_fences
    cuda::atomic_thread_fence(cuda::memory_order_release, kScope);
    relaxed.store(round + 1, cuda::memory_order_relaxed);
  }
}

void narrow_fences() {
  const auto kernel = fixed ? answer<cuda::thread_scope_system> : answer<cuda::thread_scope_device>;
  kernel<<<1, 1>>>(x, y, 0);
  use_second_device();
  kernel<<<1, 1>>>(x, y, 1);
  if (fixed) EXPECT(on_host(y, 1)[0] == 6);
}

int main(int count, char** arguments) {
  run_scenario(count, arguments,
               {SCENARIO(variables), SCENARIO(queries), SCENARIO(no_peer_access),
                SCENARIO(closed_pool), SCENARIO(no_event), SCENARIO(narrow_atomics),
                SCENARIO(narrow_fences)});
}
