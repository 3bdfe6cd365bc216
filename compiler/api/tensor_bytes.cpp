#include "compiler/api/tensor_bytes.h"

#include "compiler/support/error.h"

namespace ingot {

void put_number(int64_t number, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void put_text(std::string_view text, std::string& bytes) {
  put_number(std::ssize(text), bytes);
  bytes += text;
}

void put_elements(const Array& array, std::string& bytes) {
  if (array.dtype() != DType::String) {
    bytes.append(reinterpret_cast<const char*>(array.data()), array.byte_count());
    return;
  }
  for (int64_t i = 0; i < array.size(); ++i) put_text(array.string_at(i), bytes);
}

void put_array(const Array& array, std::string& bytes) {
  for (const int64_t size : array.shape()) put_number(size, bytes);
  put_elements(array, bytes);
}

std::string_view ByteReader::bytes(uint64_t count) {
  if (count > rest_.size()) fail();
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

int64_t ByteReader::number() {
  int64_t value = 0;
  bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

Array ByteReader::elements(DType dtype, const Ints& shape) {
  if (element_count(shape) > std::ssize(rest_)) fail();
  Array result(dtype, shape);
  if (dtype == DType::String) {
    for (int64_t i = 0; i < result.size(); ++i) result.set_string(i, text());
  } else {
    bytes(result.byte_count()).copy(reinterpret_cast<char*>(result.data()), result.byte_count());
  }
  return result;
}

Array ByteReader::array(DType dtype, size_t rank) {
  Ints shape(rank);
  for (int64_t& size : shape) size = number();
  return elements(dtype, shape);
}

void ByteReader::fail() const { throw UserError(problem_).help(help_); }

}  // namespace ingot
