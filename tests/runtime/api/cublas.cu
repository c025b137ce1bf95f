// Products of cuBLAS and cuBLASLt, on small integers so that any order of sums is exact.
// flags: -lcublas -lcublasLt
#include <cublasLt.h>
#include <cublas_v2.h>

#include <cmath>

#include "../common.cuh"

constexpr int kM = 16, kN = 24, kK = 32, kBatch = 3;

void check(cublasStatus_t status, int line) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  std::printf("line %d: %s\n", line, cublasGetStatusName(status));
  std::exit(1);
}

template <class T = float>
T* matrix(int count) {
  std::vector<T> values;
  for (const int value : random_values(count, 3)) values.push_back(T(value - 1.0F));
  return on_device(values);
}

void products(cublasHandle_t handle) {
  const float two = 2, one = 1, zero = 0;
  float *a = matrix(kM * kK * kBatch), *b = matrix(kK * kN * kBatch), *c = matrix(kM * kN * kBatch);
  CHECK(cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, kM - 1, kN, kK - 3, &two, a, kK, b, kK, &one,
                    c, kM));
  print("sgemm", c, kM * kN);
  CHECK(cublasSgemmStridedBatched(handle, CUBLAS_OP_N, CUBLAS_OP_T, kM, kN, kK, &one, a, kM,
                                  kM * kK, b, kN, 0, &zero, c, kM, kM * kN, kBatch));
  print("strided", c, kM * kN * kBatch);
  CHECK(cublasSgemmBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, kM, kN, kK, &one,
                           on_device(std::vector{a + kM * kK, a}), kM, on_device(std::vector{b, b}),
                           kK, &one, on_device(std::vector{c, c + kM * kN}), kM, 2));
  print("batched", c, kM * kN * kBatch);
  CHECK(cublasSgemv(handle, CUBLAS_OP_T, kM, kK, &two, a, kM, b, 2, &one, c, 3));
  print("gemv", c, kK * 3);
  CHECK(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, kM, kN, kK, &one,
                     matrix<__nv_bfloat16>(kM * kK), CUDA_R_16BF, kM,
                     matrix<__nv_bfloat16>(kK * kN), CUDA_R_16BF, kK, &zero, c, CUDA_R_32F, kM,
                     CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  print("bf16", c, kM * kN);
  double *scales = on_device(std::vector{3.0, -1.0}), *wide = matrix<double>(kM * kN);
  CHECK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  CHECK(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, kM, kN, kK, scales, matrix<double>(kM * kK),
                    kM, matrix<double>(kK * kN), kK, scales + 1, wide, kM));
  print("dgemm", wide, kM * kN);
}

// The approximations of GELU differ a little, so values are rounded.
void print_rounded(const char* name, const float* values, int count) {
  std::vector<int> rounded;
  for (const float value : on_host(values, count)) rounded.push_back(std::lround(value * 4));
  print(name, on_device(rounded), count);
}

void epilogue(cublasLtHandle_t handle, const char* name, cublasLtEpilogue_t kind) {
  const float one = 1, zero = 0;
  const int64_t leading = kM;
  const cublasOperation_t transposed = CUBLAS_OP_T;
  float *bias = matrix(kN), *inputs = matrix(kM * kN), *d = on_device<float>(kM * kN);
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayout_t a_layout, b_layout, d_layout;
  CHECK(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, const auto& value) {
    CHECK(cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof value));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSB, transposed);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, kind);
  if (kind != CUBLASLT_EPILOGUE_DGELU) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  if (kind == CUBLASLT_EPILOGUE_DGELU || kind == CUBLASLT_EPILOGUE_GELU_AUX_BIAS) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, inputs);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, leading);
  }
  CHECK(cublasLtMatrixLayoutCreate(&a_layout, CUDA_R_32F, kM, kK, kM));
  CHECK(cublasLtMatrixLayoutCreate(&b_layout, CUDA_R_32F, kN, kK, kN));
  CHECK(cublasLtMatrixLayoutCreate(&d_layout, CUDA_R_32F, kM, kN, kM));
  constexpr size_t kWorkspace = 4 << 20;
  const cublasStatus_t status = cublasLtMatmul(
      handle, operation, &one, matrix(kM * kK), a_layout, matrix(kK * kN), b_layout, &zero, d,
      d_layout, d, d_layout, nullptr, on_device<char>(kWorkspace), kWorkspace, nullptr);
  std::printf("%s: %s\n", name, cublasGetStatusName(status));
  print_rounded("  result", d, kM * kN);
  print_rounded("  inputs", inputs, kM * kN);
  print_rounded("  bias", bias, kN);
}

__global__ void idle() {}

int main() {
  cublasHandle_t handle;
  cublasLtHandle_t light;
  CHECK(cublasCreate(&handle));
  CHECK(cublasLtCreate(&light));
  idle<<<1, 1>>>();
  products(handle);
  epilogue(light, "bias and ReLU", CUBLASLT_EPILOGUE_RELU_BIAS);
  epilogue(light, "bias and GELU", CUBLASLT_EPILOGUE_GELU_AUX_BIAS);
  epilogue(light, "GELU's gradient", CUBLASLT_EPILOGUE_DGELU);
  epilogue(light, "the bias's gradient", CUBLASLT_EPILOGUE_BGRADB);
  CHECK(cublasLtDestroy(light));
  CHECK(cublasDestroy(handle));
}
