#pragma once

#include <cstddef>

namespace gridlock {

// Zeroed bytes, aligned to 64. Large ones cost only what is touched. Throws std::bad_alloc.
class Pages {
 public:
  static constexpr std::size_t kHugeBytes = std::size_t{2} << 20;

  Pages() = default;
  explicit Pages(std::size_t size);
  Pages(Pages&& other) noexcept;
  Pages& operator=(Pages&& other) noexcept;
  ~Pages();

  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }
  // Zeroes whole pages of a large one, which then cost nothing again.
  void discard(std::size_t offset, std::size_t size);

 private:
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace gridlock
