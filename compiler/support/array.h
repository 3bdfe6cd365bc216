// A dense, row-major array. Copies share their elements, so write only to an array that you have just made.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/support/dtype.h"

namespace ingot {

using Ints = std::vector<int64_t>;

// No array may be larger; past it a model is refused before any memory is taken.
constexpr int64_t kMaxArrayBytes = int64_t{2} << 30;

constexpr int64_t align_up(int64_t bytes, int64_t alignment) { return (bytes + alignment - 1) / alignment * alignment; }

// Saturates at INT64_MAX.
int64_t element_count(const Ints& shape);
std::string to_string(const Ints& shape);  // "[2,3]"

class Array {
 public:
  Array() : Array(DType::F32, {0}) {}
  // All zeros. Throws UserError for a negative size, or past kMaxArrayBytes.
  Array(DType dtype, Ints shape);

  // These convert each value to `dtype`.
  static Array from_ints(DType dtype, Ints shape, const Ints& values);
  static Array from_doubles(DType dtype, Ints shape, const std::vector<double>& values);
  static Array from_strings(Ints shape, const std::vector<std::string>& values);
  static Array from_bytes(std::string_view bytes);  // u8[n]

  DType dtype() const { return dtype_; }
  const Ints& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const { return size_; }
  int64_t byte_count() const { return size_ * byte_size(dtype_); }

  std::byte* data() { return data_.get(); }
  const std::byte* data() const { return data_.get(); }
  template <typename T>
  std::span<T> elements() {
    return {reinterpret_cast<T*>(data()), static_cast<size_t>(byte_count()) / sizeof(T)};
  }
  template <typename T>
  std::span<const T> elements() const {
    return {reinterpret_cast<const T*>(data()), static_cast<size_t>(byte_count()) / sizeof(T)};
  }

  Bits bits_at(int64_t index) const;
  int64_t int_at(int64_t index) const { return static_cast<int64_t>(bits_at(index)); }
  double double_at(int64_t index) const { return bits_to_double(dtype_, bits_at(index)); }
  std::string_view string_at(int64_t index) const;
  Ints to_ints() const;

  void set_bits(int64_t index, Bits bits);
  void set_string(int64_t index, std::string_view text);

  Array reshaped(Ints shape) const;
  Array clone() const;
  // Whether it has elements, all with the same bits.
  bool is_splat() const;
  // Type, shape and bits.
  bool operator==(const Array& other) const;

 private:
  DType dtype_;
  Ints shape_;
  int64_t size_;
  std::shared_ptr<std::byte> data_;
};

}  // namespace ingot
