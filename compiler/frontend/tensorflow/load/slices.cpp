#include "compiler/frontend/tensorflow/load/slices.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "compiler/support/error.h"

namespace ingot::tf {
namespace {

// Keys use an encoding whose bytes sort as its values do. An unsigned number is its length, then big-endian bytes.
void append_unsigned(uint64_t number, std::string& key) {
  const int length = (static_cast<int>(std::bit_width(number)) + 7) / 8;
  key += static_cast<char>(length);
  for (int i = length - 1; i >= 0; --i) key += static_cast<char>(number >> 8 * i);
}

// A signed number of n bytes is big-endian two's complement, with its first n bits flipped.
void append_signed(int64_t number, std::string& key) {
  const int length = static_cast<int>(std::bit_width(static_cast<uint64_t>(number < 0 ? ~number : number))) / 7 + 1;
  const size_t start = key.size();
  for (int i = length - 1; i >= 0; --i) key += static_cast<char>(number >> std::min(8 * i, 63));
  for (int bit = 0; bit < length; ++bit) key[start + bit / 8] ^= static_cast<char>(0x80 >> bit % 8);
}

void append_text(const std::string& text, std::string& key) {
  for (const char letter : text) {
    key += letter;
    if (letter == '\0' || letter == '\xff') key += static_cast<char>(~letter);
  }
  key += {'\0', '\1'};
}

[[noreturn]] void fail_tiling() { throw UserError("its slices do not make up the whole tensor"); }

Ints shape_of(const Slice& slice, const Ints& whole) {
  if (slice.size() != whole.size()) fail_tiling();
  Ints shape;
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    const auto [start, length] = slice[axis];
    shape.push_back(length == Extent::kWholeAxis ? whole[axis] : length);
    if (start < 0 || shape.back() < 0 || start > whole[axis] || shape.back() > whole[axis] - start) fail_tiling();
  }
  return shape;
}

// Row by row. The rank is at least 1.
void place(const Array& part, const Slice& slice, Array& whole, std::vector<bool>& is_filled) {
  const int64_t row_length = part.shape().back();
  const int width = byte_size(whole.dtype());
  for (int64_t from = 0; from < part.size(); from += row_length) {
    int64_t to = 0, stride = 1, rest = from;
    for (int axis = part.rank() - 1; axis >= 0; --axis) {
      to += (slice[axis].start + rest % part.shape()[axis]) * stride;
      rest /= part.shape()[axis];
      stride *= whole.shape()[axis];
    }
    const auto row = is_filled.begin() + to;
    if (std::find(row, row + row_length, true) != row + row_length) fail_tiling();
    std::fill_n(row, row_length, true);
    std::memcpy(whole.data() + to * width, part.data() + from * width, row_length * width);
  }
}

}  // namespace

std::string slice_key(const std::string& name, const Slice& slice) {
  std::string key;
  append_unsigned(0, key);
  append_text(name, key);
  append_unsigned(slice.size(), key);
  for (const auto [start, length] : slice) {
    append_signed(start, key);
    append_signed(length, key);
  }
  return key;
}

Array join_slices(DType dtype, const Ints& shape, const std::vector<Slice>& slices,
                  FunctionRef<Array(size_t index, const Ints& shape)> read) {
  if (slices.size() == 1 && shape_of(slices[0], shape) == shape) return read(0, shape);
  if (shape.empty()) fail_tiling();
  Array whole(dtype, shape);
  std::vector<bool> is_filled(whole.size());
  int64_t filled = 0;
  for (size_t i = 0; i < slices.size(); ++i) {
    const Array part = read(i, shape_of(slices[i], shape));
    place(part, slices[i], whole, is_filled);
    filled += part.size();
  }
  if (filled != whole.size()) fail_tiling();
  return whole;
}

}  // namespace ingot::tf
