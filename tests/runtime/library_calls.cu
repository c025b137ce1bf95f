// Correct programs whose work is all done by libraries. See scenarios.cuh.
#include <cublasXt.h>
#include <cublas_v2.h>

#include <cub/device/device_scan.cuh>

#include "scenarios.cuh"

using Doubles = std::vector<double>;

void factorization() {
  cublasHandle_t handle;
  cublasCreate(&handle);
  const std::vector matrices{on_device(Doubles{1, 4, 3, 8}), on_device(Doubles{2, 1, 2, 1})};
  EXPECT(cublasDgetrfBatched(handle, 2, on_device(matrices), 2, x, y, 2) == CUBLAS_STATUS_SUCCESS);
  EXPECT(on_host(matrices[0], 4) == Doubles{4, 0.25, 8, 1});
  EXPECT(on_host(x, 4) == std::vector{2, 2, 1, 2});
  EXPECT(on_host(y, 2) == std::vector{0, 2});
}

void product_on_the_host() {
  cublasXtHandle_t handle;
  cublasXtCreate(&handle);
  const double one = 1, a[] = {1, 2, -1, 3, 4, -1}, b[] = {5, 6};
  Doubles c{100, 200};
  cublasXtDgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 1, 2, &one, a, 3, b, 2, &one, c.data(), 2);
  EXPECT(c == Doubles{117, 239});
}

struct Best {
  double value;
  long long index;
};

struct Better {
  __device__ Best operator()(Best a, Best b) const {
    if (a.value >= b.value) return a;
    return {b.value, b.index + a.index % (1 + b.index * b.index)};
  }
};

// The look-back hands values that nothing wrote to this functor, which branches on them.
void scan_of_structures() {
  constexpr int kItems = 5000;
  Best* const items = on_device(std::vector<Best>(kItems, {1, 2}));
  with_storage([&](void* storage, size_t& bytes) {
    return cub::DeviceScan::InclusiveScan(storage, bytes, items, items, Better(), kItems);
  });
  EXPECT(on_host(items, kItems).back().index == 2);
}

int main(int count, char** arguments) {
  if (std::string(arguments[1]) == "product_on_the_host") {
    product_on_the_host();  // with no kernel at all
  } else {
    run_scenario(count, arguments, {SCENARIO(factorization), SCENARIO(scan_of_structures)});
  }
}
