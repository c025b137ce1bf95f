// Gravity among n bodies in OpenCL. Each pair is computed once, and its force is added to both
// bodies with an atomic add.
//
//   g++ -std=c++17 examples/nbody.cpp -lOpenCL -o nbody && ./nbody [INCLUDE_FOLDER]
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr int kBodies = 128, kGroupSize = 32;
constexpr float kSoftening = 0.01F;

constexpr const char* kSource = R"CL(
#include <gridlock/opencl_c.h>

void add_force(__global float4* sum, float3 force) {
  gridlock_atomic_add_float((__global float*)sum, force.x);
  gridlock_atomic_add_float((__global float*)sum + 1, force.y);
  gridlock_atomic_add_float((__global float*)sum + 2, force.z);
}

// A body is its place and its mass. Each takes the pairs with the next half of the ring of bodies,
// so the work is even, and work-items that run together add to different bodies.
__kernel void attract(__global const float4* bodies, __global float4* forces, float softening) {
  const int me = get_global_id(0), count = get_global_size(0);
  const int partners = (me < count / 2 ? count : count - 1) / 2;
  float3 total = 0;
  for (int i = 1; i <= partners; ++i) {
    const int other = (me + i) % count;
    const float3 offset = bodies[other].xyz - bodies[me].xyz;
    const float square = dot(offset, offset) + softening;
    const float3 force = offset * (bodies[me].w * bodies[other].w / (square * sqrt(square)));
    total += force;
    add_force(&forces[other], -force);
  }
  add_force(&forces[me], total);
}
)CL";

std::vector<cl_float4> forces_on_device(std::vector<cl_float4> bodies, const std::string& include) {
  const cl::Program program(kSource);
  program.build(("-I " + include).c_str());
  std::vector<cl_float4> forces(bodies.size());
  const cl::Buffer sums(forces.begin(), forces.end(), /*readOnly=*/false);
  cl::KernelFunctor<cl::Buffer, cl::Buffer, float> attract(program, "attract");
  attract(cl::EnqueueArgs(cl::NDRange(bodies.size()), cl::NDRange(kGroupSize)),
          cl::Buffer(bodies.begin(), bodies.end(), /*readOnly=*/true), sums, kSoftening);
  cl::copy(sums, forces.begin(), forces.end());
  return forces;
}

// The order of the additions varies, so the sum may be off by their rounding.
bool is_force_on(const cl_float4& body, const std::vector<cl_float4>& bodies, cl_float4 force) {
  for (int axis = 0; axis < 3; ++axis) {
    double sum = 0, magnitude = 0;
    for (const cl_float4& other : bodies) {
      double square = kSoftening;
      for (int i = 0; i < 3; ++i) square += std::pow(other.s[i] - body.s[i], 2);
      const double term =
          (other.s[axis] - body.s[axis]) * body.s[3] * other.s[3] / std::pow(square, 1.5);
      sum += term;
      magnitude += std::abs(term);
    }
    if (!(std::abs(force.s[axis] - sum) <= 1e-5 * magnitude)) return false;
  }
  return true;
}

}  // namespace

int main(int count, char** arguments) try {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> between(1, 2);
  std::vector<cl_float4> bodies(kBodies);
  for (cl_float4& body : bodies) {
    for (float& part : body.s) part = between(random);
  }
  const auto forces = forces_on_device(bodies, count > 1 ? arguments[1] : "include");
  bool right = true;
  for (int i = 0; i < kBodies; ++i) right &= is_force_on(bodies[i], bodies, forces[i]);
  std::puts(right ? "ok" : "wrong");
  return right ? 0 : 1;
} catch (const cl::BuildError& error) {
  for (const auto& [device, log] : error.getBuildLog()) std::fputs(log.c_str(), stderr);
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s failed\n", error.what());
  return 1;
}
