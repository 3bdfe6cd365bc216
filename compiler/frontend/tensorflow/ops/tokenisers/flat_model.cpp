#include "compiler/frontend/tensorflow/ops/tokenisers/flat_model.h"

#include <flatbuffers/flatbuffers.h>

#include <cstring>

namespace ingot::tf {
namespace {

using flatbuffers::FieldIndexToOffset;
using flatbuffers::Verifier;
using FlatTable = flatbuffers::Table;
template <typename T>
using FlatVector = flatbuffers::Vector<T>;

Verifier verifier_of(const Array& bytes) {
  return {bytes.elements<uint8_t>().data(), bytes.elements<uint8_t>().size()};
}

bool is_sound_table(const Array& bytes, const void* table) {
  Verifier verifier = verifier_of(bytes);
  return static_cast<const FlatTable*>(table)->VerifyTableStart(verifier);
}

}  // namespace

FlatModel::FlatModel(OpContext& ctx, int input) : ctx_(ctx) {
  typed_input(ctx, input, type_set(DType::U8));
  bytes_ = ctx.constant(input, "the model");
  require_sound(bytes_.size() < FLATBUFFERS_MAX_BUFFER_SIZE && verifier_of(bytes_).VerifyOffset(0) != 0);
  root_ = flatbuffers::GetRoot<FlatTable>(bytes_.data());
  require_sound(is_sound_table(bytes_, root_));
}

void FlatModel::require_sound(bool is_sound) const {
  if (!is_sound) ctx_.refuse("its model is damaged", "export the graph again");
}

template <typename T>
T FlatModel::scalar(int field, T fallback) const {
  const uint8_t* address = static_cast<const FlatTable*>(root_)->GetAddressOf(FieldIndexToOffset(field));
  if (address == nullptr) return fallback;
  require_sound(verifier_of(bytes_).Verify(address - bytes_.elements<uint8_t>().data(), sizeof(T)));
  std::memcpy(&fallback, address, sizeof(T));
  return fallback;
}

template <typename T>
const T* FlatModel::pointer(const void* table, int field) const {
  const auto* typed = static_cast<const FlatTable*>(table);
  require_sound(typed->VerifyOffset(verifier_of(bytes_), FieldIndexToOffset(field)));
  return typed->GetPointer<const T*>(FieldIndexToOffset(field));
}

int32_t FlatModel::integer(int field, int32_t fallback) const { return scalar(field, fallback); }
float FlatModel::real(int field) const { return scalar<float>(field, 0); }
bool FlatModel::flag(int field) const { return scalar<uint8_t>(field, 0) != 0; }

std::string FlatModel::text(int field) const {
  const auto* bytes = pointer<FlatVector<uint8_t>>(root_, field);
  require_sound(verifier_of(bytes_).VerifyVector(bytes));
  return bytes ? std::string(bytes->data(), bytes->data() + bytes->size()) : "";
}

std::vector<std::string> FlatModel::texts(int field) const {
  const auto* strings = pointer<FlatVector<flatbuffers::Offset<flatbuffers::String>>>(root_, field);
  require_sound(verifier_of(bytes_).VerifyVector(strings) && verifier_of(bytes_).VerifyVectorOfStrings(strings));
  std::vector<std::string> texts;
  int64_t total = 0;
  for (uint32_t i = 0; strings && i < strings->size(); ++i) {
    // Many could point to one long string.
    require_sound((total += strings->Get(i)->size()) <= bytes_.size());
    texts.push_back(strings->Get(i)->str());
  }
  return texts;
}

std::span<const std::byte> FlatModel::words_in(const void* table, int field) const {
  const auto* words = pointer<FlatVector<uint32_t>>(table, field);
  require_sound(verifier_of(bytes_).VerifyVector(words));
  return words ? std::as_bytes(std::span(words->data(), words->size())) : std::span<const std::byte>();
}

std::span<const std::byte> FlatModel::words(int field) const { return words_in(root_, field); }

std::span<const std::byte> FlatModel::nested_words(int field) const {
  const auto* table = pointer<FlatTable>(root_, field);
  if (table == nullptr) return {};
  require_sound(is_sound_table(bytes_, table));
  return words_in(table, 0);
}

}  // namespace ingot::tf
