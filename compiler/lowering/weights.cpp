#include "compiler/lowering/weights.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/error.h"
#include "compiler/support/string_pool.h"

namespace ingot::lowering {
namespace {

constexpr int64_t kHashedBytes = 1 << 14;
constexpr int64_t kWordBytes = 8;

std::string_view bytes_of(const Array& array) {
  return {reinterpret_cast<const char*>(array.data()), static_cast<size_t>(array.byte_count())};
}

}  // namespace

size_t WeightPool::HashOfStart::operator()(std::string_view bytes) const {
  return std::hash<std::string_view>()(bytes.substr(0, kHashedBytes)) ^ bytes.size();
}

WeightPool::WeightPool(loop::Weights& weights, int alignment) : weights_(weights), alignment_(alignment) {
  // The empty string.
  place(Array(DType::U64, {1}));
  strings_[0] = 0;
}

int64_t WeightPool::place(const Array& array) {
  if (const auto known = offsets_.find(bytes_of(array)); known != offsets_.end()) return known->second;
  const int64_t alignment = array.byte_count() >= alignment_ ? alignment_ : kWordBytes;
  const int64_t offset = align_up(weights_.bytes, alignment);
  weights_.pieces.push_back({offset, array});
  weights_.bytes = offset + array.byte_count();
  offsets_.emplace(bytes_of(array), offset);
  return offset;
}

const void* WeightPool::first_copy(const Array& array) {
  const auto [entry, is_new] = first_copies_.try_emplace(array.data(), array, array.data());
  const void*& first = entry->second.second;
  if (is_new) first = sources_.insert(bytes_of(array)).first->data();
  return first;
}

int64_t WeightPool::add(const Array& array) {
  return add_derived(array, "", [&] {
    if (array.dtype() != DType::String) return array;
    Array handles(DType::U64, array.shape());
    for (int64_t i = 0; i < array.size(); ++i) handles.set_bits(i, add_string(array.bits_at(i)));
    return handles;
  });
}

int64_t WeightPool::add_derived(const Array& source, const std::string& recipe, FunctionRef<Array()> make) {
  const auto [entry, is_new] = derived_.emplace(std::tuple(first_copy(source), source.dtype(), recipe), 0);
  if (!is_new) return entry->second;
  entry->second = place(make());
  if (!recipe.empty()) source_shapes_.emplace(entry->second, to_string(source.shape()));
  return entry->second;
}

std::string WeightPool::describe(int64_t offset) const {
  // An empty array shares its offset with the next.
  const Array& array =
      std::prev(std::ranges::upper_bound(weights_.pieces, offset, {}, &loop::Weights::Piece::offset))->data;
  const std::string type(to_string(array.dtype()));
  const auto source = source_shapes_.find(offset);
  const std::string stored = to_string(array.shape());
  return source == source_shapes_.end() ? type + stored : type + source->second + ", packed as " + stored;
}

uint64_t WeightPool::add_string(Bits handle) {
  const auto [entry, is_new] = strings_.emplace(handle, weights_.bytes);
  if (is_new) {
    const std::string_view text = string_text(handle);
    const Array record = Array::from_bytes({text.data() - sizeof(uint32_t), text.size() + sizeof(uint32_t)});
    weights_.pieces.push_back({weights_.bytes, record});
    weights_.bytes += record.byte_count();
  }
  return entry->second;
}

}  // namespace ingot::lowering
