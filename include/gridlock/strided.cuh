// One member of each struct in an array, as an array of its own. It lets a primitive work in the
// program's own nodes.
//
//   gridlock::strided boxes(nodes, &Node::box);  // boxes[i] is nodes[i].box
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

namespace gridlock {

template <class T>
class strided {
 public:
  // A plain array.
  __host__ __device__ strided(T* array) : first_(array), stride_(sizeof(T)) {}

  // `structs` is not read, so the host may name an array in device memory.
  template <class Struct>
  __host__ __device__ strided(Struct* structs, T Struct::*member)
      : first_(structs ? &(structs->*member) : nullptr), stride_(sizeof(Struct)) {}

  __host__ __device__ explicit operator bool() const { return first_ != nullptr; }

  // Whether other members lie between the elements.
  __host__ __device__ bool has_gaps() const { return stride_ != sizeof(T); }

  __host__ __device__ T& operator[](unsigned index) const {
    return *reinterpret_cast<T*>(reinterpret_cast<char*>(first_) + std::size_t{index} * stride_);
  }

 private:
  T* first_;
  unsigned stride_;
};

}  // namespace gridlock
