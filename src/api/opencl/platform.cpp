#include "api/opencl/platform.h"

#include <vector>

#include "api/common/process.h"
#include "api/opencl/entry.h"

namespace gridlock::opencl {
namespace {

constexpr std::string_view kPlatformExtensions[] = {"cl_khr_icd"};

void require_platform(cl_platform_id platform) {
  require(platform == nullptr || platform == the_platform(), CL_INVALID_PLATFORM,
          "that is no platform");
}

void require_room(cl_uint room, const void* items, const cl_uint* count) {
  require(items != nullptr ? room > 0 : count != nullptr, CL_INVALID_VALUE,
          "there is no room for the answer");
}

void get_platforms(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  require_room(room, platforms, count);
  if (platforms != nullptr) *platforms = the_platform();
  if (count != nullptr) *count = 1;
}

void get_platform_info(cl_platform_id platform, cl_platform_info what, size_t room, void* place,
                       size_t* size) {
  require_platform(platform);
  const Answer answer{room, place, size};
  switch (what) {
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VENDOR:
    case CL_PLATFORM_ICD_SUFFIX_KHR:
      return answer.text("gridlock");
    case CL_PLATFORM_PROFILE:
      return answer.text("FULL_PROFILE");
    case CL_PLATFORM_VERSION:
      return answer.text(kVersionText);
    case CL_PLATFORM_NUMERIC_VERSION:
      return answer.value<cl_version>(kVersion);
    case CL_PLATFORM_EXTENSIONS:
      return answer_names(answer, kPlatformExtensions);
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
      return answer_versions(answer, kPlatformExtensions, CL_MAKE_VERSION(1, 0, 0));
    case CL_PLATFORM_HOST_TIMER_RESOLUTION:
      return answer.value<cl_ulong>(0);
    default:
      Answer::unknown();
  }
}

void get_devices(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* devices,
                 cl_uint* count) {
  require_platform(platform);
  require_room(room, devices, count);
  if (count != nullptr) *count = 0;
  require_device_type(type);
  if (devices != nullptr) *devices = the_device();
  if (count != nullptr) *count = 1;
}

void create_sub_devices(cl_device_id device, const cl_device_partition_property*, cl_uint,
                        cl_device_id*, cl_uint*) {
  require_device(device);
  throw Error{CL_INVALID_VALUE, "the device can't be partitioned"};
}

// Tools run in processes of their own, so there is nothing to unload.
void unload_compiler() {}

}  // namespace

cl_platform_id the_platform() {
  static void* const handle = make_handle();
  return static_cast<cl_platform_id>(handle);
}

const machine::Gpu& the_gpu() { return api::platform().devices()[0].gpu; }

cl_device_id the_device() {
  static void* const handle = make_handle();
  return static_cast<cl_device_id>(handle);
}

void require_device(cl_device_id device) {
  require(device == the_device(), CL_INVALID_DEVICE, "that is no device");
}

void require_devices(cl_uint count, const cl_device_id* devices) {
  require_list(count, devices, CL_INVALID_VALUE);
  for (cl_device_id device : std::span(devices, count)) require_device(device);
}

void require_device_type(cl_device_type type) {
  constexpr cl_device_type kOurs = CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT;
  constexpr cl_device_type kOthers =
      CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
  require(type == CL_DEVICE_TYPE_ALL || (type != 0 && (type & ~(kOurs | kOthers)) == 0),
          CL_INVALID_DEVICE_TYPE, "that is no type of device");
  if ((type & kOurs) != 0) return;
  api::note("the program asked for an OpenCL device that is not a GPU, and gridlock has none");
  throw Error{CL_DEVICE_NOT_FOUND, ""};
}

void answer_names(const Answer& answer, std::span<const std::string_view> names) {
  std::string text;
  for (const std::string_view name : names) text.append(text.empty() ? "" : " ").append(name);
  answer.text(text);
}

void answer_versions(const Answer& answer, std::span<const std::string_view> names,
                     cl_version version) {
  std::vector<cl_name_version> list;
  for (const std::string_view name : names) {
    cl_name_version& item = list.emplace_back(cl_name_version{version, {}});
    name.copy(item.name, sizeof item.name - 1);
  }
  answer.list<cl_name_version>(list);
}

void bind_platform(cl_icd_dispatch& table) {
  GRIDLOCK_BIND(table, clGetPlatformIDs, get_platforms);
  GRIDLOCK_BIND(table, clGetPlatformInfo, get_platform_info);
  GRIDLOCK_BIND(table, clGetDeviceIDs, get_devices);
  GRIDLOCK_BIND(table, clCreateSubDevices, create_sub_devices);
  GRIDLOCK_BIND(table, clUnloadCompiler, unload_compiler);
  GRIDLOCK_BIND(table, clUnloadPlatformCompiler, require_platform);
  // A root device has no count of references.
  GRIDLOCK_BIND(table, clRetainDevice, require_device);
  GRIDLOCK_BIND(table, clReleaseDevice, require_device);
  GRIDLOCK_BIND(table, clRetainDeviceEXT, require_device);
  GRIDLOCK_BIND(table, clReleaseDeviceEXT, require_device);
}

}  // namespace gridlock::opencl
