// propagate_up for a tree whose shape stays while its values change. The contract is in
// propagate_up.cuh.
//
// The plan packs whole subtrees into blocks, which finish them level by level in shared memory.
// The last block to finish does the top of the tree in the same way.
#pragma once

#include <memory>

#include "../detail/tree_schedule.cuh"
#include "../last_block.cuh"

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
  const u32 *inputs, *outputs;
  const tree_step* steps;
  last_block* finish;
  u32 task_count;
};

constexpr u32 kPlanThreads = 512;

template <class T>
constexpr u32 kPlanSlots = std::min<u32>(4096, 32768 / sizeof(T));

template <class T, class Op>
__device__ void run_task(const plan_view& plan, const tree_task task, T* values, Op op) {
  // Each thread has one step in each chunk. A task has more inputs than steps.
  constexpr u32 kChunks = (kPlanSlots<T> / 2 + kPlanThreads - 1) / kPlanThreads;
  T* const slots = shared_array<T, kPlanSlots<T>>();
  const tree_step* const all_steps = plan.steps + task.first_output;

  tree_step steps[kChunks] = {};  // level 0 never comes
  u32 top_level[kChunks];
#pragma unroll
  for (u32 chunk = 0; chunk < kChunks; ++chunk) {
    const u32 i = chunk * kPlanThreads + threadIdx.x;
    if (i < task.outputs) steps[chunk] = all_steps[i];
    top_level[chunk] = all_steps[min((chunk + 1) * kPlanThreads, task.outputs) - 1].level;
  }
#pragma unroll 4
  for (u32 i = threadIdx.x; i < task.inputs; i += kPlanThreads) {
    slots[i] = values[plan.inputs[task.first_input + i]];
  }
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
#pragma unroll 4
  for (u32 i = threadIdx.x; i < task.outputs; i += kPlanThreads) {
    values[plan.outputs[task.first_output + i]] = slots[task.inputs + i];
  }
}

template <class T, class Op>
__global__ __launch_bounds__(kPlanThreads) void propagate_up_planned(plan_view plan, T* values,
                                                                     Op op) {
  run_task(plan, plan.tasks[blockIdx.x], values, op);
  if (!plan.finish->arrive()) return;
  for (u32 task = gridDim.x; task < plan.task_count; ++task) {
    run_task(plan, plan.tasks[task], values, op);
    __syncthreads();
  }
}

}  // namespace detail

template <class T>
class tree_plan;

// `values` has one for each node of the tree that the plan was built for.
template <class T, class Op>
[[nodiscard]] cudaError_t propagate_up(tree_plan<T>& plan, T* values, Op op,
                                       cudaStream_t stream = nullptr);

// Owns about 16 bytes of device memory for each leaf. It serves one pass at a time.
template <class T>
class tree_plan {
  static_assert(sizeof(T) <= 1024, "a tree_plan takes values of at most 1024 bytes");

 public:
  // Plans for a tree whose arrays are in host memory, on the current device, and synchronizes its
  // default stream. Returns cudaErrorInvalidValue if they are not a tree. After an error the plan
  // is as it was.
  [[nodiscard]] cudaError_t build(const binary_tree& host_tree) {
    const auto schedule = detail::tree_scheduler::schedule(host_tree, detail::kPlanSlots<T>);
    if (!schedule) return cudaErrorInvalidValue;
    tree_plan plan;
    plan.blocks_ = schedule->subtree_tasks;
    plan.task_count_ = static_cast<unsigned>(schedule->tasks.size());
    if (const cudaError_t error = detail::upload(plan.finish_, {last_block{}})) return error;
    if (plan.blocks_ != 0) {
      if (const cudaError_t error = detail::upload(plan.tasks_, schedule->tasks)) return error;
      if (const cudaError_t error = detail::upload(plan.inputs_, schedule->inputs)) return error;
      if (const cudaError_t error = detail::upload(plan.outputs_, schedule->outputs)) return error;
      if (const cudaError_t error = detail::upload(plan.steps_, schedule->steps)) return error;
    }
    // A copy from pageable memory may return before it lands, and passes run on any stream.
    if (const cudaError_t error = cudaStreamSynchronize(nullptr)) return error;
    *this = std::move(plan);
    return cudaSuccess;
  }

 private:
  template <class U, class Op>
  friend cudaError_t propagate_up(tree_plan<U>&, U*, Op, cudaStream_t);

  detail::device_array<detail::tree_task> tasks_;
  detail::device_array<detail::u32> inputs_, outputs_;
  detail::device_array<detail::tree_step> steps_;
  detail::device_array<last_block> finish_;
  unsigned blocks_ = 0, task_count_ = 0;
};

template <class T, class Op>
cudaError_t propagate_up(tree_plan<T>& plan, T* values, Op op, cudaStream_t stream) {
  if (!plan.finish_ || !values) return cudaErrorInvalidValue;
  if (plan.blocks_ == 0) return cudaSuccess;
  detail::plan_view view{plan.tasks_.get(), plan.inputs_.get(), plan.outputs_.get(),
                         plan.steps_.get(), plan.finish_.get(), plan.task_count_};
  void* arguments[] = {&view, &values, &op};
  return cudaLaunchKernel(detail::propagate_up_planned<T, Op>, plan.blocks_, detail::kPlanThreads,
                          arguments, 0, stream);
}

}  // namespace gridlock
