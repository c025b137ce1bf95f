// Does what its arguments say, in order. One program serves many tests, so it is compiled once.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

__global__ void fill(int* out) { out[threadIdx.x] = threadIdx.x; }

__global__ void collide(int* out) { out[0] = blockIdx.x; }

__global__ void excused(int* out) {
  out[1] = blockIdx.x;  // gridlock: ignore data-race: any block's number will do
}

__global__ void count_on(cudaSurfaceObject_t surface) {
  asm volatile("sured.b.add.1d.u32.trap [%0, {0}], 1;" ::"l"(surface));
}

// Out of bounds only if the last block is the first to draw a ticket.
__device__ int tickets;
__global__ void lottery(int* out) {
  if (atomicAdd(&tickets, 1) == 0 && blockIdx.x == 3) out[32] = 1;
}

int main(int argc, char** argv) {
  int* out;
  cudaMalloc(&out, 32 * sizeof(int));
  for (int at = 1; at < argc; ++at) {
    const std::string step = argv[at];
    if (step == "fill") fill<<<1, 32>>>(out);
    if (step == "collide") collide<<<2, 1>>>(out);
    if (step == "excused") excused<<<2, 1>>>(out);
    if (step == "count_on") count_on<<<1, 1>>>(0);
    if (step == "lottery") lottery<<<4, 1>>>(out);
    if (step == "vast") fill<<<dim3(1 << 16, 1 << 15), 1>>>(out);
    if (step == "oversize") fill<<<1, 2048>>>(out);
    if (step == "huge") std::puts(cudaGetErrorName(cudaMalloc(&out, size_t{1} << 50)));
    if (step == "print") std::puts("printed");
    if (step == "echo") std::putchar(std::getchar());
    if (step == "crash") std::raise(SIGKILL);
    if (step == "exit") std::exit(5);
    if (step == "vanish") _exit(0);
    if (step == "pause") {
      std::printf("%d\n", getpid());
      std::fflush(stdout);
      pause();
    }
    if (step != "oversize") cudaDeviceSynchronize();
  }
}
