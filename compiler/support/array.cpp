#include "compiler/support/array.h"

#include <fmt/core.h>

#include <cstdlib>
#include <cstring>
#include <limits>
#include <new>

#include "compiler/support/error.h"
#include "compiler/support/string_pool.h"

namespace ingot {

int64_t element_count(const Ints& shape) {
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count)) count = std::numeric_limits<int64_t>::max();
  }
  return count;
}

std::string to_string(const Ints& shape) {
  std::string text = "[";
  for (size_t i = 0; i < shape.size(); ++i) text += fmt::format("{}{}", i ? "," : "", shape[i]);
  return text + "]";
}

Array::Array(DType dtype, Ints shape) : dtype_(dtype), shape_(std::move(shape)), size_(element_count(shape_)) {
  for (const int64_t size : shape_) {
    if (size < 0) throw UserError(fmt::format("shape {} has a negative size", to_string(shape_)));
  }
  if (size_ > kMaxArrayBytes / byte_size(dtype)) {
    throw UserError(fmt::format("a tensor of type {}{} is over the limit of {} GiB", to_string(dtype),
                                to_string(shape_), kMaxArrayBytes >> 30));
  }
  // calloc leaves untouched pages unmapped, which keeps large zero arrays cheap.
  data_.reset(static_cast<std::byte*>(std::calloc(byte_count() + 1, 1)), [](std::byte* data) { std::free(data); });
  if (!data_) throw std::bad_alloc();
}

Array Array::from_ints(DType dtype, Ints shape, const Ints& values) {
  Array array(dtype, std::move(shape));
  INGOT_ASSERT(array.size() == std::ssize(values));
  for (int64_t i = 0; i < array.size(); ++i) array.set_bits(i, bits_from_int(dtype, values[i]));
  return array;
}

Array Array::from_doubles(DType dtype, Ints shape, const std::vector<double>& values) {
  Array array(dtype, std::move(shape));
  INGOT_ASSERT(array.size() == std::ssize(values));
  for (int64_t i = 0; i < array.size(); ++i) array.set_bits(i, bits_from_double(dtype, values[i]));
  return array;
}

Array Array::from_strings(Ints shape, const std::vector<std::string>& values) {
  Array array(DType::String, std::move(shape));
  INGOT_ASSERT(array.size() == std::ssize(values));
  for (int64_t i = 0; i < array.size(); ++i) array.set_string(i, values[i]);
  return array;
}

Array Array::from_bytes(std::string_view bytes) {
  Array array(DType::U8, {std::ssize(bytes)});
  bytes.copy(reinterpret_cast<char*>(array.data()), bytes.size());
  return array;
}

namespace {

template <typename T>
Bits read_element(const std::byte* data, int64_t index) {
  return static_cast<Bits>(reinterpret_cast<const T*>(data)[index]);
}

}  // namespace

Bits Array::bits_at(int64_t index) const {
  switch (dtype_) {
    case DType::Bool: return read_element<uint8_t>(data(), index) != 0;
    case DType::U8: return read_element<uint8_t>(data(), index);
    case DType::I8: return read_element<int8_t>(data(), index);
    case DType::I16: return read_element<int16_t>(data(), index);
    case DType::I32: return read_element<int32_t>(data(), index);
    case DType::U16:
    case DType::F16:
    case DType::BF16: return read_element<uint16_t>(data(), index);
    case DType::U32:
    case DType::F32: return read_element<uint32_t>(data(), index);
    default: return read_element<uint64_t>(data(), index);
  }
}

std::string_view Array::string_at(int64_t index) const { return string_text(bits_at(index)); }

Ints Array::to_ints() const {
  Ints values(size_);
  for (int64_t i = 0; i < size_; ++i) values[i] = int_at(i);
  return values;
}

void Array::set_bits(int64_t index, Bits bits) {
  switch (byte_size(dtype_)) {
    case 1: reinterpret_cast<uint8_t*>(data())[index] = static_cast<uint8_t>(bits); break;
    case 2: reinterpret_cast<uint16_t*>(data())[index] = static_cast<uint16_t>(bits); break;
    case 4: reinterpret_cast<uint32_t*>(data())[index] = static_cast<uint32_t>(bits); break;
    default: reinterpret_cast<uint64_t*>(data())[index] = bits; break;
  }
}

void Array::set_string(int64_t index, std::string_view text) { set_bits(index, intern_string(text)); }

Array Array::reshaped(Ints shape) const {
  INGOT_ASSERT(element_count(shape) == size_);
  Array view = *this;
  view.shape_ = std::move(shape);
  return view;
}

Array Array::clone() const {
  Array copy(dtype_, shape_);
  std::memcpy(copy.data(), data(), byte_count());
  return copy;
}

bool Array::is_splat() const {
  const int width = byte_size(dtype_);
  return size_ > 0 && std::memcmp(data(), data() + width, byte_count() - width) == 0;
}

bool Array::operator==(const Array& other) const {
  return dtype_ == other.dtype_ && shape_ == other.shape_ &&
         (data() == other.data() || std::memcmp(data(), other.data(), byte_count()) == 0);
}

}  // namespace ingot
