// Launches from kernels, their calls of the runtime, and conditional nodes.
// flags: -rdc=true -lcudadevrt
#include "../common.cuh"

__global__ void append(long long* number, int digit) { *number = 10 * *number + digit; }

__global__ void in_tails(long long* number, int depth) {
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(number, depth + 5);
  append<<<1, 1>>>(number, depth);
  if (depth < 3) in_tails<<<1, 1, 0, cudaStreamTailLaunch>>>(number, depth + 1);
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(number, 0);
}

__global__ void quicksort(int* values, int count) {
  if (count < 2) return;
  int lower = 0;
  for (int i = 1; i < count; ++i) {
    if (values[i] >= values[0]) continue;
    const int moved = values[++lower];
    values[lower] = values[i];
    values[i] = moved;
  }
  const int pivot = values[0];
  values[0] = values[lower];
  values[lower] = pivot;
  quicksort<<<1, 1, 0, cudaStreamFireAndForget>>>(values, lower);
  quicksort<<<1, 1, 0, cudaStreamFireAndForget>>>(values + lower + 1, count - lower - 1);
}

__global__ void through_events(long long* number) {
  cudaStream_t streams[2];
  cudaEvent_t done;
  for (cudaStream_t& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
  for (int digit = 1; digit < 7; ++digit) {
    append<<<1, 1, 0, streams[digit % 2]>>>(number, digit);
    cudaEventRecord(done, streams[digit % 2]);
    cudaStreamWaitEvent(streams[1 - digit % 2], done, 0);
  }
  cudaMemcpyAsync(number + 1, number, sizeof *number, cudaMemcpyDeviceToDevice, streams[0]);
  cudaMemsetAsync(number + 2, 0, 2 * sizeof *number, streams[0]);
}

__global__ void idle() {}

#define PRINT(...) printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName((__VA_ARGS__)))

__global__ void errors() {
  cudaStream_t stream;
  cudaEvent_t event;
  int value = -1;
  PRINT(idle<<<0, 1>>>(), cudaGetLastError());
  PRINT(idle<<<1, 0>>>(), cudaPeekAtLastError());
  PRINT(cudaGetLastError());
  PRINT(cudaGetLastError());
  PRINT(cudaStreamCreateWithFlags(&stream, 0));
  PRINT(cudaEventCreateWithFlags(&event, 0));
  PRINT(cudaGetDevice(&value));
  printf("device %d\n", value);
}

__global__ void stop(cudaGraphConditionalHandle condition, long long* number, int digit) {
  *number = 10 * *number + digit;
  cudaGraphSetConditional(condition, 0);
}

__global__ void count_down(cudaGraphConditionalHandle condition, long long* number) {
  cudaGraphSetConditional(condition, ++number[1] % 3 != 0);
}

cudaGraph_t* add_conditional(cudaGraph_t graph, cudaGraphConditionalHandle handle,
                             cudaGraphConditionalNodeType type, unsigned bodies) {
  cudaGraphNode_t node;
  cudaGraphNodeParams parameters{cudaGraphNodeTypeConditional};
  parameters.conditional = {handle, type, bodies};
#if CUDART_VERSION >= 13000
  CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters));
#else
  CHECK(cudaGraphAddNode(&node, graph, nullptr, 0, &parameters));
#endif
  return parameters.conditional.phGraph_out;
}

void add_kernel(cudaGraph_t graph, void* kernel, std::vector<void*> arguments) {
  cudaGraphNode_t node;
  const cudaKernelNodeParams parameters{kernel, 1, 1, 0, arguments.data()};
  CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
}

// Three rounds of a loop, around a branch that turns itself off. The digits tell when its default
// comes back.
void nested_default(bool belongs_to_body) {
  long long* number = on_device(std::vector<long long>(2));
  int digit = 7;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaGraphConditionalHandle outer, inner;
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphConditionalHandleCreate(&outer, graph, 1, cudaGraphCondAssignDefault));
  const cudaGraph_t body = add_conditional(graph, outer, cudaGraphCondTypeWhile, 1)[0];
  CHECK(cudaGraphConditionalHandleCreate(&inner, belongs_to_body ? body : graph, 1, cudaGraphCondAssignDefault));
  add_kernel(add_conditional(body, inner, cudaGraphCondTypeIf, 1)[0], (void*)stop, {&inner, &number, &digit});
  add_kernel(body, (void*)count_down, {&outer, &number});
  CHECK(cudaGraphInstantiate(&executable, graph));
  for (int launch = 0; launch < 2; ++launch) CHECK(cudaGraphLaunch(executable, 0));
  print("nested default", number, 2);
}

int main() {
  long long* const number = on_device(std::vector<long long>(4));
  in_tails<<<1, 1>>>(number, 1);
  print("tails", number, 1);
  CHECK(cudaMemset(number, 0, sizeof *number));
  through_events<<<1, 1>>>(number);
  print("events", number, 4);
  int* const values = on_device(random_values(200, 1000));
  quicksort<<<1, 1>>>(values, 200);
  print("sorted", values, 200);
  errors<<<1, 1>>>();
  CHECK(cudaDeviceSynchronize());
  nested_default(false);
  nested_default(true);
}
