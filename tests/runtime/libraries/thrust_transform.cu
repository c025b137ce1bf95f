// thrust::device_vector, with a transform and a reduction over a zip of iterators.
#include <thrust/device_vector.h>
#include <thrust/inner_product.h>
#include <thrust/sequence.h>
#include <thrust/transform.h>

#include "../common.cuh"

int main() {
  constexpr int kCount = 9001;
  const std::vector<int> values = random_values(kCount, 10);
  thrust::device_vector<int> x(values.begin(), values.end()), y(kCount);
  thrust::sequence(y.begin(), y.end());
  thrust::transform(x.begin(), x.end(), y.begin(), y.begin(), cuda::std::plus<>{});
  print("sums", y.data().get(), kCount);
  std::printf("product: %d\n", thrust::inner_product(x.begin(), x.end(), y.begin(), 0));
}
