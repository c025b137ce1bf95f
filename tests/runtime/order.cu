// Ways to order work with calls: see scenarios.cuh.
#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "scenarios.cuh"

__global__ void fill(int* values, int value) {
  values[threadIdx.x] = value;  // <- two_streams consumer_first managed_read
}

__global__ void copy(int* to, const int* from) {
  to[threadIdx.x] = from[threadIdx.x] + 1;  // <- two_streams consumer_first
}

__global__ void fill_every_other(int* values) { values[2 * threadIdx.x] = 1; }
__global__ void count(int* counter) { atomicAdd(counter, 1); }

__global__ void publish(int* data, volatile int* flag) {
  *data = 42;
  __threadfence_system();
  *flag = 1;
}

__global__ void await(volatile int* flag, const int* data, int* result) {
  while (*flag == 0) {
  }
  __threadfence_system();
  *result = *data;
}

__global__ void raise_flag(int* flag) { atomicExch(flag, 1); }

__global__ void publish_without_fence(int* data, int* flag) {
  *data = 42;  // <- flag_without_fence
  atomicExch(flag, 1);
}

__global__ void stamp_and_count(int* stamp, int value, int* counter) {
  *stamp = value;  // <- side_by_side
  __threadfence();
  atomicAdd(counter, 1);
}

__global__ void echo(volatile int* question, volatile int* answer) {
  for (int round = 1; round <= 3; ++round) {
    while (*question != round) {
    }
    *answer = round;
  }
}

__global__ void fill_and_signal(int* values) {
  cudaTriggerProgrammaticLaunchCompletion();
  values[threadIdx.x] = 1;  // <- early_launch
}

void two_streams() {
  fill<<<1, kCount, 0, first>>>(x, 1);  // <- two_streams
  if (fixed) order(first, second);
  copy<<<1, kCount, 0, second>>>(y, x);  // <- two_streams
}

// It reads memory that nothing wrote yet, but that only follows from the race.
void consumer_first() {
  int* fresh = on_device(kCount);
  if (!fixed) copy<<<1, kCount, 0, second>>>(y, fresh);
  fill<<<1, kCount, 0, first>>>(fresh, 1);
}

void wait_too_late() {
  fill<<<1, kCount, 0, first>>>(x, 1);  // <- wait_too_late
  if (fixed) CHECK(cudaStreamSynchronize(first));
  fill<<<1, kCount, 0, second>>>(x, 2);  // <- wait_too_late
  CHECK(cudaStreamSynchronize(first));
}

void wait_for_other_stream() {
  fill<<<1, kCount, 0, first>>>(x, 1);  // <- wait_for_other_stream
  fill<<<1, kCount, 0, second>>>(y, 1);
  while (cudaStreamQuery(fixed ? first : second) == cudaErrorNotReady) {
  }
  copy<<<1, kCount, 0, second>>>(y, x);  // <- wait_for_other_stream
}

void default_stream() {
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, fixed ? cudaStreamDefault : cudaStreamNonBlocking));
  fill<<<1, kCount, 0, stream>>>(x, 1);  // <- default_stream
  int result;
  CHECK(cudaMemcpy(&result, x, sizeof result, cudaMemcpyDeviceToHost));  // <- default_stream
}

void pageable_copy() {
  const int values[kCount] = {};
  CHECK(cudaMemcpy(x, values, kBytes, cudaMemcpyHostToDevice));  // <- pageable_copy
  if (fixed) CHECK(cudaStreamSynchronize(nullptr));
  copy<<<1, kCount, 0, first>>>(y, x);
}

void interleaved_bytes() {
  fill_every_other<<<1, kCount / 2, 0, first>>>(x);
  const size_t width = fixed ? 4 : 5;
  CHECK(cudaMemset2DAsync(x + 1, 8, 7, width, kCount / 2 - 1, second));  // <- interleaved_bytes
}

void same_value() {
  fill<<<1, kCount, 0, first>>>(x, 1);
  fill<<<1, kCount, 0, second>>>(x, fixed ? 1 : 2);  // <- same_value
}

void atomics() {
  count<<<1, kCount, 0, first>>>(x);
  count<<<1, kCount, 0, second>>>(x);
  if (!fixed) CHECK(cudaMemsetAsync(x, 0, 4));  // <- atomics
}

void early_free() {
  int* buffer;
  CHECK(cudaMallocAsync(&buffer, kBytes, first));
  order(first, second);
  fill<<<1, kCount, 0, second>>>(buffer, 1);
  CHECK(cudaFreeAsync(buffer, fixed ? second : first));  // <- early_free
}

void graph_branches() {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CHECK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  order(first, second);
  fill<<<1, kCount, 0, first>>>(x, 1);  // <- graph_branches
  if (fixed) order(first, second);
  copy<<<1, kCount, 0, second>>>(y, x);  // <- graph_branches
  order(second, first);
  CHECK(cudaStreamEndCapture(first, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph));
  for (int round = 0; round < 3; ++round) CHECK(cudaGraphLaunch(executable, first));
}

// Without the signal, the second kernel starts only once the first has ended.
void early_launch() {
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, kCount, 0, first, &early, 1};
  if (fixed) fill<<<1, kCount, 0, first>>>(x, 1);
  if (!fixed) fill_and_signal<<<1, kCount, 0, first>>>(x);
  CHECK(cudaLaunchKernelEx(&config, copy, y, x));  // <- early_launch
}

void side_by_side() {
  stamp_and_count<<<1, 1, 0, first>>>(y, 1, x);
  stamp_and_count<<<1, 1, 0, second>>>(fixed ? y + 1 : y, 2, x + 1);
}

void flag_without_fence() {
  await<<<1, 1, 0, first>>>(x, x + 1, y);
  if (fixed) publish<<<1, 1, 0, second>>>(x + 1, x);
  if (!fixed) publish_without_fence<<<1, 1, 0, second>>>(x + 1, x);
}

void managed_read() {
  int* values = managed();
  fill<<<1, kCount>>>(values, 1);
  if (fixed) CHECK(cudaDeviceSynchronize());
  std::printf("%d\n", values[3]);  // <- managed_read
}

void managed_counter() {
  int* counter = managed();
  count<<<1, kCount>>>(counter);
  if (fixed) CHECK(cudaDeviceSynchronize());
  if (*counter != kCount) std::abort();  // <- managed_counter
}

void managed_neighbours() {
  int* values = managed(2 * kBytes);
  fill<<<1, kCount>>>(values + kCount, 1);
  for (int i = 0; i < kCount; ++i) values[i] += i;
  long long pair;
  std::memcpy(&pair, values + kCount - (fixed ? 2 : 1), sizeof pair);  // <- managed_neighbours
  std::printf("%lld\n", pair);
}

void pinned_refill() {
  int* staging = pinned();
  CHECK(cudaMemcpyAsync(x, staging, kBytes, cudaMemcpyHostToDevice, first));  // <- pinned_refill
  std::printf("%d\n", staging[0]);
  if (fixed) CHECK(cudaStreamSynchronize(first));
  staging[kCount - 1] = 1;  // <- pinned_refill
}

void registered_read() {
  std::vector<int> values(8192);
  CHECK(cudaHostRegister(values.data(), values.size() * sizeof(int), 0));
  CHECK(cudaMemcpyAsync(&values[4096], x, kBytes, cudaMemcpyDeviceToHost, first));
  if (fixed) CHECK(cudaStreamSynchronize(first));
  std::printf("%d\n", values[4096]);  // <- registered_read
  CHECK(cudaHostUnregister(values.data()));
}

void system_call() {
  int* halves = pinned(2 * kBytes);
  const int zeros = open("/dev/zero", O_RDONLY);
  CHECK(cudaMemcpyAsync(x, halves, kBytes, cudaMemcpyHostToDevice, first));
  if (read(zeros, halves + (fixed ? kCount : 0), kBytes) != kBytes) std::exit(1);  // <- system_call
}

cudaEvent_t record(cudaStream_t stream) {
  cudaEvent_t event;
  CHECK(cudaEventCreate(&event));
  CHECK(cudaEventRecord(event, stream));
  return event;
}

void event_wait() {
  const cudaEvent_t before = record(first);
  fill<<<1, kCount, 0, first>>>(x, 1);  // <- event_wait
  CHECK(cudaEventSynchronize(fixed ? record(first) : before));
  copy<<<1, kCount, 0, second>>>(y, x);
}

void dropped_query() {
  fill<<<1, kCount, 0, first>>>(x, 1);  // <- dropped_query
  for (int i = 0; i < 3; ++i) cudaStreamQuery(first);
  if (fixed) assert(cudaStreamQuery(first) == cudaSuccess);
  copy<<<1, kCount, 0, second>>>(y, x);
}

void ignored_query() {
  fill<<<1, kCount, 0, first>>>(x, 1);  // <- ignored_query
  const bool is_done = cudaEventQuery(record(first)) == cudaSuccess;
  std::puts(is_done ? "done" : "busy");
  if (fixed && !is_done) CHECK(cudaStreamSynchronize(first));
  copy<<<1, kCount, 0, second>>>(y, x);
}

void elapsed_time() {
  const cudaEvent_t start = record(second);
  fill<<<1, kCount, 0, first>>>(x, 1);  // <- elapsed_time
  const cudaEvent_t stop = record(first);
  float time = 0;
  assert(cudaEventElapsedTime(&time, start, stop) == cudaErrorNotReady);
  while (fixed && cudaEventElapsedTime(&time, start, stop) == cudaErrorNotReady) {
  }
  copy<<<1, kCount, 0, second>>>(y, x);
}

void free_waits() {
  int *plain = on_device(kCount), *pooled;
  CHECK(cudaMallocAsync(&pooled, kBytes, first));
  fill<<<1, kCount, 0, first>>>(x, 1);  // <- free_waits
  CHECK(cudaFree(fixed ? plain : pooled));
  copy<<<1, kCount, 0, second>>>(y, x);
}

void pool_free() {
  int* pooled;
  CHECK(cudaMallocAsync(&pooled, kBytes, first));
  fill<<<1, kCount, 0, first>>>(pooled, 1);  // <- pool_free
  if (fixed) CHECK(cudaStreamSynchronize(first));
  CHECK(cudaFree(pooled));  // <- pool_free
}

void blocking_copy() {
  int* values = pinned();
  if (fixed) CHECK(cudaMemcpy(x, values, kBytes, cudaMemcpyHostToDevice));
  if (!fixed) CHECK(cudaMemcpyAsync(x, values, kBytes, cudaMemcpyHostToDevice));  // <- blocking_copy
  copy<<<1, kCount, 0, first>>>(y, x);
}

void async_pageable_copy() {
  int pageable = 0;
  fill<<<1, kCount, 0, first>>>(x, 1);  // <- async_pageable_copy
  CHECK(cudaMemcpyAsync(fixed ? &pageable : pinned(), y, 4, cudaMemcpyDeviceToHost, first));
  copy<<<1, 1, 0, second>>>(y + 1, x);
}

void device_memset() {
  CHECK(cudaMemset(x, 1, kBytes));  // <- device_memset
  copy<<<1, kCount, 0, fixed ? nullptr : first>>>(y, x);
}

void peer_copy() {
  int* z = on_device(kCount);
  fill<<<1, kCount, 0, first>>>(x, 1);
  if (fixed) CHECK(cudaMemcpyPeer(z, 0, x, 0, kBytes));
  if (!fixed) CHECK(cudaMemcpy(z, x, kBytes, cudaMemcpyDeviceToDevice));  // <- peer_copy
  if (fixed) copy<<<1, kCount, 0, second>>>(y, z);
}

// The rest have no faulty form.

void host_polls() {
  int *flag = pinned(), *data = managed();
  publish<<<1, 1>>>(data, flag);
  while (*static_cast<volatile int*>(flag) == 0) {
  }
  assert(*data == 42);
}

void kernel_polls() {
  int *flag = pinned(), *data = managed();
  await<<<1, 1>>>(flag, data, x);
  assert(cudaStreamQuery(nullptr) == cudaErrorNotReady);
  *data = 7;
  *static_cast<volatile int*>(flag) = 1;
  assert(on_host(x, 1)[0] == 7);
}

void conversation() {
  volatile int *question = pinned(), *answer = pinned();
  echo<<<1, 1>>>(question, answer);
  for (int round = 1; round <= 3; ++round) {
    *question = round;
    while (*answer != round) {
    }
  }
}

void other_thread_releases() {
  int* flag = pinned();
  await<<<1, 1>>>(flag, x, y);
  std::thread releaser([flag] {
    usleep(50'000);
    *static_cast<volatile int*>(flag) = 1;
  });
  CHECK(cudaDeviceSynchronize());
  releaser.join();
}

void kernel_releases() {
  await<<<1, 1, 0, first>>>(x, x + 1, y);
  fill<<<1, 1, 0, second>>>(y + 1, 1);
  publish<<<1, 1, 0, second>>>(x + 1, x);
  CHECK(cudaStreamSynchronize(first));
  assert(on_host(y, 1)[0] == 42);
}

// The ends of kernels release and acquire here, and the flag only carries that across.
void kernels_around_a_flag() {
  fill<<<1, 1, 0, first>>>(x + 1, 5);
  raise_flag<<<1, 1, 0, first>>>(x);
  await<<<1, 1, 0, second>>>(x, x + 1, y);
  copy<<<1, 1, 0, second>>>(y, x + 1);
}

void copy_releases() {
  await<<<1, 1, 0, first>>>(x, x + 1, y);
  CHECK(cudaMemsetAsync(x, 1, 4, second));
  CHECK(cudaStreamSynchronize(first));
}

void long_queue() {
  for (int round = 0; round < 10'000; ++round) count<<<1, 1, 0, round % 2 ? first : second>>>(x);
  CHECK(cudaDeviceSynchronize());
  assert(on_host(x, 1)[0] == 10'000);
}

__global__ void add_under_lock(int* lock, int* total, int* own) {
  *own = 1;
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  *total += 1;  // <- many_launches_share_a_lock
  __threadfence();
  atomicExch(lock, 0);
}

// Each launch also has data of its own. The last two run side by side.
void many_launches_share_a_lock() {
  constexpr int kLaunches = 600;
  int* const own = on_device(kLaunches);
  for (int i = 0; i < kLaunches; ++i)
    add_under_lock<<<1, 1, 0, i % 2 ? first : second>>>(x, x + 1, own + i);
  if (fixed) CHECK(cudaDeviceSynchronize());
  // One of the two follows the last holder of the lock.
  copy<<<1, 1, 0, first>>>(y, x + 1);
  copy<<<1, 1, 0, second>>>(y + 1, x + 1);
  CHECK(cudaDeviceSynchronize());
  assert(on_host(x, 2)[1] == kLaunches);
}

// Other work might release it, but does not.
void never_released() {
  await<<<1, 1, 0, first>>>(x, x + 1, y);
  fill<<<1, 1, 0, second>>>(y + 1, 1);
  cudaStreamSynchronize(first);
  std::puts(cudaGetErrorName(cudaMemset(x, 0, 4)));
  std::exit(0);
}

int main(int count, char** arguments) {
  run_scenario(count, arguments,
               {SCENARIO(two_streams), SCENARIO(consumer_first), SCENARIO(wait_too_late),
                SCENARIO(wait_for_other_stream), SCENARIO(default_stream), SCENARIO(pageable_copy),
                SCENARIO(interleaved_bytes), SCENARIO(same_value), SCENARIO(atomics),
                SCENARIO(early_free), SCENARIO(graph_branches), SCENARIO(early_launch),
                SCENARIO(side_by_side), SCENARIO(flag_without_fence),
                SCENARIO(kernels_around_a_flag), SCENARIO(managed_read), SCENARIO(managed_counter),
                SCENARIO(managed_neighbours), SCENARIO(pinned_refill), SCENARIO(registered_read),
                SCENARIO(system_call), SCENARIO(host_polls), SCENARIO(kernel_polls),
                SCENARIO(conversation), SCENARIO(other_thread_releases), SCENARIO(kernel_releases),
                SCENARIO(copy_releases), SCENARIO(long_queue), SCENARIO(never_released),
                SCENARIO(event_wait), SCENARIO(dropped_query), SCENARIO(ignored_query),
                SCENARIO(elapsed_time), SCENARIO(free_waits), SCENARIO(pool_free),
                SCENARIO(blocking_copy), SCENARIO(async_pageable_copy), SCENARIO(device_memset),
                SCENARIO(peer_copy), SCENARIO(many_launches_share_a_lock)});
}
