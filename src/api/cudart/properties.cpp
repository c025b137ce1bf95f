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

// From sharedMemPerBlock on.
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
    {Member::kInt, cudaDevAttrMaxTexture1DWidth},
    {Member::kInt, cudaDevAttrMaxTexture1DMipmappedWidth},
    {Member::kIntBefore13, cudaDevAttrMaxTexture1DLinearWidth},
    {Member::kInt, cudaDevAttrMaxTexture2DWidth},
    {Member::kInt, cudaDevAttrMaxTexture2DHeight},
    {Member::kInt, cudaDevAttrMaxTexture2DMipmappedWidth},
    {Member::kInt, cudaDevAttrMaxTexture2DMipmappedHeight},
    {Member::kInt, cudaDevAttrMaxTexture2DLinearWidth},
    {Member::kInt, cudaDevAttrMaxTexture2DLinearHeight},
    {Member::kInt, cudaDevAttrMaxTexture2DLinearPitch},
    {Member::kInt, cudaDevAttrMaxTexture2DGatherWidth},
    {Member::kInt, cudaDevAttrMaxTexture2DGatherHeight},
    {Member::kInt, cudaDevAttrMaxTexture3DWidth},
    {Member::kInt, cudaDevAttrMaxTexture3DHeight},
    {Member::kInt, cudaDevAttrMaxTexture3DDepth},
    {Member::kInt, cudaDevAttrMaxTexture3DWidthAlt},
    {Member::kInt, cudaDevAttrMaxTexture3DHeightAlt},
    {Member::kInt, cudaDevAttrMaxTexture3DDepthAlt},
    {Member::kInt, cudaDevAttrMaxTextureCubemapWidth},
    {Member::kInt, cudaDevAttrMaxTexture1DLayeredWidth},
    {Member::kInt, cudaDevAttrMaxTexture1DLayeredLayers},
    {Member::kInt, cudaDevAttrMaxTexture2DLayeredWidth},
    {Member::kInt, cudaDevAttrMaxTexture2DLayeredHeight},
    {Member::kInt, cudaDevAttrMaxTexture2DLayeredLayers},
    {Member::kInt, cudaDevAttrMaxTextureCubemapLayeredWidth},
    {Member::kInt, cudaDevAttrMaxTextureCubemapLayeredLayers},
    {Member::kInt, cudaDevAttrMaxSurface1DWidth},
    {Member::kInt, cudaDevAttrMaxSurface2DWidth},
    {Member::kInt, cudaDevAttrMaxSurface2DHeight},
    {Member::kInt, cudaDevAttrMaxSurface3DWidth},
    {Member::kInt, cudaDevAttrMaxSurface3DHeight},
    {Member::kInt, cudaDevAttrMaxSurface3DDepth},
    {Member::kInt, cudaDevAttrMaxSurface1DLayeredWidth},
    {Member::kInt, cudaDevAttrMaxSurface1DLayeredLayers},
    {Member::kInt, cudaDevAttrMaxSurface2DLayeredWidth},
    {Member::kInt, cudaDevAttrMaxSurface2DLayeredHeight},
    {Member::kInt, cudaDevAttrMaxSurface2DLayeredLayers},
    {Member::kInt, cudaDevAttrMaxSurfaceCubemapWidth},
    {Member::kInt, cudaDevAttrMaxSurfaceCubemapLayeredWidth},
    {Member::kInt, cudaDevAttrMaxSurfaceCubemapLayeredLayers},
    {Member::kSize, cudaDevAttrSurfaceAlignment},
    {Member::kInt, cudaDevAttrConcurrentKernels},
    {Member::kZeroInts, 1},
    {Member::kInt, cudaDevAttrPciBusId},
    {Member::kZeroInts, 3},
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
