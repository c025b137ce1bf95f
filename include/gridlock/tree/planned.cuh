// propagate_up for a tree whose shape stays while its values change. The contract is in
// propagate_up.cuh.
//
// The plan packs whole subtrees into blocks, which finish them level by level in shared memory.
// Of the blocks below a part higher up, the last to finish does that part in the same way.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <memory>

#include "../detail/tree_schedule.cuh"
#include "../last_block.cuh"
#include "../strided.cuh"

namespace gridlock {

namespace detail {

struct cuda_free {
  void operator()(void* memory) const { cudaFree(memory); }
};

template <class T>
using device_array = std::unique_ptr<T[], cuda_free>;

template <class T>
cudaError_t upload(device_array<T>& array, const std::vector<T>& elements) {
  T* memory = nullptr;
  if (const cudaError_t error = cudaMalloc(&memory, elements.size() * sizeof(T))) return error;
  array.reset(memory);
  return cudaMemcpy(memory, elements.data(), elements.size() * sizeof(T), cudaMemcpyHostToDevice);
}

struct plan_view {
  const tree_task* tasks;
  const u32* nodes;
  const tree_step* steps;
  u32* arrivals;  // at each task
};

constexpr u32 kPlanThreads = 512;

// A slot is a value and the number of its node, in shared memory.
template <class T>
constexpr u32 kPlanSlots = std::min<u32>(4096, 32768 / (sizeof(T) + sizeof(u32)));

// Neighbouring threads move neighbouring parts of a value, so that large values coalesce too.
template <class T>
struct alignas(alignof(T) < 16 ? alignof(T) : 16) part_of {
  unsigned char bytes[alignof(T) < 16 ? alignof(T) : 16];
};

// Calls copy(part of a slot, part of its node's value) for all parts of `count` slots.
template <class T, class Copy>
__device__ void for_each_part(T* slots, const u32* nodes, u32 count, strided<T> values, Copy copy) {
  constexpr u32 kParts = sizeof(T) / sizeof(part_of<T>);
#pragma unroll 2
  for (u32 i = threadIdx.x; i < count * kParts; i += kPlanThreads) {
    copy(reinterpret_cast<part_of<T>*>(slots)[i],
         reinterpret_cast<part_of<T>*>(&values[nodes[i / kParts]])[i % kParts]);
  }
}

// Starts a copy to shared memory. It holds no register, so all of a task's are in flight at once.
template <class Part>
__device__ void fetch(Part& in_shared, const Part& in_global) {
  if constexpr (sizeof(Part) >= 4) {
    __pipeline_memcpy_async(&in_shared, &in_global, sizeof(Part));
  } else {
    in_shared = in_global;
  }
}

__device__ inline void await_own_fetches() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
}

template <class T, class Op>
__device__ void run_task(const plan_view& plan, const tree_task task, strided<T> values, Op op) {
  // Each thread has one step in each chunk. A task has more inputs than steps.
  constexpr u32 kChunks = (kPlanSlots<T> / 2 + kPlanThreads - 1) / kPlanThreads;
  T* const slots = shared_array<T, kPlanSlots<T>>();
  __shared__ u32 nodes[kPlanSlots<T>];
  const tree_step* const all_steps = plan.steps + task.first_step;

  tree_step steps[kChunks] = {};  // level 0 never comes
  u32 top_level[kChunks];
#pragma unroll
  for (u32 chunk = 0; chunk < kChunks; ++chunk) {
    const u32 i = chunk * kPlanThreads + threadIdx.x;
    if (i < task.outputs) steps[chunk] = all_steps[i];
    top_level[chunk] = all_steps[min((chunk + 1) * kPlanThreads, task.outputs) - 1].level;
  }
#pragma unroll 1
  for (u32 i = threadIdx.x; i < task.inputs + task.outputs; i += kPlanThreads) {
    fetch(nodes[i], plan.nodes[task.first_node + i]);
  }
  await_own_fetches();
  __syncthreads();
  for_each_part(slots, nodes, task.inputs, values,
                [](auto& slot, const auto& value) { fetch(slot, value); });
  // A store to part of a sector has to wait for the rest of it.
#pragma unroll 1
  for (u32 i = threadIdx.x; values.has_gaps() && i < task.outputs; i += kPlanThreads) {
    prefetch_to_l2(&values[nodes[task.inputs + i]]);
  }
  await_own_fetches();

  u32 level = 1;
#pragma unroll
  for (u32 chunk = 0; chunk < kChunks; ++chunk) {
    const tree_step step = steps[chunk];
    for (;; ++level) {
      __syncthreads();
      if (step.level == level) slots[step.result] = op(slots[step.left], slots[step.right]);
      if (level == top_level[chunk]) break;  // the next chunk may go on with this level
    }
  }
  __syncthreads();
  for_each_part(slots + task.inputs, nodes + task.inputs, task.outputs, values,
                [](const auto& slot, auto& value) { value = slot; });
}

template <class T, class Op>
__global__ __launch_bounds__(kPlanThreads) void propagate_up_planned(plan_view plan,
                                                                     strided<T> values, Op op) {
  for (tree_task task = plan.tasks[blockIdx.x];;) {
    run_task(plan, task, values, op);
    if (task.parent == binary_tree::no_parent) return;
    const tree_task parent = plan.tasks[task.parent];
    if (!arrives_last(&plan.arrivals[task.parent], task.siblings)) return;
    task = parent;
  }
}

}  // namespace detail

template <class T>
class tree_plan;

// `values` has one for each node of the tree that the plan was built for. It is an array, or a
// member of the program's own nodes: propagate_up(plan, {nodes, &Node::box}, op).
template <class T, class Op>
[[nodiscard]] cudaError_t propagate_up(tree_plan<T>& plan,
                                       typename tree_plan<T>::values_type values, Op op,
                                       cudaStream_t stream = nullptr);

// Owns about 16 bytes of device memory for each leaf. It serves one pass at a time.
template <class T>
class tree_plan {
  static_assert(sizeof(T) <= 1024, "a tree_plan takes values of at most 1024 bytes");

 public:
  using values_type = strided<T>;  // or a T*

  // Plans for a tree whose arrays are in host memory, on the current device, and synchronizes its
  // default stream. Returns cudaErrorInvalidValue if they are not a tree. After an error the plan
  // is as it was.
  [[nodiscard]] cudaError_t build(const binary_tree& host_tree) {
    const auto schedule = detail::tree_scheduler::schedule(host_tree, detail::kPlanSlots<T>);
    if (!schedule) return cudaErrorInvalidValue;
    tree_plan plan;
    plan.blocks_ = schedule->childless_tasks;
    const std::vector<detail::u32> zeros(schedule->tasks.size() + 1);  // never empty
    if (const cudaError_t error = detail::upload(plan.arrivals_, zeros)) return error;
    if (plan.blocks_ != 0) {
      if (const cudaError_t error = detail::upload(plan.tasks_, schedule->tasks)) return error;
      if (const cudaError_t error = detail::upload(plan.nodes_, schedule->nodes)) return error;
      if (const cudaError_t error = detail::upload(plan.steps_, schedule->steps)) return error;
    }
    // A copy from pageable memory may return before it lands, and passes run on any stream.
    if (const cudaError_t error = cudaStreamSynchronize(nullptr)) return error;
    *this = std::move(plan);
    return cudaSuccess;
  }

 private:
  template <class U, class Op>
  friend cudaError_t propagate_up(tree_plan<U>&, typename tree_plan<U>::values_type, Op,
                                  cudaStream_t);

  detail::device_array<detail::tree_task> tasks_;
  detail::device_array<detail::u32> nodes_, arrivals_;
  detail::device_array<detail::tree_step> steps_;
  unsigned blocks_ = 0;
};

template <class T, class Op>
cudaError_t propagate_up(tree_plan<T>& plan, typename tree_plan<T>::values_type values, Op op,
                         cudaStream_t stream) {
  if (!plan.arrivals_ || !values) return cudaErrorInvalidValue;
  if (plan.blocks_ == 0) return cudaSuccess;
  detail::plan_view view{plan.tasks_.get(), plan.nodes_.get(), plan.steps_.get(),
                         plan.arrivals_.get()};
  void* arguments[] = {&view, &values, &op};
  return cudaLaunchKernel(detail::propagate_up_planned<T, Op>, plan.blocks_, detail::kPlanThreads,
                          arguments, 0, stream);
}

}  // namespace gridlock
