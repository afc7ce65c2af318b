#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

namespace widen {

/// Bytes past the end of every Buffer that may be read and overwritten, so that kernels can move
/// short values with one fixed-size copy.
inline constexpr size_t kPadding = 64;

/// realloc() that throws, and asks for huge pages where they pay.
void* reallocate(void* memory, size_t bytes);

/// A vector of plain values that grows without copying or clearing, and is padded by kPadding.
template <typename T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  /// The values are not initialised.
  explicit Buffer(size_t size) { resize(size); }
  Buffer(size_t size, T fill) { resize(size, fill); }
  Buffer(const Buffer& other) {
    reserve(other.size());  // so that an empty copy is padded too
    append(other);
  }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() { std::free(data_); }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t i) { return data_[i]; }
  const T& operator[](size_t i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void reserve(size_t size) {
    if (size > capacity_ || data_ == nullptr) [[unlikely]] {
      const size_t capacity = std::max(size, capacity_ * 2);
      data_ = static_cast<T*>(reallocate(data_, capacity * sizeof(T) + kPadding));
      capacity_ = capacity;
    }
  }
  /// New values are not initialised.
  void resize(size_t size) {
    reserve(size);
    size_ = size;
  }
  void resize(size_t size, T fill) {
    const size_t old = size_;
    resize(size);
    if (size > old) std::fill(data_ + old, data_ + size, fill);
  }
  /// Like resize(), but never shrinks.
  void grow_to(size_t size, T fill) {
    if (size > size_) resize(size, fill);
  }
  /// Adds `count` uninitialised values and returns the first.
  T* extend(size_t count) {
    resize(size_ + count);
    return data_ + size_ - count;
  }
  void push_back(T value) { *extend(1) = value; }
  void append(std::span<const T> values) {
    if (!values.empty()) std::memcpy(extend(values.size()), values.data(), values.size_bytes());
  }
  void pop_back() { --size_; }
  void clear() { size_ = 0; }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

/// Reads a value from memory that may not be aligned.
template <typename T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <typename T>
void store(void* to, T value) {
  std::memcpy(to, &value, sizeof(T));
}

/// memcpy() between padded buffers. It may touch up to 32 bytes at either address.
inline void copy_padded(char* to, const char* from, size_t size) {
  if (size <= 32) [[likely]] {
    std::memcpy(to, from, 32);
  } else {
    std::memcpy(to, from, size);
  }
}

}  // namespace widen
