// The encoding that the runner's files and snapshots share. A number is a little-endian int64_t, a text is its length
// and its bytes, and a tensor is its sizes and its elements.
#pragma once

#include <string>
#include <string_view>

#include "compiler/support/array.h"

namespace ingot {

void put_number(int64_t number, std::string& bytes);
void put_text(std::string_view text, std::string& bytes);
void put_elements(const Array& array, std::string& bytes);
void put_array(const Array& array, std::string& bytes);

class ByteReader {
 public:
  // If the bytes end too soon, it throws a UserError with `problem` and `help`.
  ByteReader(std::string_view bytes, std::string problem, std::string help)
      : rest_(bytes), problem_(std::move(problem)), help_(std::move(help)) {}

  size_t bytes_left() const { return rest_.size(); }
  std::string_view bytes(uint64_t count);
  int64_t number();
  std::string text() { return std::string(bytes(number())); }
  Array elements(DType dtype, const Ints& shape);
  Array array(DType dtype, size_t rank);
  [[noreturn]] void fail() const;

 private:
  std::string_view rest_;
  std::string problem_, help_;
};

}  // namespace ingot
