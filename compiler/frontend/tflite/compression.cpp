#include "compiler/frontend/tflite/compression.h"

#include <fmt/core.h>

#include <cstring>

namespace ingot::tflite {
namespace {

// In each method the tensor's data is a stream of bits, with the highest of each byte first.
class Decompressor {
 public:
  Decompressor(const Model& model, const Tensor& tensor)
      : model_(model), tensor_(tensor), compression_(tensor.compression), width_(byte_size(*tensor.dtype)) {}

  Array run() {
    // No element takes less than a bit, so a small file cannot ask for much memory.
    require(element_count(tensor_.shape) <= 8 * std::ssize(tensor_.data), "has too few bits for its shape");
    Array array(*tensor_.dtype, tensor_.shape);
    if (array.size() == 0) return array;
    find_channels();
    for (int64_t i = 0; i < array.size(); ++i) {
      const Bits bits = next_element(i / channel_stride_ % channels_);
      array.set_bits(i, array.dtype() == DType::Bool ? bits != 0 : bits);
    }
    return array;
  }

 private:
  void require(bool condition, std::string_view problem) const {
    if (!condition) throw damaged(model_.path, fmt::format("the compressed tensor '{}' {}", tensor_.name, problem));
  }

  void find_channels() {
    if (tensor_.scales.size() <= 1) return;
    const int axis = tensor_.quantized_axis;
    channels_ = std::ssize(tensor_.scales);
    require(axis >= 0 && axis < std::ssize(tensor_.shape) && tensor_.shape[axis] == channels_,
            "has not a scale for each channel");
    channel_stride_ = element_count({tensor_.shape.begin() + axis + 1, tensor_.shape.end()});
  }

  // Past the end they are zeros.
  int64_t peek(int count) const {
    int64_t bits = 0;
    for (int64_t at = position_; at < position_ + count; ++at) {
      const unsigned byte = at / 8 < std::ssize(tensor_.data) ? static_cast<uint8_t>(tensor_.data[at / 8]) : 0;
      bits = bits << 1 | (byte >> (7 - at % 8) & 1);
    }
    return bits;
  }

  int64_t take(int count) {
    require(position_ + count <= 8 * std::ssize(tensor_.data), "has too few bits for its shape");
    const int64_t bits = peek(count);
    position_ += count;
    return bits;
  }

  Bits table_entry(int64_t index, int64_t bytes) const {
    require((index + 1) * bytes <= std::ssize(compression_.table), "reads past the end of its table");
    Bits bits = 0;
    std::memcpy(&bits, compression_.table.data() + index * bytes, bytes);
    return bits;
  }

  Bits next_element(int64_t channel) {
    switch (compression_.method) {
      case Compression::Method::Lookup: return looked_up(channel);
      case Compression::Method::Huffman: return next_symbol();
      default: return unpruned(channel);
    }
  }

  Bits looked_up(int64_t channel) {
    require(compression_.bits >= 1 && compression_.bits <= 7, "has indices of less than 1 bit or more than 7");
    const int64_t stride = compression_.stride.value_or(std::ssize(compression_.table) / width_ / channels_);
    return table_entry(channel * stride + take(compression_.bits), width_);
  }

  Bits unpruned(int64_t channel) {
    if (take(1) != 0) return table_entry(kept_++, width_);
    return tensor_.zero_points.empty() ? 0 : tensor_.zero_points[channel];
  }

  // From the top, an entry has a flag, a count of 4 bits, and a number. With the flag, the number is the symbol, which
  // used `count` bits of this level's index. Without, it is the distance to a level whose index has count + 1 bits.
  Bits next_symbol() {
    const int bytes = compression_.entry_bytes, number_bits = 8 * bytes - 5;
    require(width_ <= bytes / 2, "has a type too wide for its Huffman table");
    int index_bits = compression_.bits;
    for (int64_t at = 0;;) {
      at += peek(index_bits);
      const Bits entry = table_entry(at, bytes), number = entry & ((Bits{1} << number_bits) - 1);
      const int count = static_cast<int>(entry >> number_bits & 15);
      if (entry >> (number_bits + 4) != 0) {
        take(std::min(count, index_bits));
        return number;
      }
      take(index_bits);
      at += static_cast<int64_t>(number);
      index_bits = count + 1;
    }
  }

  const Model& model_;
  const Tensor& tensor_;
  const Compression& compression_;
  int64_t width_;
  int64_t channels_ = 1, channel_stride_ = 1;
  // The bits read so far, and the elements that were not pruned.
  int64_t position_ = 0, kept_ = 0;
};

}  // namespace

Array decompress(const Model& model, const Tensor& tensor) { return Decompressor(model, tensor).run(); }

}  // namespace ingot::tflite
