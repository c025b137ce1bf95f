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
  const std::size_t first_word = kFirstCounter * sizeof(T) / sizeof(cl_uint);
  std::memcpy(counters.data(), &words[first_word], kCounters * sizeof(T));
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
    if (launch % 4096 == 4095) cl::finish();  // or the queue could grow without bound
  }
  cl::copy(words_buffer, words.begin(), words.end());

  const cl_uint each = launches * (kItems / kCounters);
  if (words[0] != 0) return false;
  if (!counts_calls) return words[1] == launches;
  if (scenario == "critical") return counters_equal<cl_uint>(words, each);
  return counters_equal<float>(words, each) && counters_equal<double>(words, each);
}

bool all_survive(cl_uint rounds, const std::string& options,
                 const std::vector<std::string>& scenarios) {
  const cl::Program program("#include <opencl.cl>\n");
  try {
    program.build(("-I bench/gpu/stress " + options).c_str());
  } catch (const cl::BuildError& error) {
    for (const auto& [device, log] : error.getBuildLog()) std::fputs(log.c_str(), stderr);
    return false;
  }
  for (const std::string& scenario : scenarios) {
    const bool right = survives(program, scenario, rounds);
    std::printf("%s, %u rounds: %s\n", scenario.c_str(), rounds, right ? "ok" : "wrong data");
    std::fflush(stdout);
    if (!right) return false;
  }
  return true;
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 4) {
    std::fputs("usage: stress_opencl ROUNDS BUILD_OPTIONS SCENARIO...\n", stderr);
    return 2;
  }
  try {
    if (all_survive(std::stoul(arguments[1]), arguments[2], {arguments + 3, arguments + count})) {
      return 0;
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s failed\n", error.what());
  }
  return 1;
}
