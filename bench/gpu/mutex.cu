// mutex and mutex_cohort beside cuda::binary_semaphore. A section is one increment; a contender is
// the first lane of a warp.
#include <cuda/semaphore>
#include <gridlock/launch_resident.cuh>
#include <gridlock/mutex.cuh>

#include "timing.cuh"

constexpr unsigned kThreads = 256, kSections = 33792;

using BinarySemaphore = cuda::binary_semaphore<cuda::thread_scope_device>;

struct Semaphore {
  template <class Section>
  __device__ void with_lock(Section section) {
    lock.acquire();
    section();
    lock.release();
  }
  BinarySemaphore& lock;
};

struct Mutex {
  template <class Section>
  __device__ void with_lock(Section section) {
    lock.with_lock(section);
  }
  gridlock::mutex& lock;
};

struct Cohort {
  __device__ Cohort(gridlock::mutex& lock) { cohort().init(lock); }
  template <class Section>
  __device__ void with_lock(Section section) {
    cohort().with_lock(section);
  }
  __device__ static gridlock::mutex_cohort& cohort() {
    __shared__ gridlock::mutex_cohort of_block;
    return of_block;
  }
};

struct Load {
  const char* name;
  unsigned contenders;  // in each block
  unsigned work_ns;     // between sections
};

// A handover's time depends on where in L2 the words lie, so all locks use the same memory.
template <class Way, class Lock>
__global__ __launch_bounds__(kThreads, 8) void contend(Lock* lock, unsigned* count, unsigned turns,
                                                       unsigned contenders, unsigned work_cycles) {
  Way way{*lock};
  if (threadIdx.x % 32 != 0 || threadIdx.x / 32 >= contenders) return;
  for (unsigned turn = 0; turn < turns; ++turn) {
    way.with_lock([&] { ++*count; });
    if (work_cycles == 0) continue;
    for (const long long start = clock64(); clock64() - start < work_cycles;) {
    }
  }
}

__global__ void construct(BinarySemaphore* semaphore) { new (semaphore) BinarySemaphore(1); }

int main() {
  int kilohertz;
  check(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0));
  DeviceArray<gridlock::mutex> mutex;
  DeviceArray<unsigned> count;
  auto* const semaphore = reinterpret_cast<BinarySemaphore*>(mutex.data());

  for (const unsigned blocks : kGridSizes) {
    for (const Load load : {Load{"mutex/tight loop", 1, 0}, Load{"mutex/2 us of work", 1, 2000},
                            Load{"mutex/8 a block", 8, 0}}) {
      const unsigned turns = std::clamp(kSections / (blocks * load.contenders), 16u, 1024u);
      const unsigned sections = turns * blocks * load.contenders;
      const auto time = [&](auto kernel, auto* lock) {
        unsigned runs = 0;
        count.clear();
        const Timing timing = measure(sections, [&] {
          ++runs;
          check(gridlock::launch_resident(kernel, {blocks, kThreads}, lock, count.data(), turns,
                                          load.contenders, load.work_ns * 1e-6 * kilohertz));
        });
        require(count.read()[0] == runs * sections, "a lock lost an increment");
        return timing;
      };
      construct<<<1, 1>>>(semaphore);
      const Timing peer = time(contend<Semaphore, BinarySemaphore>, semaphore);
      mutex.clear();
      report(load.name, "semaphore", blocks, time(contend<Mutex, gridlock::mutex>, mutex.data()),
             peer);
      if (load.contenders == 1) continue;
      report("mutex_cohort/8 a block", "semaphore", blocks,
             time(contend<Cohort, gridlock::mutex>, mutex.data()), peer);
    }
  }
}
