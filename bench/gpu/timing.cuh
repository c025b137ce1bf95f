// Times a primitive beside its peer, and prints a row of results.csv.
#pragma once

#include <algorithm>

#include "support.cuh"

constexpr unsigned kGridSizes[] = {1, 8, 32, 132, 264, 528, 1056};

struct Timing {
  double median_ns;
  double spread;  // (slowest - fastest) / median
};

// The time of one of the `operations` that run() puts on the default stream: the median of 9 runs,
// after one to warm up.
template <class Run>
Timing measure(unsigned operations, Run run) {
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  run();
  std::vector<double> times(9);
  for (double& time : times) {
    check(cudaEventRecord(start));
    run();
    check(cudaGetLastError());
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));
    float milliseconds;
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    time = milliseconds * 1e6 / operations;
  }
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  std::sort(times.begin(), times.end());
  const double median = times[times.size() / 2];
  return {median, (times.back() - times.front()) / median};
}

// The time of what enqueue(stream) does, repeated in a graph.
template <class Enqueue>
Timing measure_in_graph(unsigned times, Enqueue enqueue) {
  const Graph graph(times, enqueue);
  return measure(times, [&] { graph.launch(nullptr); });
}

inline Timing best(std::initializer_list<Timing> timings) {
  return std::min(timings, [](Timing a, Timing b) { return a.median_ns < b.median_ns; });
}

inline void report(const char* benchmark, const char* peer_name, unsigned size, Timing ours,
                   Timing peer) {
  std::printf("%s,%s,%u,%.0f,%.1f,%.0f,%.1f,%.2f\n", benchmark, peer_name, size, ours.median_ns,
              100 * ours.spread, peer.median_ns, 100 * peer.spread,
              peer.median_ns / ours.median_ns);
}
