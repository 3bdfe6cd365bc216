#include "compiler/frontend/tensorflow/load/stored_slices.h"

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

[[noreturn]] void fail_tiling() { throw UserError("its slices overlap, or leave out a part that is needed"); }

Box box_of(const Slice& slice, const Ints& whole) {
  if (slice.size() != whole.size()) fail_tiling();
  Box box;
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    const int64_t start = slice[axis].start;
    const int64_t size = slice[axis].length == Extent::kWholeAxis ? whole[axis] : slice[axis].length;
    if (start < 0 || size < 0 || start > whole[axis] || size > whole[axis] - start) fail_tiling();
    box.start.push_back(start);
    box.shape.push_back(size);
  }
  return box;
}

Box overlap(const Box& a, const Box& b) {
  Box both;
  for (size_t axis = 0; axis < a.start.size(); ++axis) {
    const int64_t end = std::min(a.start[axis] + a.shape[axis], b.start[axis] + b.shape[axis]);
    both.start.push_back(std::max(a.start[axis], b.start[axis]));
    both.shape.push_back(std::max<int64_t>(end - both.start.back(), 0));
  }
  return both;
}

// Where element number `element` of `inner` is among the elements of `outer`.
int64_t offset_in(const Box& outer, const Box& inner, int64_t element) {
  int64_t offset = 0, stride = 1;
  for (size_t axis = inner.shape.size(); axis-- > 0;) {
    offset += (inner.start[axis] - outer.start[axis] + element % inner.shape[axis]) * stride;
    element /= inner.shape[axis];
    stride *= outer.shape[axis];
  }
  return offset;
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

Array join_slices(DType dtype, const Ints& shape, const Box& wanted, const std::vector<Slice>& slices,
                  FunctionRef<Array(size_t index, const Ints& shape)> read) {
  if (slices.size() == 1 && wanted.shape == shape && box_of(slices[0], shape).shape == shape) return read(0, shape);
  if (shape.empty()) fail_tiling();
  Array joined(dtype, wanted.shape);
  const int width = byte_size(dtype);
  std::vector<bool> is_filled(joined.size());
  int64_t filled = 0;
  for (size_t index = 0; index < slices.size(); ++index) {
    const Box stored = box_of(slices[index], shape), shared = overlap(stored, wanted);
    const int64_t count = element_count(shared.shape), row_length = shared.shape.back();
    if (count == 0) continue;
    const Array part = read(index, stored.shape);
    for (int64_t first = 0; first < count; first += row_length) {
      const int64_t from = offset_in(stored, shared, first), to = offset_in(wanted, shared, first);
      const auto row = is_filled.begin() + to;
      if (std::find(row, row + row_length, true) != row + row_length) fail_tiling();
      std::fill_n(row, row_length, true);
      std::memcpy(joined.data() + to * width, part.data() + from * width, row_length * width);
    }
    filled += count;
  }
  if (filled != joined.size()) fail_tiling();
  return joined;
}

}  // namespace ingot::tf
