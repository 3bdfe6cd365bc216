#include "compiler/frontend/tflite/constants.h"

#include <fmt/core.h>
#include <tflite_generated.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "compiler/frontend/tflite/compression.h"

namespace ingot::tflite {
namespace {

template <typename T>
Ints to_ints(const flatbuffers::Vector<T>* list) {
  return list ? Ints(list->begin(), list->end()) : Ints();
}

Ints index_list(schema::IndexList type, const void* list) {
  if (!list) return {};
  switch (type) {
    case schema::IndexList::Int32List: return to_ints(static_cast<const schema::Int32List*>(list)->items());
    case schema::IndexList::Uint16List: return to_ints(static_cast<const schema::Uint16List*>(list)->items());
    case schema::IndexList::Uint8List: return to_ints(static_cast<const schema::Uint8List*>(list)->items());
    default: return {};
  }
}

class Decoder {
 public:
  Decoder(const Model& model, const Tensor& tensor) : model_(model), tensor_(tensor), dtype_(*tensor.dtype) {}

  Array decode() {
    if (tensor_.compression.method != Compression::Method::None) {
      require(dtype_ != DType::String && tensor_.packed_bits == 0, "has a type that cannot be compressed");
      return decompress(model_, tensor_);
    }
    if (dtype_ == DType::String) return strings();
    if (tensor_.sparsity) return sparse();
    return elements(element_count(tensor_.shape)).reshaped(tensor_.shape);
  }

 private:
  // One level of the tree in which a sparse tensor's elements are stored. A dense level has every position. A
  // compressed one has indices[segments[n]] up to indices[segments[n + 1]] under node n of the level above.
  struct Level {
    int64_t size = 0, stride = 0;
    bool is_compressed = false;
    Ints segments, indices;
  };

  void require(bool condition, std::string_view problem) const {
    if (!condition) throw damaged(model_.path, fmt::format("tensor '{}' {}", tensor_.name, problem));
  }

  int64_t stored_count() const {
    return std::ssize(tensor_.data) * 8 / (tensor_.packed_bits ? tensor_.packed_bits : 8 * byte_size(dtype_));
  }

  Array elements(int64_t count) const {
    require(count <= stored_count(),
            fmt::format("has {} bytes, too few for its shape {}", tensor_.data.size(), to_string(tensor_.shape)));
    Array array(dtype_, {count});
    if (const int width = tensor_.packed_bits) {
      // The first element is in the lowest bits.
      for (int64_t i = 0; i < count; ++i) {
        const int field = static_cast<uint8_t>(tensor_.data[i * width / 8]) >> (i * width % 8) & ((1 << width) - 1);
        array.set_bits(i, is_signed(dtype_) && field >> (width - 1) ? field - (1 << width) : field);
      }
    } else if (dtype_ == DType::Bool) {
      for (int64_t i = 0; i < count; ++i) array.set_bits(i, tensor_.data[i] != 0);
    } else if (count > 0) {
      std::memcpy(array.data(), tensor_.data.data(), array.byte_count());
    }
    return array;
  }

  // 32-bit words give the count, where each string starts, and where the last ends.
  Array strings() const {
    const auto word = [&](int64_t index) {
      require(4 * (index + 1) <= std::ssize(tensor_.data), "has too few strings");
      uint32_t number = 0;
      std::memcpy(&number, tensor_.data.data() + 4 * index, sizeof number);
      return number;
    };
    const int64_t count = element_count(tensor_.shape);
    require(count == 0 || word(0) == count, "has the wrong number of strings");
    std::vector<std::string> texts;
    for (int64_t i = 1; i <= count; ++i) {
      require(word(i) <= word(i + 1) && word(i + 1) <= tensor_.data.size(), "has a string that lies outside it");
      texts.emplace_back(tensor_.data.substr(word(i), word(i + 1) - word(i)));
    }
    return Array::from_strings(tensor_.shape, texts);
  }

  // Some axes are cut into blocks. The positions inside the blocks count as further axes.
  void read_levels() {
    const Ints order = to_ints(tensor_.sparsity->traversal_order()), blocked = to_ints(tensor_.sparsity->block_axes());
    const auto* stored = tensor_.sparsity->levels();
    const int64_t rank = std::ssize(tensor_.shape);
    require(stored && stored->size() == order.size() && order.size() == rank + blocked.size() &&
                std::ssize(blocked) <= rank,
            "has the wrong number of sparse axes");
    Ints axes(order.size());
    std::iota(axes.begin(), axes.end(), 0);
    require(std::ranges::is_permutation(order, axes), "has a sparse axis twice");
    std::vector<Level> by_axis(order.size());
    for (int64_t axis = rank - 1, stride = 1; axis >= 0; stride *= tensor_.shape[axis--])
      by_axis[axis] = {tensor_.shape[axis], stride};
    for (size_t n = 0; n < blocked.size(); ++n) {
      const int64_t block = stored->Get(std::ranges::find(order, rank + n) - order.begin())->dense_size();
      require(blocked[n] >= 0 && blocked[n] < rank && block > 0 && by_axis[blocked[n]].size % block == 0,
              "has blocks that do not fit");
      Level& outer = by_axis[blocked[n]];
      by_axis[rank + n] = {block, outer.stride};
      outer = {outer.size / block, outer.stride * block};
    }
    for (size_t n = 0; n < order.size(); ++n) {
      const schema::SparseLevel& each = *stored->Get(n);
      Level& level = levels_.emplace_back(by_axis[order[n]]);
      level.is_compressed = each.is_compressed() != 0;
      level.segments = index_list(each.segments_type(), each.segments());
      level.indices = index_list(each.indices_type(), each.indices());
      require(std::ranges::is_sorted(level.segments), "has sparse rows that overlap");
    }
  }

  void expand(size_t depth, int64_t node, int64_t position, const Array& values, Array& dense) const {
    if (depth == levels_.size()) {
      require(node < values.size(), "has too few values");
      return dense.set_bits(position, values.bits_at(node));
    }
    const Level& level = levels_[depth];
    if (!level.is_compressed) {
      for (int64_t i = 0; i < level.size; ++i)
        expand(depth + 1, node * level.size + i, position + i * level.stride, values, dense);
      return;
    }
    require(node + 1 < std::ssize(level.segments), "has too few sparse rows");
    for (int64_t i = level.segments[node]; i < level.segments[node + 1]; ++i) {
      require(i >= 0 && i < std::ssize(level.indices) && level.indices[i] >= 0 && level.indices[i] < level.size,
              "has a sparse index out of range");
      expand(depth + 1, i, position + level.indices[i] * level.stride, values, dense);
    }
  }

  Array sparse() {
    Array dense(dtype_, tensor_.shape);
    if (dense.size() == 0) return dense;
    read_levels();
    expand(0, 0, 0, elements(stored_count()), dense);
    return dense;
  }

  const Model& model_;
  const Tensor& tensor_;
  DType dtype_;
  std::vector<Level> levels_;
};

}  // namespace

bool is_constant(const Tensor& tensor) {
  return !tensor.is_variable && (!tensor.data.empty() || tensor.sparsity || element_count(tensor.shape) == 0);
}

Array decode_constant(const Model& model, const Tensor& tensor) { return Decoder(model, tensor).decode(); }

}  // namespace ingot::tflite
