#include "api/cudart/properties.h"

#include <driver_types.h>

#include <array>
#include <cstring>

#include "api/cuda/attributes.h"

namespace gridlock::cudart {
namespace {

// By number, because toolkits differ in the names that they have.
constexpr int kCooperativeMultiDeviceLaunch = 96;

// One member of cudaDeviceProp, or a run of them that are all zero.
struct Member {
  enum Type : std::uint8_t { kInt, kIntBefore13, kSize, kZeroInts };
  Type type;
  int attribute;  // or how many
};

// From sharedMemPerBlock on. Textures and surfaces aren't supported, so their limits are zero.
constexpr Member kMembers[] = {
    {Member::kSize, cudaDevAttrMaxSharedMemoryPerBlock},
    {Member::kInt, cudaDevAttrMaxRegistersPerBlock},
    {Member::kInt, cudaDevAttrWarpSize},
    {Member::kSize, cudaDevAttrMaxPitch},
    {Member::kInt, cudaDevAttrMaxThreadsPerBlock},
    {Member::kInt, cudaDevAttrMaxBlockDimX},
    {Member::kInt, cudaDevAttrMaxBlockDimY},
    {Member::kInt, cudaDevAttrMaxBlockDimZ},
    {Member::kInt, cudaDevAttrMaxGridDimX},
    {Member::kInt, cudaDevAttrMaxGridDimY},
    {Member::kInt, cudaDevAttrMaxGridDimZ},
    {Member::kIntBefore13, cudaDevAttrClockRate},
    {Member::kSize, cudaDevAttrTotalConstantMemory},
    {Member::kInt, cudaDevAttrComputeCapabilityMajor},
    {Member::kInt, cudaDevAttrComputeCapabilityMinor},
    {Member::kSize, cudaDevAttrTextureAlignment},
    {Member::kSize, cudaDevAttrTexturePitchAlignment},
    {Member::kIntBefore13, cudaDevAttrGpuOverlap},
    {Member::kInt, cudaDevAttrMultiProcessorCount},
    {Member::kIntBefore13, cudaDevAttrKernelExecTimeout},
    {Member::kInt, cudaDevAttrIntegrated},
    {Member::kInt, cudaDevAttrCanMapHostMemory},
    {Member::kIntBefore13, cudaDevAttrComputeMode},
    {Member::kIntBefore13, cudaDevAttrMaxTexture1DLinearWidth},
    {Member::kZeroInts, 39},
    {Member::kSize, cudaDevAttrSurfaceAlignment},
    {Member::kInt, cudaDevAttrConcurrentKernels},
    {Member::kZeroInts, 5},
    {Member::kInt, cudaDevAttrAsyncEngineCount},
    {Member::kInt, cudaDevAttrUnifiedAddressing},
    {Member::kIntBefore13, cudaDevAttrMemoryClockRate},
    {Member::kInt, cudaDevAttrGlobalMemoryBusWidth},
    {Member::kInt, cudaDevAttrL2CacheSize},
    {Member::kInt, cudaDevAttrMaxPersistingL2CacheSize},
    {Member::kInt, cudaDevAttrMaxThreadsPerMultiProcessor},
    {Member::kInt, cudaDevAttrStreamPrioritiesSupported},
    {Member::kInt, cudaDevAttrGlobalL1CacheSupported},
    {Member::kInt, cudaDevAttrLocalL1CacheSupported},
    {Member::kSize, cudaDevAttrMaxSharedMemoryPerMultiprocessor},
    {Member::kInt, cudaDevAttrMaxRegistersPerMultiprocessor},
    {Member::kInt, cudaDevAttrManagedMemory},
    {Member::kZeroInts, 3},
    {Member::kIntBefore13, cudaDevAttrSingleToDoublePrecisionPerfRatio},
    {Member::kInt, cudaDevAttrPageableMemoryAccess},
    {Member::kInt, cudaDevAttrConcurrentManagedAccess},
    {Member::kInt, cudaDevAttrComputePreemptionSupported},
    {Member::kInt, cudaDevAttrCanUseHostPointerForRegisteredMem},
    {Member::kInt, cudaDevAttrCooperativeLaunch},
    {Member::kIntBefore13, kCooperativeMultiDeviceLaunch},
    {Member::kSize, cudaDevAttrMaxSharedMemoryPerBlockOptin},
    {Member::kZeroInts, 2},
    {Member::kInt, cudaDevAttrMaxBlocksPerMultiprocessor},
    {Member::kInt, cudaDevAttrMaxAccessPolicyWindowSize},
    {Member::kSize, cudaDevAttrReservedSharedMemoryPerBlock},
    {Member::kInt, cudaDevAttrHostRegisterSupported},
    {Member::kZeroInts, 3},
    {Member::kInt, cudaDevAttrMemoryPoolsSupported},
    {Member::kZeroInts, 6},
    {Member::kInt, cudaDevAttrClusterLaunch},
    {Member::kZeroInts, 64},
};

}  // namespace

void write_properties(const device::Device& device, void* properties, int major_version) {
  std::size_t offset = 0;
  const auto put = [&]<class T>(const T& value) {
    const std::size_t padding = (alignof(T) - offset % alignof(T)) % alignof(T);
    std::memset(static_cast<char*>(properties) + offset, 0, padding);
    std::memcpy(static_cast<char*>(properties) + offset + padding, &value, sizeof value);
    offset += padding + sizeof value;
  };
  std::array<char, 256> name{};
  cuda::device_name(device).copy(name.data(), name.size() - 1);
  put(name);
  put(cuda::device_uuid(device));
  put(std::array<int, 3>{});  // luid and its mask
  put(std::size_t{device::kMemoryBytes});
  for (const auto& [type, attribute] : kMembers) {
    if (type == Member::kZeroInts) {
      for (int i = 0; i < attribute; ++i) put(0);
    } else if (type == Member::kSize) {
      put(static_cast<std::size_t>(cuda::device_attribute(device, attribute)));
    } else if (type == Member::kInt || major_version < 13) {
      put(cuda::device_attribute(device, attribute));
    }
  }
}

}  // namespace gridlock::cudart
