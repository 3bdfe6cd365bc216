#include "compiler/lowering/weights.h"

#include "compiler/support/string_pool.h"

namespace ingot::lowering {
namespace {

constexpr int64_t kSmallBytes = 1 << 14;
constexpr int64_t kWordBytes = 8;

}  // namespace

WeightPool::WeightPool(loop::Weights& weights, int alignment) : weights_(weights), alignment_(alignment) {
  // The empty string.
  place(Array(DType::U64, {1}));
  strings_[0] = 0;
}

int64_t WeightPool::place(const Array& array) {
  int64_t* known = nullptr;
  if (array.byte_count() <= kSmallBytes) {
    const auto [entry, is_new] =
        small_.emplace(std::string(reinterpret_cast<const char*>(array.data()), array.byte_count()), 0);
    if (!is_new) return entry->second;
    known = &entry->second;
  }
  const int64_t alignment = array.byte_count() >= alignment_ ? alignment_ : kWordBytes;
  const int64_t offset = align_up(weights_.bytes, alignment);
  weights_.pieces.push_back({offset, array});
  weights_.bytes = offset + array.byte_count();
  if (known) *known = offset;
  return offset;
}

int64_t WeightPool::add(const Array& array) {
  if (array.dtype() != DType::String && array.byte_count() <= kSmallBytes) return place(array);
  return add_derived(array, "", [&] {
    if (array.dtype() != DType::String) return array;
    Array handles(DType::U64, array.shape());
    for (int64_t i = 0; i < array.size(); ++i) handles.set_bits(i, add_string(array.bits_at(i)));
    return handles;
  });
}

int64_t WeightPool::add_derived(const Array& source, const std::string& recipe, FunctionRef<Array()> make) {
  const auto [entry, is_new] = large_.emplace(std::pair(source.data(), recipe), 0);
  if (is_new) entry->second = place(make());
  return entry->second;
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
