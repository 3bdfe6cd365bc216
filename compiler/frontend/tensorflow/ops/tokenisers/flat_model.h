// The FlatBuffers in which tf.text's "fast" ops get their models. Fields are read by number, each verified as it is
// read.
#pragma once

#include <span>

#include "compiler/frontend/tensorflow/op_context.h"

namespace ingot::tf {

class FlatModel {
 public:
  // Refuses unless the input is a constant.
  FlatModel(OpContext& ctx, int input);

  int32_t integer(int field, int32_t fallback = 0) const;
  float real(int field) const;
  bool flag(int field) const;
  // Empty if the field is left out.
  std::string text(int field) const;
  std::vector<std::string> texts(int field) const;
  // The bytes of a vector of 32-bit elements.
  std::span<const std::byte> words(int field) const;
  // The same for field 0 of a nested table.
  std::span<const std::byte> nested_words(int field) const;

 private:
  template <typename T>
  T scalar(int field, T fallback) const;
  // Null if the field is left out.
  template <typename T>
  const T* pointer(const void* table, int field) const;
  std::span<const std::byte> words_in(const void* table, int field) const;
  void require_sound(bool is_sound) const;

  OpContext& ctx_;
  Array bytes_;
  const void* root_ = nullptr;
};

}  // namespace ingot::tf
