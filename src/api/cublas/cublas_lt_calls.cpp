// cuBLASLt: descriptors, and the matrix product with its epilogues.
#include <cublasLt.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "api/cublas/gemm.h"
#include "api/cuda/handles.h"

namespace gridlock::cublas {
namespace {

using cuda::pointee;
using cuda::require;

// Every descriptor is a set of numbered attributes.
class Attributes {
 public:
  void set_bytes(int name, const void* value, std::size_t size) {
    const auto* const bytes = &pointee(static_cast<const std::byte*>(value));
    values_[name].assign(bytes, bytes + size);
  }

  void get_bytes(int name, void* value, std::size_t room, std::size_t* size) const {
    const auto found = values_.find(name);
    cuda::store_if_wanted(size, found == values_.end() ? room : found->second.size());
    if (room == 0) return;
    std::memset(&pointee(static_cast<std::byte*>(value)), 0, room);
    if (found == values_.end()) return;
    std::memcpy(value, found->second.data(), std::min(room, found->second.size()));
  }

  template <class T>
  void set(int name, T value) {
    set_bytes(name, &value, sizeof(T));
  }

  // Zero if it was never set.
  template <class T>
  T get(int name) const {
    T value;
    get_bytes(name, &value, sizeof(T), nullptr);
    return value;
  }

 private:
  std::map<int, std::vector<std::byte>> values_;
};

template <class Handle>
cuda::Handles<Handle, Attributes>& table() {
  static auto& table =
      *new cuda::Handles<Handle, Attributes>("descriptor", CUDA_ERROR_INVALID_VALUE);
  return table;
}

template <class Handle>
Attributes& attributes_of(Handle handle) {
  return table<Handle>()[handle];
}

template <class Handle>
Attributes& create(Handle* handle) {
  pointee(handle) = table<Handle>().add();
  return attributes_of(*handle);
}

template <class Handle>
cublasStatus_t destroy(std::string_view name, Handle handle) {
  return call(name, [&] {
    if (handle != nullptr) table<Handle>().remove(handle);
  });
}

Matrix matrix_of(const void* data, cublasLtMatrixLayout_t handle, bool transposed = false) {
  const Attributes& layout = attributes_of(handle);
  const int order = layout.get<int>(CUBLASLT_MATRIX_LAYOUT_ORDER);
  if (order != CUBLASLT_ORDER_COL && order != CUBLASLT_ORDER_ROW) {
    throw Unsupported("a tiled matrix layout of cuBLASLt is not supported");
  }
  Matrix matrix{data,
                layout.get<cudaDataType>(CUBLASLT_MATRIX_LAYOUT_TYPE),
                layout.get<std::int64_t>(CUBLASLT_MATRIX_LAYOUT_ROWS),
                layout.get<std::int64_t>(CUBLASLT_MATRIX_LAYOUT_COLS),
                layout.get<std::int64_t>(CUBLASLT_MATRIX_LAYOUT_LD),
                layout.get<std::int64_t>(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET),
                transposed != (order == CUBLASLT_ORDER_ROW)};
  if (transposed) std::swap(matrix.rows, matrix.columns);
  return matrix;
}

void refuse_what_is_missing(const Attributes& operation) {
  for (const int name : {CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER,
                         CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER,
                         CUBLASLT_MATMUL_DESC_AMAX_D_POINTER}) {
    if (operation.get<std::uintptr_t>(name) == 0) continue;
    throw Unsupported("the scale and amax pointers of cublasLtMatmul are not supported");
  }
  if (operation.get<int>(CUBLASLT_MATMUL_DESC_POINTER_MODE) > CUBLASLT_POINTER_MODE_DEVICE) {
    throw Unsupported("a vector alpha or beta of cublasLtMatmul is not supported");
  }
  const int epilogue = operation.get<int>(CUBLASLT_MATMUL_DESC_EPILOGUE);
  for (const int masked : {CUBLASLT_EPILOGUE_RELU_AUX, CUBLASLT_EPILOGUE_DRELU}) {
    if ((epilogue & masked) != masked) continue;
    throw Unsupported("the epilogues RELU_AUX and DRELU of cublasLtMatmul are not supported");
  }
}

void add_epilogue(const Attributes& operation, Gemm& gemm) {
  const int epilogue = operation.get<int>(CUBLASLT_MATMUL_DESC_EPILOGUE);
  const auto has = [&](int part) { return (epilogue & part) == part; };
  const auto type_or_that_of_d = [&](int name) {
    const int type = operation.get<int>(name);
    return type < 0 ? gemm.d.type : static_cast<cudaDataType>(type);
  };
  const auto pointer = [&](int name) {
    return cuda::pointer_to(operation.get<std::uintptr_t>(name));
  };
  const auto bias = [&](std::int64_t length) {
    return Matrix{pointer(CUBLASLT_MATMUL_DESC_BIAS_POINTER),
                  type_or_that_of_d(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE),
                  length,
                  1,
                  length,
                  operation.get<std::int64_t>(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE)};
  };

  if (has(CUBLASLT_EPILOGUE_BIAS)) gemm.bias = bias(gemm.d.rows);
  if (has(CUBLASLT_EPILOGUE_RELU)) gemm.activation = Activation::kRelu;
  if (has(CUBLASLT_EPILOGUE_GELU)) gemm.activation = Activation::kGelu;
  if (has(CUBLASLT_EPILOGUE_DGELU)) gemm.activation = Activation::kGeluGradient;
  if (has(CUBLASLT_EPILOGUE_GELU_AUX) || has(CUBLASLT_EPILOGUE_DGELU)) {
    gemm.auxiliary = {pointer(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER),
                      type_or_that_of_d(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE),
                      gemm.d.rows,
                      gemm.d.columns,
                      operation.get<std::int64_t>(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD),
                      operation.get<std::int64_t>(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE)};
    require(gemm.auxiliary->leading >= gemm.d.rows, "the auxiliary leading dimension is too small");
  }
  if (has(CUBLASLT_EPILOGUE_BGRADA)) gemm.summed = Summed::kA;
  if (has(CUBLASLT_EPILOGUE_BGRADB)) gemm.summed = Summed::kB;
  if (gemm.summed != Summed::kD || has(CUBLASLT_EPILOGUE_DGELU_BGRAD)) {
    gemm.bias_gradient = bias(gemm.summed == Summed::kB ? gemm.d.columns : gemm.d.rows);
  }
}

}  // namespace

extern "C" {

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return call(__func__, [&] { create(handle); });
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy(__func__, handle); }

const char* cublasLtGetStatusName(cublasStatus_t status) { return status_name(status); }
const char* cublasLtGetStatusString(cublasStatus_t status) { return status_text(status); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* handle, cudaDataType type,
                                          std::uint64_t rows, std::uint64_t columns,
                                          std::int64_t leading) {
  return call(__func__, [&] {
    Attributes& layout = create(handle);
    layout.set(CUBLASLT_MATRIX_LAYOUT_TYPE, type);
    layout.set(CUBLASLT_MATRIX_LAYOUT_ROWS, rows);
    layout.set(CUBLASLT_MATRIX_LAYOUT_COLS, columns);
    layout.set(CUBLASLT_MATRIX_LAYOUT_LD, leading);
    layout.set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1);
  });
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* handle, cublasComputeType_t compute,
                                        cudaDataType scale) {
  return call(__func__, [&] {
    Attributes& operation = create(handle);
    operation.set(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, compute);
    operation.set(CUBLASLT_MATMUL_DESC_SCALE_TYPE, scale);
    operation.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DEFAULT);
    operation.set(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, -1);
    operation.set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, -1);
  });
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* handle) {
  return call(__func__, [&] { create(handle); });
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t handle) {
  return destroy(__func__, handle);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                                cublasLtMatrixLayoutAttribute_t name,
                                                const void* value, std::size_t size) {
  return call(__func__, [&] { attributes_of(handle).set_bytes(name, value, size); });
}

cublasStatus_t cublasLtMatrixLayoutGetAttribute(cublasLtMatrixLayout_t handle,
                                                cublasLtMatrixLayoutAttribute_t name, void* value,
                                                std::size_t room, std::size_t* size) {
  return call(__func__, [&] { attributes_of(handle).get_bytes(name, value, room, size); });
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t handle) {
  return destroy(__func__, handle);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                                              cublasLtMatmulDescAttributes_t name,
                                              const void* value, std::size_t size) {
  return call(__func__, [&] { attributes_of(handle).set_bytes(name, value, size); });
}

cublasStatus_t cublasLtMatmulDescGetAttribute(cublasLtMatmulDesc_t handle,
                                              cublasLtMatmulDescAttributes_t name, void* value,
                                              std::size_t room, std::size_t* size) {
  return call(__func__, [&] { attributes_of(handle).get_bytes(name, value, room, size); });
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t handle) {
  return destroy(__func__, handle);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void* value, std::size_t size) {
  return call(__func__, [&] { attributes_of(handle).set_bytes(name, value, size); });
}

cublasStatus_t cublasLtMatmulPreferenceGetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    void* value, std::size_t room,
                                                    std::size_t* size) {
  return call(__func__, [&] { attributes_of(handle).get_bytes(name, value, room, size); });
}

// There is one algorithm, and it needs no workspace.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int* count) {
  return call(__func__, [&] {
    require(wanted > 0, "no algorithm was asked for");
    pointee(results) = {};
    pointee(count) = 1;
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t description, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t*, void*,
                              std::size_t, cudaStream_t stream) {
  return call(__func__, [&] {
    const Attributes& operation = attributes_of(description);
    refuse_what_is_missing(operation);
    const auto scale = operation.get<cudaDataType>(CUBLASLT_MATMUL_DESC_SCALE_TYPE);
    const auto is_set = [&](int name) { return operation.get<int>(name) != 0; };
    const bool on_device = is_set(CUBLASLT_MATMUL_DESC_POINTER_MODE);
    Gemm gemm{matrix_of(a, a_layout, is_set(CUBLASLT_MATMUL_DESC_TRANSA)),
              matrix_of(b, b_layout, is_set(CUBLASLT_MATMUL_DESC_TRANSB)),
              matrix_of(c, c_layout != nullptr ? c_layout : d_layout),
              matrix_of(d, d_layout),
              {alpha, scale, on_device},
              {beta, scale, on_device},
              attributes_of(d_layout).get<int>(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT)};
    add_epilogue(operation, gemm);
    enqueue(gemm, stream);
  });
}

}  // extern "C"
}  // namespace gridlock::cublas
