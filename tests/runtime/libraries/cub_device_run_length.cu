// cub::DeviceRunLengthEncode, which is a reduction by key.
#include <cub/device/device_run_length_encode.cuh>

#include "../common.cuh"

int main() {
  constexpr int kCount = 20'005;
  int *in = on_device(random_values(kCount, 2)), *runs = on_device(1);
  int *values = on_device(kCount), *lengths = on_device(kCount);
  with_storage([&](void* storage, size_t& bytes) {
    return cub::DeviceRunLengthEncode::Encode(storage, bytes, in, values, lengths, runs, kCount);
  });
  const int count = on_host(runs, 1)[0];
  print("values", values, count);
  print("lengths", lengths, count);
}
