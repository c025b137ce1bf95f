// thrust::remove_if, which selects in place.
#include <thrust/execution_policy.h>
#include <thrust/remove.h>

#include "../common.cuh"

struct IsSmall {
  __device__ bool operator()(int value) const { return value < 400; }
};

int main() {
  constexpr int kCount = 30'011;
  int* values = on_device(random_values(kCount, 1000));
  const int* end = thrust::remove_if(thrust::device, values, values + kCount, IsSmall{});
  print("kept", values, end - values);
}
