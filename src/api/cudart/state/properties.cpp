#include "api/cudart/state/properties.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "api/cudart/state/call.h"

namespace gridlock::cudart {
namespace {

// By number, because toolkits differ in the names that they have.
constexpr int kCooperativeMultiDeviceLaunch = 96;
constexpr int kLastAttribute = 160;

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

void require_device(int ordinal) {
  if (ordinal != 0) fail(cudaErrorInvalidDevice, "there is only one device, number 0");
}

std::string device_name() { return "gridlock " + std::string(device().gpu().name); }

void write_memory_info(std::size_t* free, std::size_t* total) {
  store_if_wanted(free,
                  device::kMemoryBytes - std::min(device().bytes_in_use(), device::kMemoryBytes));
  store_if_wanted(total, device::kMemoryBytes);
}

// Clocks and caches are an H100's. What isn't listed is a feature that the device lacks.
std::optional<int> device_attribute(int attribute) {
  if (attribute < 1 || attribute > kLastAttribute) return std::nullopt;
  const machine::Gpu& gpu = device().gpu();
  switch (attribute) {
    // clang-format off
    case cudaDevAttrMultiProcessorCount: return gpu.sms;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return gpu.threads_per_sm;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return gpu.blocks_per_sm;
    case cudaDevAttrGlobalL1CacheSupported: return gpu.l1_fill_bytes != 0;
    case cudaDevAttrComputeCapabilityMajor: return 9;
    case cudaDevAttrWarpSize: return 32;
    case cudaDevAttrMaxThreadsPerBlock: return isa::kSm90.max_threads_per_block;
    case cudaDevAttrMaxBlockDimX: return kMaxBlock[0];
    case cudaDevAttrMaxBlockDimY: return kMaxBlock[1];
    case cudaDevAttrMaxBlockDimZ: return kMaxBlock[2];
    case cudaDevAttrMaxGridDimX: return kMaxGrid[0];
    case cudaDevAttrMaxGridDimY: return kMaxGrid[1];
    case cudaDevAttrMaxGridDimZ: return kMaxGrid[2];
    case cudaDevAttrMaxSharedMemoryPerBlock: return kSharedBytesPerBlock;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return kMostSharedBytesPerBlock;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return isa::kSm90.shared_bytes_per_sm;
    case cudaDevAttrReservedSharedMemoryPerBlock: return isa::kSm90.shared_bytes_reserved_per_block;
    case cudaDevAttrTotalConstantMemory:
    case cudaDevAttrMaxRegistersPerBlock:
    case cudaDevAttrMaxRegistersPerMultiprocessor: return 65536;
    case cudaDevAttrMaxPitch: return std::numeric_limits<int>::max();
    case cudaDevAttrTextureAlignment:
    case cudaDevAttrSurfaceAlignment: return 512;
    case cudaDevAttrTexturePitchAlignment: return 32;
    case cudaDevAttrClockRate: return 1'980'000;
    case cudaDevAttrMemoryClockRate: return 2'619'000;
    case cudaDevAttrGlobalMemoryBusWidth: return 5120;
    case cudaDevAttrL2CacheSize: return 50 << 20;
    case cudaDevAttrMaxPersistingL2CacheSize: return 30 << 20;
    case cudaDevAttrMaxAccessPolicyWindowSize: return 128 << 20;
    case cudaDevAttrAsyncEngineCount: return 3;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio: return 2;
    // clang-format on
    case cudaDevAttrCanMapHostMemory:
    case cudaDevAttrCanUseHostPointerForRegisteredMem:
    case cudaDevAttrClusterLaunch:
    case cudaDevAttrComputePreemptionSupported:
    case cudaDevAttrConcurrentKernels:
    case cudaDevAttrConcurrentManagedAccess:
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrGpuOverlap:
    case cudaDevAttrHostRegisterSupported:
    case cudaDevAttrLocalL1CacheSupported:
    case cudaDevAttrManagedMemory:
    case cudaDevAttrMemoryPoolsSupported:
    case cudaDevAttrMemSyncDomainCount:
    case cudaDevAttrStreamPrioritiesSupported:
    case cudaDevAttrUnifiedAddressing:
      return 1;
    default:
      return 0;
  }
}

void write_properties(void* properties, int major_version) {
  std::size_t offset = 0;
  const auto put = [&]<class T>(const T& value) {
    const std::size_t padding = (alignof(T) - offset % alignof(T)) % alignof(T);
    std::memset(static_cast<char*>(properties) + offset, 0, padding);
    std::memcpy(static_cast<char*>(properties) + offset + padding, &value, sizeof value);
    offset += padding + sizeof value;
  };
  std::array<char, 256> name{};
  device_name().copy(name.data(), name.size() - 1);
  put(name);
  put(kUuid);
  put(std::array<int, 3>{});  // luid and its mask
  put(std::size_t{device::kMemoryBytes});
  for (const auto& [type, attribute] : kMembers) {
    if (type == Member::kZeroInts) {
      for (int i = 0; i < attribute; ++i) put(0);
    } else if (type == Member::kSize) {
      put(static_cast<std::size_t>(device_attribute(attribute).value_or(0)));
    } else if (type == Member::kInt || major_version < 13) {
      put(device_attribute(attribute).value_or(0));
    }
  }
}

}  // namespace gridlock::cudart
