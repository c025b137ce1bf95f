// Breaks one contract that the library can check, and prints the launch's error.
#include <cstdio>
#include <gridlock/look_back.cuh>
#include <gridlock/signal.cuh>
#include <gridlock/turnstile.cuh>
#include <string>

using Scan = gridlock::look_back<int, 2>;

__device__ Scan::state scan_state;
__device__ gridlock::turnstile gate;

__global__ void scan() {
  Scan(scan_state).exclusive_scan(1, 0, [](int a, int b) { return a + b; });
}

__global__ void pass(unsigned turn, unsigned turns) {
  gate.in_turn(turn, turns, [] {});
}

int main(int count, char** arguments) {
  const std::string how = count > 1 ? arguments[1] : "";
  if (how == "too-many-blocks") scan<<<3, 32>>>();
  if (how == "turn-out-of-range") pass<<<1, 32>>>(2, 2);
  if (how == "host-out-of-scope") gridlock::signal<gridlock::scope::gpu>{}.publish(1);
  std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
