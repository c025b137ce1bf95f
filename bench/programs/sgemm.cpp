// The peer of wgmma.cu: the same product in f32, by OpenBLAS. The second one is timed, so that
// starting its threads is not.
#include <cblas.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

int main() {
  constexpr int kSide = 1024;
  const std::vector<float> a(kSide * kSide, 2), b(a.size(), 3);
  std::vector<float> c(a.size());
  std::chrono::duration<double> taken{};
  for (int round = 0; round < 2; ++round) {
    const auto start = std::chrono::steady_clock::now();
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, kSide, kSide, kSide, 1, a.data(), kSide,
                b.data(), kSide, 0, c.data(), kSide);
    taken = std::chrono::steady_clock::now() - start;
  }
  const bool right = std::all_of(c.begin(), c.end(), [](float sum) { return sum == 6 * kSide; });
  std::printf("kernel seconds: %.6f\n%s\n", taken.count(), right ? "ok" : "wrong");
  return right ? 0 : 1;
}
