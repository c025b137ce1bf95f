// Graphs that are captured, built node by node, cloned and updated.
#include "../common.cuh"

constexpr int kCount = 64;
constexpr size_t kBytes = kCount * sizeof(int);

__global__ void scale_add(int* values, int factor, int term) {
  values[threadIdx.x] = values[threadIdx.x] * factor + term;
}

__global__ void add_into(int* sums, const int* terms) { sums[threadIdx.x] += terms[threadIdx.x]; }

cudaStream_t stream, side;

// Forks, and allocates what the branch needs.
cudaGraph_t capture(int* values, int term) {
  cudaEvent_t fork, join;
  CHECK(cudaEventCreate(&fork));
  CHECK(cudaEventCreate(&join));
  int* scratch;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMallocAsync(&scratch, kBytes, stream));
  CHECK(cudaEventRecord(fork, stream));
  CHECK(cudaStreamWaitEvent(side, fork));
  CHECK(cudaMemsetAsync(scratch, 0, kBytes, side));
  scale_add<<<1, kCount, 0, side>>>(scratch, 1, term);
  CHECK(cudaEventRecord(join, side));
  scale_add<<<1, kCount, 0, stream>>>(values, 2, 0);
  CHECK(cudaStreamWaitEvent(stream, join));
  add_into<<<1, kCount, 0, stream>>>(values, scratch);
  CHECK(cudaFreeAsync(scratch, stream));
  cudaGraph_t graph;
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

void launch(const char* name, cudaGraphExec_t graph, const int* values) {
  CHECK(cudaGraphLaunch(graph, stream));
  CHECK(cudaGraphLaunch(graph, stream));
  print(name, values, kCount);
}

void captured(int* values) {
  cudaGraph_t graph = capture(values, 3);
  size_t nodes, roots, edges;
  CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
  CHECK(cudaGraphGetRootNodes(graph, nullptr, &roots));
  CHECK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
  std::printf("%zu nodes, %zu roots, %zu edges\n", nodes, roots, edges);
  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphDestroy(graph));
  launch("captured", executable, values);
  CHECK(cudaGraphExecDestroy(executable));
}

void built(int* values) {
  static int calls = 0;
  int *copy = on_device(kCount), factor = 3, term = 1;
  void* arguments[] = {&values, &factor, &term};
  cudaKernelNodeParams kernel{(void*)scale_add, 1, kCount, 0, arguments, nullptr};
  const cudaMemsetParams fill{values, 0, 5, sizeof(int), kCount / 2, 1};
  const cudaHostNodeParams host{[](void* count) { ++*static_cast<int*>(count); }, &calls};
  cudaGraph_t graph, clone, parent;
  cudaGraphNode_t filling, scaling, copying, counting, twin, child;
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddKernelNode(&scaling, graph, nullptr, 0, &kernel));
  CHECK(cudaGraphAddMemsetNode(&filling, graph, nullptr, 0, &fill));
  CHECK(cudaGraphAddDependencies(graph, &filling, &scaling, nullptr, 1));
  CHECK(cudaGraphAddMemcpyNode1D(&copying, graph, &scaling, 1, copy, values, kBytes,
                                 cudaMemcpyDeviceToDevice));
  CHECK(cudaGraphAddHostNode(&counting, graph, &copying, 1, &host));
  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph));
  launch("built", executable, copy);

  term = 1000;
  CHECK(cudaGraphExecKernelNodeSetParams(executable, scaling, &kernel));
  launch("new parameters", executable, copy);

  CHECK(cudaGraphClone(&clone, graph));
  CHECK(cudaGraphNodeFindInClone(&twin, scaling, clone));
  CHECK(cudaGraphKernelNodeGetParams(twin, &kernel));
  std::printf("the clone's term: %d\n", *static_cast<int*>(kernel.kernelParams[2]));
  factor = -1;
  kernel.kernelParams = arguments;
  CHECK(cudaGraphKernelNodeSetParams(twin, &kernel));
  cudaGraphExecUpdateResultInfo update;
  CHECK(cudaGraphExecUpdate(executable, clone, &update));
  launch("updated", executable, copy);

  CHECK(cudaGraphNodeSetEnabled(executable, scaling, 0));
  launch("without the kernel", executable, copy);

  CHECK(cudaGraphCreate(&parent, 0));
  CHECK(cudaGraphAddChildGraphNode(&child, parent, nullptr, 0, graph));
  std::printf("%s", cudaGetErrorName(cudaGraphExecUpdate(executable, parent, &update)));
  std::printf(", result %d\n", update.result);
  cudaGetLastError();
  CHECK(cudaGraphInstantiate(&executable, parent));
  launch("as a child", executable, copy);
  std::printf("%d calls of the host node\n", calls);
}

int main() {
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamCreate(&side));
  captured(on_device(random_values(kCount, 100)));
  built(on_device(random_values(kCount, 100)));
}
