// A host on the C++ bindings and their default context. It prints what any platform should.
#define CL_HPP_TARGET_OPENCL_VERSION 300
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>

#include <cstdio>
#include <vector>

namespace {

constexpr int kSide = 32, kTile = 8;

constexpr const char* kSource = R"(
kernel void transpose(global const int* in, global int* out, local int* tile) {
  const int x = get_local_id(0), y = get_local_id(1), width = get_local_size(0);
  const int side = get_global_size(0);
  tile[y * width + x] = in[get_global_id(1) * side + get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(get_group_id(0) * width + y) * side + get_group_id(1) * width + x] = tile[x * width + y];
}

kernel void weigh(global const int4* in, global double* out, double scale) {
  out[get_global_id(0)] = scale * dot(convert_double4(in[get_global_id(0)]), (double4)(1, 2, 3, 4));
})";

void print_weights() {
  std::vector<int> cells(kSide * kSide);
  for (size_t i = 0; i < cells.size(); ++i) cells[i] = static_cast<int>(i * 37 % 101);
  std::vector<double> weights(cells.size() / 4);

  const cl::Program program(kSource, true);
  cl::KernelFunctor<cl::Buffer, cl::Buffer, cl::LocalSpaceArg> transpose(program, "transpose");
  cl::KernelFunctor<cl::Buffer, cl::Buffer, double> weigh(program, "weigh");
  const cl::Buffer in(cells.begin(), cells.end(), true);
  const cl::Buffer turned(CL_MEM_READ_WRITE, cells.size() * sizeof(int));
  const cl::Buffer out(CL_MEM_WRITE_ONLY, weights.size() * sizeof(double));

  cl::CommandQueue second(cl::QueueProperties::None);
  const cl::Event done =
      transpose(cl::EnqueueArgs(cl::NDRange(kSide, kSide), cl::NDRange(kTile, kTile)), in, turned,
                cl::Local(kTile * kTile * sizeof(int)));
  cl::CommandQueue::getDefault().flush();
  weigh(cl::EnqueueArgs(second, done, cl::NDRange(weights.size())), turned, out, 0.5);
  cl::copy(second, out, weights.begin(), weights.end());
  for (const double weight : weights) std::printf("%g\n", weight);
}

}  // namespace

int main() {
  try {
    print_weights();
  } catch (const cl::Error& error) {
    std::printf("%s failed with %d\n", error.what(), error.err());
    return 1;
  }
}
