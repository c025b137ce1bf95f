// clGetDeviceInfo.
#include <fmt/core.h>

#include <array>

#include "api/opencl/entry.h"
#include "api/opencl/platform.h"
#include "toolchain/opencl/compiler.h"

namespace gridlock::opencl {
namespace {

struct Constant {
  cl_device_info what;
  cl_ulong value;
};

// The answers of four bytes.
constexpr Constant kNarrow[] = {
    {CL_DEVICE_ADDRESS_BITS, 64},
    {CL_DEVICE_AVAILABLE, CL_TRUE},
    {CL_DEVICE_COMPILER_AVAILABLE, CL_TRUE},
    {CL_DEVICE_ENDIAN_LITTLE, CL_TRUE},
    {CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, CL_TRUE},
    {CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, 128},
    {CL_DEVICE_GLOBAL_MEM_CACHE_TYPE, CL_READ_WRITE_CACHE},
    {CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, 1},
    {CL_DEVICE_IMAGE_PITCH_ALIGNMENT, 1},
    {CL_DEVICE_IMAGE_SUPPORT, CL_TRUE},
    {CL_DEVICE_LINKER_AVAILABLE, CL_TRUE},
    {CL_DEVICE_LOCAL_MEM_TYPE, CL_LOCAL},
    {CL_DEVICE_MAX_CLOCK_FREQUENCY, 1000},
    {CL_DEVICE_MAX_CONSTANT_ARGS, 16},
    {CL_DEVICE_MAX_READ_IMAGE_ARGS, 256},
    {CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, 64},
    {CL_DEVICE_MAX_SAMPLERS, 32},
    {CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, 3},
    {CL_DEVICE_MAX_WRITE_IMAGE_ARGS, 64},
    {CL_DEVICE_MEM_BASE_ADDR_ALIGN, 8 * kLargestTypeBytes},
    {CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE, kLargestTypeBytes},
    {CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR, 1},
    {CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE, 1},
    {CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, 1},
    {CL_DEVICE_NATIVE_VECTOR_WIDTH_INT, 1},
    {CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG, 1},
    {CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT, 1},
    {CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, CL_TRUE},
    {CL_DEVICE_NUMERIC_VERSION, kVersion},
    {CL_DEVICE_PREFERRED_INTEROP_USER_SYNC, CL_TRUE},
    {CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, 1},
    {CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, 1},
    {CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, 1},
    {CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, 1},
    {CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, 1},
    {CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, 1},
    {CL_DEVICE_REFERENCE_COUNT, 1},
    {CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT, CL_TRUE},
};

constexpr cl_device_info kNarrowZeros[] = {
    CL_DEVICE_ERROR_CORRECTION_SUPPORT,
    CL_DEVICE_HOST_UNIFIED_MEMORY,
    CL_DEVICE_MAX_NUM_SUB_GROUPS,
    CL_DEVICE_MAX_ON_DEVICE_EVENTS,
    CL_DEVICE_MAX_ON_DEVICE_QUEUES,
    CL_DEVICE_MAX_PIPE_ARGS,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF,
    CL_DEVICE_PARTITION_MAX_SUB_DEVICES,
    CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS,
    CL_DEVICE_PIPE_MAX_PACKET_SIZE,
    CL_DEVICE_PIPE_SUPPORT,
    CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT,
    CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT,
    CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF,
    CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE,
    CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE,
    CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS,
    CL_DEVICE_VENDOR_ID,
};

// libclc flushes subnormal floats in places.
constexpr cl_device_fp_config kFloatConfig =
    CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;
constexpr cl_device_atomic_capabilities kAtomics =
    CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_ORDER_ACQ_REL |
    CL_DEVICE_ATOMIC_ORDER_SEQ_CST | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP |
    CL_DEVICE_ATOMIC_SCOPE_DEVICE | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

// The answers of eight bytes: sizes, bit fields, handles, and lists that hold only their end.
static_assert(sizeof(size_t) == sizeof(cl_ulong));
constexpr Constant kWide[] = {
    {CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, kAtomics | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM},
    {CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, kAtomics},
    {CL_DEVICE_DOUBLE_FP_CONFIG, kFloatConfig | CL_FP_DENORM},
    {CL_DEVICE_EXECUTION_CAPABILITIES, CL_EXEC_KERNEL},
    {CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, 4 << 20},
    {CL_DEVICE_GLOBAL_MEM_SIZE, device::kMemoryBytes},
    {CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, kMaxBufferBytes},
    {CL_DEVICE_IMAGE2D_MAX_HEIGHT, kMax2dImageSize},
    {CL_DEVICE_IMAGE2D_MAX_WIDTH, kMax2dImageSize},
    {CL_DEVICE_IMAGE3D_MAX_DEPTH, kMax3dImageSize},
    {CL_DEVICE_IMAGE3D_MAX_HEIGHT, kMax3dImageSize},
    {CL_DEVICE_IMAGE3D_MAX_WIDTH, kMax3dImageSize},
    {CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, kMaxImageLayers},
    {CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, kMaxBufferImageSize},
    {CL_DEVICE_LOCAL_MEM_SIZE, kLocalMemoryBytes},
    {CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, 64 << 10},
    {CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, kMaxBufferBytes},
    {CL_DEVICE_MAX_MEM_ALLOC_SIZE, kMaxBufferBytes},
    {CL_DEVICE_MAX_PARAMETER_SIZE, 4096},
    {CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, kWarpSize},
    {CL_DEVICE_PRINTF_BUFFER_SIZE, 1 << 20},
    {CL_DEVICE_PROFILING_TIMER_RESOLUTION, 1},
    {CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, kQueueProperties},
    {CL_DEVICE_SINGLE_FP_CONFIG, kFloatConfig | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT},
    {CL_DEVICE_SVM_CAPABILITIES,
     CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER},
    {CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU},
};

constexpr cl_device_info kWideZeros[] = {
    CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, CL_DEVICE_HALF_FP_CONFIG,       CL_DEVICE_PARENT_DEVICE,
    CL_DEVICE_PARTITION_AFFINITY_DOMAIN,   CL_DEVICE_PARTITION_PROPERTIES, CL_DEVICE_PARTITION_TYPE,
    CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES,
};

constexpr cl_name_version kLanguages[] = {{CL_MAKE_VERSION(1, 0, 0), "OpenCL C"},
                                          {CL_MAKE_VERSION(1, 1, 0), "OpenCL C"},
                                          {CL_MAKE_VERSION(1, 2, 0), "OpenCL C"},
                                          {CL_MAKE_VERSION(3, 0, 0), "OpenCL C"}};

void answer_constant(cl_device_info what, const Answer& answer) {
  if (const auto* found = std::ranges::find(kNarrow, what, &Constant::what);
      found != std::end(kNarrow)) {
    return answer.value<cl_uint>(found->value);
  }
  if (const auto* found = std::ranges::find(kWide, what, &Constant::what);
      found != std::end(kWide)) {
    return answer.value<cl_ulong>(found->value);
  }
  if (std::ranges::count(kNarrowZeros, what) != 0) return answer.value<cl_uint>(0);
  if (std::ranges::count(kWideZeros, what) != 0) return answer.value<cl_ulong>(0);
  Answer::unknown();
}

void get_device_info(cl_device_id device, cl_device_info what, size_t room, void* place,
                     size_t* size) {
  require_device(device);
  const Answer answer{room, place, size};
  switch (what) {
    case CL_DEVICE_NAME:
      return answer.text(fmt::format("gridlock {}", the_gpu().name));
    case CL_DEVICE_MAX_COMPUTE_UNITS:
      return answer.value<cl_uint>(the_gpu().sms);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
      return answer.value<size_t>(max_work_group_size());
    case CL_DEVICE_VENDOR:
      return answer.text("gridlock");
    case CL_DEVICE_PROFILE:
      return answer.text("FULL_PROFILE");
    case CL_DEVICE_VERSION:
      return answer.text(kVersionText);
    case CL_DRIVER_VERSION:
      return answer.text(GRIDLOCK_VERSION);
    case CL_DEVICE_OPENCL_C_VERSION:
      return answer.text("OpenCL C 1.2 gridlock");
    case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED:
      return answer.text("v0000-01-01-00");
    case CL_DEVICE_BUILT_IN_KERNELS:
    case CL_DEVICE_IL_VERSION:
      return answer.text("");
    case CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION:
    case CL_DEVICE_ILS_WITH_VERSION:
      return answer.list<cl_name_version>({});
    case CL_DEVICE_EXTENSIONS:
      return answer_names(answer, toolchain::opencl::kExtensions);
    case CL_DEVICE_EXTENSIONS_WITH_VERSION:
      return answer_versions(answer, toolchain::opencl::kExtensions, CL_MAKE_VERSION(1, 0, 0));
    case CL_DEVICE_OPENCL_C_FEATURES:
      return answer_versions(answer, toolchain::opencl::kFeatures, kVersion);
    case CL_DEVICE_OPENCL_C_ALL_VERSIONS:
      return answer.list<cl_name_version>(kLanguages);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
      return answer.list<size_t>(
          std::array{max_work_group_size(), max_work_group_size(), max_work_group_size()});
    case CL_DEVICE_PLATFORM:
      return answer.value<cl_platform_id>(the_platform());
    default:
      return answer_constant(what, answer);
  }
}

}  // namespace

void bind_device_info(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clGetDeviceInfo, get_device_info);
}

}  // namespace gridlock::opencl
