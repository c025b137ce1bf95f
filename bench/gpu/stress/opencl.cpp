// The stress test of the OpenCL C primitives, on the first device. Run it from the repository's
// root. In "add" and "critical" a round is one call; in the others, one launch.
//
//   stress_opencl ROUNDS BUILD_OPTIONS SCENARIO...
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

namespace {

constexpr cl_uint kItems = 256, kGroupSize = 64, kCounters = 16, kFirstCounter = 16;

template <class T>
bool counters_equal(const std::vector<cl_uint>& words, cl_uint count) {
  std::vector<T> counters(kCounters);
  std::memcpy(counters.data(), words.data() + kFirstCounter * sizeof(T) / sizeof(cl_uint),
              kCounters * sizeof(T));
  return counters == std::vector<T>(kCounters, static_cast<T>(count));
}

bool survives(const cl::Program& program, const std::string& scenario, cl_uint rounds) {
  std::vector<cl_uint> words(kFirstCounter + 2 * kItems), sync(3 * kItems);
  for (cl_uint node = 1; node < 2 * kItems; ++node) sync[kItems + node] = node > 1 ? node / 2 : ~0U;
  const cl::Buffer words_buffer(words.begin(), words.end(), /*readOnly=*/false);
  const cl::Buffer sync_buffer(sync.begin(), sync.end(), /*readOnly=*/false);
  cl::KernelFunctor<cl::Buffer, cl::Buffer> kernel(program, scenario);

  const bool counts_calls = scenario == "add" || scenario == "critical";
  const cl_uint launches = counts_calls ? rounds / kItems + 1 : rounds;
  for (cl_uint launch = 0; launch < launches; ++launch) {
    kernel(cl::EnqueueArgs(cl::NDRange(kItems), cl::NDRange(kGroupSize)), words_buffer,
           sync_buffer);
  }
  cl::copy(words_buffer, words.begin(), words.end());

  const cl_uint each = launches * (kItems / kCounters);
  if (words[0] != 0) return false;
  if (!counts_calls) return words[1] == launches;
  if (scenario == "critical") return counters_equal<cl_uint>(words, each);
  return counters_equal<float>(words, each) && counters_equal<double>(words, each);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 4) throw std::invalid_argument("usage: stress_opencl ROUNDS OPTIONS SCENARIO...");
  const cl_uint rounds = std::stoul(arguments[1]);
  const cl::Program program("#include <opencl.cl>\n");
  program.build(("-I bench/gpu/stress " + std::string(arguments[2])).c_str());
  for (int i = 3; i < count; ++i) {
    const bool right = survives(program, arguments[i], rounds);
    std::printf("%s, %u rounds: %s\n", arguments[i], rounds, right ? "ok" : "wrong data");
    if (!right) return 1;
  }
} catch (const cl::BuildError& error) {
  for (const auto& [device, log] : error.getBuildLog()) std::fputs(log.c_str(), stderr);
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
