// Where a thread is, in grids and blocks of any shape, and how it passes values of any type.
#pragma once

#include <cstring>
#include <type_traits>

#include "atomics.cuh"

namespace gridlock::detail {

constexpr u32 kWarpSize = 32, kLargestBlock = 1024;

__device__ inline u32 block_size() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ inline u32 grid_size() { return gridDim.x * gridDim.y * gridDim.z; }

__device__ inline u32 thread_rank() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

__device__ inline u32 block_rank() {
  return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
}

__device__ inline u32 lane() { return thread_rank() % kWarpSize; }

// The lanes that this warp has: fewer than 32 at the end of some blocks.
__device__ inline u32 warp_lanes() {
  const u32 count = block_size() - (thread_rank() - lane());
  return count < kWarpSize ? (1u << count) - 1 : ~0u;
}

// The bytes of a value, as 32-bit words.
template <class T>
struct words {
  static_assert(std::is_trivially_copyable_v<T>, "gridlock passes values by copying their bytes");
  static constexpr u32 kCount = (sizeof(T) + sizeof(u32) - 1) / sizeof(u32);

  __device__ static words of(T value) {
    words result{};
    memcpy(result.word, &value, sizeof(T));
    return result;
  }

  __device__ T value() const {
    T result;
    memcpy(&result, word, sizeof(T));
    return result;
  }

  u32 word[kCount];
};

template <class T>
__device__ T shuffle_down(u32 lanes, const T& value, u32 distance) {
  auto pieces = words<T>::of(value);
  for (u32& piece : pieces.word) piece = __shfl_down_sync(lanes, piece, distance);
  return pieces.value();
}

// __shared__ T[kCount], also for a T with a constructor. Equal arguments give the same array.
template <class T, u32 kCount>
__device__ T* shared_array() {
  alignas(T) __shared__ unsigned char bytes[kCount * sizeof(T)];
  return reinterpret_cast<T*>(bytes);
}

// Called by the whole block. Gives each thread the value of the first.
template <class T>
__device__ T from_first_thread(T value) {
  T* const passed = shared_array<T, 1>();
  if (thread_rank() == 0) *passed = value;
  __syncthreads();
  value = *passed;
  __syncthreads();
  return value;
}

}  // namespace gridlock::detail
