// The one platform, its one device, and that device's limits.
#pragma once

#include <CL/cl.h>

#include <span>
#include <string_view>

#include "api/opencl/answer.h"
#include "device/platform.h"
#include "machine/gpu.h"

namespace gridlock::opencl {

inline constexpr cl_version kVersion = CL_MAKE_VERSION(3, 0, 0);
inline constexpr std::string_view kVersionText = "OpenCL 3.0 gridlock " GRIDLOCK_VERSION;

inline constexpr size_t kWarpSize = 32;
inline constexpr cl_ulong kLocalMemoryBytes = 64 << 10;
inline constexpr cl_ulong kMaxBufferBytes = device::kMemoryBytes / 4;
inline constexpr size_t kLargestTypeBytes = sizeof(cl_long16);  // buffers are aligned to it
// In texels, or layers.
inline constexpr size_t kMax2dImageSize = 32768;
inline constexpr size_t kMax3dImageSize = 16384;
inline constexpr size_t kMaxImageLayers = 2048;
inline constexpr size_t kMaxBufferImageSize = 1 << 28;
inline constexpr cl_command_queue_properties kQueueProperties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

cl_platform_id the_platform();
cl_device_id the_device();
const machine::Gpu& the_gpu();
inline size_t max_work_group_size() { return the_gpu().target->max_threads_per_block; }

// Each throws the error for anything that does not lead to that device.
void require_device(cl_device_id device);
void require_devices(cl_uint count, const cl_device_id* devices);  // there may be none
void require_device_type(cl_device_type type);

// The two forms in which a host may ask for a list of extensions.
void answer_names(const Answer& answer, std::span<const std::string_view> names);
void answer_versions(const Answer& answer, std::span<const std::string_view> names,
                     cl_version version);

}  // namespace gridlock::opencl
