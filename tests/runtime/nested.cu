// Work that a kernel decides on: launches from kernels, and conditional nodes. See scenarios.cuh.
#include "scenarios.cuh"

__global__ void split(int* values, int count) {
  if (count == 1) {
    *values += 1;
    return;
  }
  cudaStream_t own;
  cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
  split<<<1, 1, 0, own>>>(values, count / 2);
  split<<<1, 1, 0, cudaStreamFireAndForget>>>(values + count / 2, count - count / 2);
  cudaStreamDestroy(own);
}

void recursion() {
  split<<<1, 1>>>(x, kCount);
  EXPECT(on_host(x, kCount) == std::vector<int>(kCount, 1));
}

__global__ void append(int* number, int digit) {
  *number = 10 * *number + digit;  // <- siblings two_blocks other_stream
}

__global__ void append_in_order(int* number, int depth) {
  append<<<1, 1>>>(number, depth);
  if (depth < 3) append_in_order<<<1, 1, 0, cudaStreamTailLaunch>>>(number, depth + 1);
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(number, depth + 5);
}

void tail_launches() {
  append_in_order<<<1, 1>>>(x, 1);
  EXPECT(on_host(x, 1)[0] == 123876);
}

__global__ void launch_siblings(int* number, bool waits) {
  cudaStream_t one, other;
  cudaEvent_t done;
  cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
  append<<<1, 1, 0, one>>>(number, 1);
  cudaEventRecord(done, one);
  if (waits) cudaStreamWaitEvent(other, done, 0);
  append<<<1, 1, 0, other>>>(number, 2);
}

void siblings() { launch_siblings<<<1, 1>>>(x, fixed); }

__global__ void launch_one(int* number) { append<<<1, 1>>>(number, 1); }

// Threads of one block share its default stream, and blocks do not.
void two_blocks() { launch_one<<<fixed ? 1 : 2, 2>>>(x); }

void other_stream() {
  launch_one<<<1, 1, 0, first>>>(x);
  if (fixed) order(first, second);
  append<<<1, 1, 0, second>>>(x, 2);
}

__global__ void double_all(int* values) {
  values[threadIdx.x] *= 2;  // <- no_barrier_before_launch child_overruns
}

__global__ void fill_and_launch(int* values, bool waits, int threads) {
  values[threadIdx.x] = threadIdx.x;  // <- no_barrier_before_launch
  if (waits) __syncthreads();
  if (threadIdx.x == 0) double_all<<<1, threads>>>(values);  // <- invalid_launch
}

void no_barrier_before_launch() { fill_and_launch<<<1, kCount>>>(x, fixed, kCount); }
void child_overruns() { fill_and_launch<<<1, kCount>>>(x, true, kCount + (fixed ? 0 : 1)); }
void invalid_launch() { fill_and_launch<<<1, kCount>>>(x, true, fixed ? 1 : 2048); }

__global__ void use_runtime(int* values) {
  append<<<0, 1>>>(values, 1);
  values[0] = cudaGetErrorName(cudaGetLastError())[9];
  values[1] = cudaGetLastError();
  cudaMemsetAsync(values + 2, 1, sizeof(int));
  cudaMemcpyAsync(values + 3, values + 2, sizeof(int), cudaMemcpyDeviceToDevice);
}

void calls_in_kernels() {
  use_runtime<<<1, 1>>>(x);
  EXPECT(on_host(x, 4) == std::vector<int>{'I', cudaSuccess, 0x01010101, 0x01010101});
}

__global__ void count_down(cudaGraphConditionalHandle goes_on, int* rounds) {
  cudaGraphSetConditional(goes_on, ++*rounds < 5);
}

__global__ void choose(cudaGraphConditionalHandle condition, unsigned value) {
  cudaGraphSetConditional(condition, value);  // <- condition_race
}

struct Conditional {
  Conditional(cudaGraphConditionalNodeType type, unsigned size, unsigned initial, unsigned flags = cudaGraphCondAssignDefault) {
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphConditionalHandleCreate(&handle, graph, initial, flags));
    cudaGraphNodeParams parameters{cudaGraphNodeTypeConditional};
    parameters.conditional = {handle, type, size};
#if CUDART_VERSION >= 13000
    CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters));  // <- unset_condition
#else
    CHECK(cudaGraphAddNode(&node, graph, nullptr, 0, &parameters));
#endif
    bodies = parameters.conditional.phGraph_out;
  }

  void launch(int times) const {
    cudaGraphExec_t executable;
    CHECK(cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphDestroy(graph));
    while (times-- > 0) CHECK(cudaGraphLaunch(executable, first));
    CHECK(cudaStreamSynchronize(first));
  }

  cudaGraph_t graph;
  cudaGraphConditionalHandle handle;
  cudaGraphNode_t node;
  cudaGraph_t* bodies;
};

template <class Work>
void capture_into(cudaGraph_t graph, Work work) {
  CHECK(cudaStreamBeginCaptureToGraph(second, graph, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  work();
  CHECK(cudaStreamEndCapture(second, nullptr));
}

void loops() {
  const Conditional loop(cudaGraphCondTypeWhile, 1, 1);
  capture_into(loop.bodies[0], [&] { count_down<<<1, 1, 0, second>>>(loop.handle, x); });
  loop.launch(2);
  EXPECT(on_host(x, 1)[0] == 6);
}

void branches() {
  for (const unsigned value : {0, 7}) {
    const Conditional branch(cudaGraphCondTypeIf, 1, value);
    capture_into(branch.bodies[0], [&] { append<<<1, 1, 0, second>>>(x, value + 1); });
    branch.launch(1);
  }
  EXPECT(on_host(x, 1)[0] == 8);
}

void condition_race() {
  const Conditional branch(cudaGraphCondTypeIf, 1, 0);
  if (!fixed) capture_into(branch.graph, [&] { choose<<<1, 1, 0, second>>>(branch.handle, 1); });
  branch.launch(1);
}

void unset_condition() {
  Conditional(cudaGraphCondTypeIf, 1, 0, fixed ? cudaGraphCondAssignDefault : 0).launch(1);
}

int main(int count, char** arguments) {
  run_scenario(count, arguments,
               {SCENARIO(recursion), SCENARIO(tail_launches), SCENARIO(siblings),
                SCENARIO(two_blocks), SCENARIO(other_stream), SCENARIO(no_barrier_before_launch),
                SCENARIO(child_overruns), SCENARIO(invalid_launch), SCENARIO(calls_in_kernels),
                SCENARIO(loops), SCENARIO(branches), SCENARIO(condition_race),
                SCENARIO(unset_condition)});
}
