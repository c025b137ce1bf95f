// Ways to order work with flags in memory, host functions and threads: see scenarios.cuh.
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>

#include "scenarios.cuh"

// More than the GPU holds at once, so that two such kernels run one after the other.
constexpr int kManyBlocks = 300, kLargeBlock = 1024;

__global__ void fill(int* values, int value) { values[threadIdx.x] = value; }
__global__ void copy(int* to, const int* from) { to[threadIdx.x] = from[threadIdx.x] + 1; }
__global__ void bump(int* values) { values[threadIdx.x] += 1; }  // <- threads
__global__ void raise_flag(int* flag) { atomicExch(flag, 1); }

__global__ void await_flag(volatile int* flag) {
  while (*flag == 0) {
  }
}

enum class Fence { kNone, kInSignaller, kBeforeBarrier, kBeforeBarrierForBlock };

__global__ void produce_tiles(int* tiles, int* flags, Fence fence, bool writes_late = false) {
  int& own = tiles[blockIdx.x * kCount + threadIdx.x % kCount];
  if (threadIdx.x < kCount) own = 1;  // <- no_release no_acquire wrong_tile fence_then_barrier
  if (fence == Fence::kBeforeBarrier) __threadfence();
  if (fence == Fence::kBeforeBarrierForBlock) __threadfence_block();
  __syncthreads();
  if (threadIdx.x != 0) return;
  if (fence == Fence::kInSignaller) __threadfence();
  atomicExch(&flags[blockIdx.x], 1);
  if (writes_late) own = 2;  // <- write_after_flag
}

__global__ void consume_tiles(const int* tiles, volatile int* flags, int* out, bool acquires, int shift = 0) {
  if (threadIdx.x == 0) {
    while (flags[blockIdx.x] == 0) {
    }
    if (acquires) __threadfence();
  }
  __syncthreads();
  const int tile = (blockIdx.x + shift) % gridDim.x;
  if (threadIdx.x < kCount) out[blockIdx.x * kCount + threadIdx.x] = tiles[tile * kCount + threadIdx.x];
}

void pass_tiles(Fence fence, bool writes_late, bool acquires, int shift) {
  const std::vector<int> zeros(kManyBlocks * kCount);
  int *tiles = on_device(zeros), *flags = on_device(zeros), *out = on_device(zeros);
  CHECK(cudaDeviceSynchronize());
  produce_tiles<<<kManyBlocks, kLargeBlock, 0, first>>>(tiles, flags, fence, writes_late);
  consume_tiles<<<kManyBlocks, kLargeBlock, 0, second>>>(tiles, flags, out, acquires, shift);
}

void no_release() { pass_tiles(fixed ? Fence::kInSignaller : Fence::kNone, false, true, 0); }
void no_acquire() { pass_tiles(Fence::kInSignaller, false, fixed, 0); }
void wrong_tile() { pass_tiles(Fence::kInSignaller, false, true, fixed ? 0 : 1); }
void write_after_flag() { pass_tiles(Fence::kInSignaller, !fixed, true, 0); }
void fence_then_barrier() {
  pass_tiles(fixed ? Fence::kBeforeBarrier : Fence::kBeforeBarrierForBlock, false, true, 0);
}

// The starts and ends of launches are the only fences.
void flag_between_launches() {
  if (!fixed) raise_flag<<<1, 1, 0, first>>>(y);
  fill<<<1, 1, 0, first>>>(x, 5);  // <- flag_between_launches
  if (fixed) raise_flag<<<1, 1, 0, first>>>(y);
  await_flag<<<1, 1, 0, second>>>(y);
  copy<<<1, 1, 0, second>>>(x + 1, x);
}

void three_streams() {
  fill<<<1, 1, 0, first>>>(x, 5);  // <- three_streams
  raise_flag<<<1, 1, 0, first>>>(y);
  if (fixed) await_flag<<<1, 1, 0, second>>>(y);
  raise_flag<<<1, 1, 0, second>>>(y + 1);
  await_flag<<<1, 1>>>(y + 1);
  copy<<<1, 1>>>(x + 1, x);
}

__global__ void relay(volatile int* from, volatile int* to, int* data) {
  while (from != nullptr && *from == 0) {
  }
  __threadfence();
  if (data != nullptr) *data = 5;  // <- relay_in_any_order
  __threadfence();
  *to = 1;
}

// The kernels run side by side, and the first in the chain is the last to be launched.
void relay_in_any_order() {
  cudaStream_t third;
  CHECK(cudaStreamCreateWithFlags(&third, cudaStreamNonBlocking));
  relay<<<1, 1, 0, third>>>(y + 1, y + 2, nullptr);
  relay<<<1, 1, 0, second>>>(fixed ? y : nullptr, y + 1, nullptr);
  relay<<<1, 1, 0, first>>>(nullptr, y, x);
  copy<<<1, 1, 0, third>>>(x + 1, x);
}

// Both wait, the first for the second, until a kernel that can't run beside them has ended.
void relay_started_last() {
  relay<<<1, 1, 0, first>>>(y + 1, y + 2, nullptr);
  relay<<<1, 1, 0, second>>>(y, y + 1, nullptr);
  raise_flag<<<kManyBlocks, kLargeBlock>>>(y);
  CHECK(cudaDeviceSynchronize());
}

__global__ void await_and_count(volatile int* flag, int* total) {
  while (*flag == 0) {
  }
  __threadfence();
  atomicAdd(total, 1);  // <- count_after_waiting
}

// A kernel that has waited for later work is excused only for what it can have waited on.
void count_after_waiting() {
  await_and_count<<<1, 1, 0, first>>>(y, x);
  fill<<<1, 1, 0, fixed ? second : nullptr>>>(x, 5);  // <- count_after_waiting
  raise_flag<<<kManyBlocks, kLargeBlock, 0, second>>>(y);
  CHECK(cudaDeviceSynchronize());
}

__global__ void signal_and_write(volatile int* flag, int* data, bool is_late) {
  if (!is_late) *data = 5;
  __threadfence();
  *flag = 1;
  if (is_late) *data = 5;  // <- write_after_relayed_flag
}

// The second kernel can hand on only what the first has released.
void write_after_relayed_flag() {
  signal_and_write<<<1, 1, 0, first>>>(y, x, !fixed);
  relay<<<1, 1, 0, second>>>(y, y + 1, nullptr);
  await_flag<<<1, 1>>>(y + 1);
  copy<<<1, 1>>>(x + 1, x);
}

__global__ void signal_and_count(volatile int* flag, int* total, bool is_late) {
  if (!is_late) atomicAdd(total, 1);
  __threadfence();
  *flag = 1;
  if (is_late) atomicAdd(total, 1);  // <- count_after_flag
}

// Only the flag has been observed, not the other atomics of its kernel.
void count_after_flag() {
  signal_and_count<<<1, 1, 0, first>>>(y, x, !fixed);
  await_flag<<<1, 1, 0, second>>>(y);
  copy<<<1, 1, 0, second>>>(x + 1, x);
}

enum class Role { kNone, kWritesEarly, kWritesLate, kReads };

__global__ void meet(int* arrived, int* data, Role role) {
  if (role == Role::kWritesEarly) *data = 5;
  __threadfence();
  atomicAdd(arrived, 1);
  while (*static_cast<volatile int*>(arrived) < 3) {
  }
  __threadfence();
  if (role == Role::kWritesLate) *data = 5;   // <- write_after_meeting
  if (role == Role::kReads) data[1] = *data;  // <- write_after_meeting
}

void write_after_meeting() {
  meet<<<1, 1, 0, first>>>(y, x, fixed ? Role::kWritesEarly : Role::kWritesLate);
  meet<<<1, 1, 0, second>>>(y, x, Role::kReads);
  meet<<<1, 1>>>(y, x, Role::kNone);
}

template <class... Parameters, class... Arguments>
void launch_early(void (*kernel)(Parameters...), int threads, Arguments... arguments) {
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, threads, 0, first, &early, 1};
  CHECK(cudaLaunchKernelEx(&config, kernel, arguments...));
}

__global__ void trigger_and_fill(int* values) {
  cudaTriggerProgrammaticLaunchCompletion();
  values[threadIdx.x] = 1;  // <- wait_through_mbarrier early_trigger
}

__global__ void follow_first_warp(int* values, bool waits_first) {
  __shared__ unsigned long long barrier;
  const unsigned at = __cvta_generic_to_shared(&barrier);
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(at) : "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    if (waits_first) cudaGridDependencySynchronize();
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(at) : "memory");
    cudaGridDependencySynchronize();
  } else if (threadIdx.x >= 32) {
    for (int done = 0; done == 0;) {
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.s32 %0, 1, 0, p; }"
                   : "=r"(done)
                   : "r"(at)
                   : "memory");
    }
    values[threadIdx.x] = 2;  // <- wait_through_mbarrier
  }
}

void wait_through_mbarrier() {
  trigger_and_fill<<<1, kCount, 0, first>>>(x);
  launch_early(follow_first_warp, kCount, x, fixed);
}

__global__ void pass_on(bool waits_first) {
  if (waits_first) cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
}

void early_trigger() {
  trigger_and_fill<<<1, kCount, 0, first>>>(x);
  launch_early(pass_on, kCount, fixed);
  launch_early(copy, kCount, y, x);
}

// Between a kernel and the host.

enum class Release { kSystem, kGpu, kFirstLane };

__global__ void answer(int* results, volatile int* ready, Release release) {
  results[threadIdx.x] = 1;  // <- narrow_release one_lane_fences
  if (release == Release::kSystem) __threadfence_system();
  if (release == Release::kGpu) __threadfence();
  if (release != Release::kFirstLane) __syncthreads();
  if (threadIdx.x == 0) {
    if (release == Release::kFirstLane) __threadfence_system();
    *ready = 1;
  }
  results[kCount + threadIdx.x] = 2;  // <- flag_covers_only_earlier
}

void read_answer(Release release, int index) {
  int* results = pinned(2 * kBytes);
  volatile int* ready = pinned();
  answer<<<1, 32>>>(results, ready, release);
  while (*ready == 0) {
  }
  std::printf("%d\n", results[index]);  // <- narrow_release flag_covers_only_earlier one_lane_fences
}

void narrow_release() { read_answer(fixed ? Release::kSystem : Release::kGpu, 5); }
void flag_covers_only_earlier() { read_answer(Release::kSystem, fixed ? 5 : kCount + 5); }
void one_lane_fences() { read_answer(Release::kFirstLane, fixed ? 0 : 5); }

__global__ void serve(volatile int* started, volatile int* go, const int* input, int* result) {
  *started = 1;
  while (*go == 0) {
  }
  __threadfence_system();
  *result = *input;  // <- host_sets_flag_early
}

void host_sets_flag_early() {
  volatile int* flags = pinned();
  int* input = managed();
  serve<<<1, 1>>>(flags, flags + 1, input, x);
  if (!fixed) flags[1] = 1;
  *static_cast<volatile int*>(input) = 7;  // <- host_sets_flag_early
  if (fixed) flags[1] = 1;
  CHECK(cudaDeviceSynchronize());
}

enum class Flaw { kNone, kNoRelease, kNoAcquire, kLateAnswer, kLateQuestion };

// A server that is asked again and again, through the same two flags.
__device__ void answer_rounds(volatile int* asked, volatile int* answered, int* words, int rounds,
                              Flaw flaw) {
  for (int round = 1; round <= rounds; ++round) {
    while (*asked < round) {
    }
    if (flaw != Flaw::kNoAcquire) __threadfence_system();
    const int question = words[0];  // <- reused_without_release reused_without_acquire reused_late_question
    const bool is_late = round == 1 && flaw == Flaw::kLateAnswer;
    if (!is_late) words[1] = question;
    if (flaw != Flaw::kNoRelease) __threadfence_system();
    *answered = round;
    if (is_late) words[1] = question;  // <- reused_late_answer
  }
}

__global__ void serve_rounds(volatile int* asked, volatile int* answered, int* words, int rounds,
                             Flaw flaw) {
  answer_rounds(asked, answered, words, rounds, flaw);
}

__global__ void serve_threads(volatile int* page, int rounds) {
  volatile int* const own = page + 4 * blockIdx.x;
  answer_rounds(own, own + 1, const_cast<int*>(own + 2), rounds, Flaw::kNone);
}

void ask_rounds(Flaw flaw) {
  constexpr int kRounds = 3;
  volatile int *asked = pinned(), *answered = pinned(), *words = pinned();
  serve_rounds<<<1, 1>>>(asked, answered, const_cast<int*>(words), kRounds,
                         fixed ? Flaw::kNone : flaw);
  int sum = 0;
  for (int round = 1; round <= kRounds; ++round) {
    const bool is_late = round == 1 && !fixed && flaw == Flaw::kLateQuestion;
    if (!is_late) words[0] = round;  // <- reused_without_release reused_without_acquire
    *asked = round;
    if (is_late) words[0] = round;  // <- reused_late_question
    while (*answered < round) {
    }
    sum += words[1];  // <- reused_late_answer
  }
  CHECK(cudaDeviceSynchronize());
  std::printf("%d\n", sum);
}

// Each thread has its own server, and all their flags lie on one page.
void threads_ask_at_once() {
  constexpr int kThreads = 4, kRounds = 50;
  volatile int* const page = pinned(kThreads * 4 * sizeof(int));
  serve_threads<<<kThreads, 1>>>(page, kRounds);
  std::vector<std::thread> threads;
  for (volatile int* own = page; own != page + kThreads * 4; own += 4) {
    threads.emplace_back([own] {
      for (int round = 1; round <= kRounds; ++round) {
        own[2] = round;
        own[0] = round;
        while (own[1] < round) std::this_thread::yield();
        if (own[3] != round) std::abort();
      }
    });
  }
  CHECK(cudaDeviceSynchronize());
  for (std::thread& thread : threads) thread.join();
}

void reused_without_release() { ask_rounds(Flaw::kNoRelease); }
void reused_without_acquire() { ask_rounds(Flaw::kNoAcquire); }
void reused_late_answer() { ask_rounds(Flaw::kLateAnswer); }
void reused_late_question() { ask_rounds(Flaw::kLateQuestion); }

// That a kernel has started says that those before it have ended.
void started_flag() {
  volatile int* flags = pinned();
  int* results = managed();
  fill<<<1, kCount, 0, fixed ? first : second>>>(results, 1);
  serve<<<1, 1, 0, first>>>(flags, flags + 1, y, x);
  while (flags[0] == 0) {
  }
  std::printf("%d\n", results[0]);  // <- started_flag
  flags[1] = 1;
  CHECK(cudaDeviceSynchronize());
}

__global__ void vote(int* votes, bool system_wide) {
  if (system_wide) atomicAdd_system(votes, 1);  // <- plain_count
  if (!system_wide) atomicAdd(votes + 1, 1);    // <- narrow_atomics
}

void plain_count() {
  int* votes = managed();
  vote<<<1, kCount>>>(votes, true);
  if (fixed) __atomic_fetch_add(votes, 1, __ATOMIC_RELAXED);
  if (!fixed) *votes += 1;  // <- plain_count
}

void narrow_atomics() {
  int* votes = managed();
  vote<<<1, kCount>>>(votes, fixed);
  __atomic_fetch_add(votes + (fixed ? 0 : 1), 1, __ATOMIC_RELAXED);  // <- narrow_atomics
}

// To show progress while it asks is to poll.
void progress_counter() {
  int* votes = managed();
  vote<<<1, kCount>>>(votes, false);
  while (cudaStreamQuery(nullptr) == cudaErrorNotReady) {
    std::printf("%d\n", static_cast<volatile int*>(votes)[1]);  // <- progress_counter
    if (!fixed) break;
  }
}

void logging_function() {
  int* results = managed();
  fill<<<1, kCount, 0, first>>>(results, 1);
  CHECK(cudaLaunchHostFunc(first, [](void*) { std::puts("filled"); }, nullptr));
  // A timed wait looks like one for the function, which so gets to run.
  std::promise<void> never;
  never.get_future().wait_for(std::chrono::milliseconds(50));
  if (fixed) CHECK(cudaStreamSynchronize(first));
  std::printf("%d\n", results[0]);  // <- logging_function
}

void counting_function() {
  static int calls = 0;
  int* results = managed();
  fill<<<1, kCount, 0, first>>>(results, 1);
  CHECK(cudaLaunchHostFunc(first, [](void*) { ++calls; }, nullptr));
  fill<<<1, kCount, 0, second>>>(x, 1);
  usleep(50'000);
  CHECK(cudaStreamSynchronize(fixed ? first : second));
  std::printf("%d\n", results[0]);  // <- counting_function
}

void gate_function() {
  static std::atomic<bool> is_filled = false;
  const cudaHostFn_t gate = [](void*) {
    while (!is_filled) std::this_thread::yield();
  };
  const cudaHostFn_t log = [](void*) { std::puts("copying"); };
  int* input = pinned();
  CHECK(cudaLaunchHostFunc(first, fixed ? gate : log, nullptr));
  CHECK(cudaMemcpyAsync(x, input, kBytes, cudaMemcpyHostToDevice, first));
  fill<<<1, kCount, 0, first>>>(y, 1);
  input[0] = 7;  // <- gate_function
  is_filled = true;
  CHECK(cudaStreamSynchronize(first));
}

void signalling_function() {
  static std::promise<void> done;
  int* results = managed();
  fill<<<1, kCount, 0, first>>>(results, 1);
  CHECK(cudaLaunchHostFunc(fixed ? first : second, [](void*) { done.set_value(); }, nullptr));
  done.get_future().wait();
  std::printf("%d\n", results[0]);  // <- signalling_function
}

void function_reads() {
  const cudaHostFn_t show = [](void* results) {
    std::printf("%d\n", *static_cast<int*>(results));  // <- function_reads
  };
  int* results = managed();
  for (const int value : {1, 2}) {
    fill<<<1, kCount, 0, first>>>(results, value);
    if (value == 1) CHECK(cudaLaunchHostFunc(fixed ? first : second, show, results));
  }
  CHECK(cudaDeviceSynchronize());
}

__global__ void fill_through(int* const* table) { table[0][threadIdx.x] = 1; }  // <- pointer_table

void pointer_table() {
  int* results = pinned();
  fill_through<<<1, kCount>>>(on_device(std::vector{results}));
  if (fixed) CHECK(cudaDeviceSynchronize());
  std::printf("%d\n", results[0]);  // <- pointer_table
}

void registered_on_stack() {
  int values[2 * kCount] = {};
  CHECK(cudaHostRegister(values, sizeof values, 0));
  fill<<<1, kCount>>>(values, 1);
  std::printf("%d\n", values[fixed ? kCount : kCount - 1]);  // <- registered_on_stack
  CHECK(cudaHostUnregister(values));
}

// Between threads.

void bump_and_wait(cudaStream_t stream) {
  bump<<<1, kCount, 0, stream>>>(x);
  CHECK(cudaStreamSynchronize(stream));
}

// The fault is to signal before the wait.
template <class Signal, class Await>
void hand_over(Signal signal, Await await) {
  std::thread other([&] {
    await();
    bump_and_wait(second);
  });
  bump<<<1, kCount, 0, first>>>(x);
  if (!fixed) signal();
  CHECK(cudaStreamSynchronize(first));
  if (fixed) signal();
  other.join();
}

void mutex_hand_over() {
  std::mutex mutex;
  mutex.lock();
  hand_over([&] { mutex.unlock(); }, [&] { const std::lock_guard lock(mutex); });
}

void future_hand_over() {
  std::promise<void> done;
  std::future<void> is_done = done.get_future();
  hand_over([&] { done.set_value(); }, [&] { is_done.wait(); });
}

void atomic_hand_over() {
  std::atomic<bool> done = false;
  hand_over([&] { done = true; }, [&] { while (!done) {} });
}

void sleepy_hand_over() {
  std::atomic<bool> done = false;
  hand_over([&] { done = true; }, [&] {
    usleep(100'000);
    while (!done) usleep(1000);
  });
}

void openmp_barrier() {
  std::atomic<int> tickets = 0;
#pragma omp parallel num_threads(2)
  {
    const bool leads = tickets++ == 0;
    if (leads) bump_and_wait(first);
    if (fixed) {
#pragma omp barrier
    }
    if (!leads) bump_and_wait(second);
  }
}

// The waits of one thread's setup don't order it after the other's kernel.
void setup_before_launch() {
  std::thread producer(bump_and_wait, first);
  if (fixed) producer.join();
  for (int i = 0; i < 3; ++i) on_host(y, kCount);
  bump_and_wait(second);
  if (!fixed) producer.join();
}

void eight_threads() {
  std::mutex mutex;
#pragma omp parallel num_threads(8)
  {
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int round = 0; round < 20; ++round) {
      std::unique_lock lock(mutex, std::defer_lock);
      if (fixed) lock.lock();
      bump_and_wait(stream);
    }
  }
}

// The rest have no faulty form.

__global__ void greet_and_await(volatile int* words, volatile int* flag) {
  words[0] = 1;
  while (words[1] == 0) {
  }
  words[1] = 0;
  while (*flag == 0) {
  }
}

// The kernel waits for a later one too, so it is undone and run again.
void host_writes_survive_undo() {
  volatile int* words = pinned();
  greet_and_await<<<1, 1, 0, first>>>(words, x);
  while (words[0] == 0) {
  }
  words[2] = 7;
  words[1] = 1;
  raise_flag<<<1, 1, 0, second>>>(x);
  CHECK(cudaDeviceSynchronize());
  assert(words[2] == 7);
}

void slow_release() {
  volatile int* flag = pinned();
  await_flag<<<1, 1>>>(flag);
  std::thread releaser([flag] {
    usleep(5'500'000);
    *flag = 1;
  });
  CHECK(cudaDeviceSynchronize());
  releaser.join();
}

int main(int count, char** arguments) {
  run_scenario(count, arguments,
               {SCENARIO(no_release), SCENARIO(no_acquire), SCENARIO(wrong_tile),
                SCENARIO(write_after_flag), SCENARIO(fence_then_barrier), SCENARIO(three_streams),
                SCENARIO(flag_between_launches), SCENARIO(wait_through_mbarrier),
                SCENARIO(early_trigger), SCENARIO(narrow_release),
                SCENARIO(flag_covers_only_earlier), SCENARIO(one_lane_fences),
                SCENARIO(host_sets_flag_early), SCENARIO(plain_count), SCENARIO(narrow_atomics),
                SCENARIO(function_reads), SCENARIO(progress_counter),
                SCENARIO(reused_without_release), SCENARIO(reused_without_acquire),
                SCENARIO(reused_late_answer), SCENARIO(reused_late_question),
                SCENARIO(started_flag), SCENARIO(logging_function), SCENARIO(counting_function),
                SCENARIO(gate_function), SCENARIO(signalling_function), SCENARIO(pointer_table),
                SCENARIO(registered_on_stack), SCENARIO(mutex_hand_over),
                SCENARIO(future_hand_over), SCENARIO(atomic_hand_over), SCENARIO(sleepy_hand_over),
                SCENARIO(openmp_barrier), SCENARIO(setup_before_launch),
                SCENARIO(host_writes_survive_undo), SCENARIO(slow_release),
                SCENARIO(eight_threads), SCENARIO(threads_ask_at_once),
                SCENARIO(relay_in_any_order), SCENARIO(write_after_relayed_flag),
                SCENARIO(write_after_meeting), SCENARIO(relay_started_last),
                SCENARIO(count_after_waiting), SCENARIO(count_after_flag)});
}
