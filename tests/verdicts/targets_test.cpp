// The code that is checked is the code that the GPU would run.
#include "cli/steps.h"

namespace gridlock::test {
namespace {

// The program prints the architecture that its kernel was compiled for.
Result check_built_with(const Words& flags) {
  const TemporaryFolder folder;
  write_file(folder.path() / "app.cu", R"(#include <cstdio>
__global__ void tell() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  printf("90a");
#elif defined(__CUDA_ARCH__)
  printf("%d", __CUDA_ARCH__ / 10);
#endif
}
int main() { tell<<<1, 1>>>(); return cudaDeviceSynchronize(); })");
  const Result built =
      run_command({Words{GRIDLOCK_NVCC, "-cudart", "shared", "app.cu", "-o", "app"} + flags,
                   {},
                   folder.path()});
  EXPECT_EQ(built.exit_code, 0) << built;
  return check({"./app"}, folder.path());
}

TEST(Targets, TheArchitectureSpecificCodeIsPreferred) {
  const Result run = check_built_with({"-arch=sm_90a"});
  EXPECT_EQ(run.out, "90a") << run;
}

TEST(Targets, OlderPtxBesideNewerMachineCodeIsSaid) {
  const Result run = check_built_with(
      {"-gencode=arch=compute_80,code=compute_80", "-gencode=arch=compute_90,code=sm_90"});
  EXPECT_EQ(run.out, "80") << run;
  EXPECT_THAT(run.err, HasSubstr("what was checked is its PTX for compute_80"));
}

}  // namespace
}  // namespace gridlock::test
