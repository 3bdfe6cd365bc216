// What a name in an ONNX graph stands for while it is imported: a tensor, a sequence, or an optional one of either.
#pragma once

#include <optional>

#include "compiler/tensor/checker.h"

namespace ingot::onnx {

// Real numbers held as integers: (integers - zero_point) * scale.
struct Levels {
  ir::Value* integers;
  // Both are scalars, or vectors along `axis`.
  ir::Value *scale, *zero_point;
  int axis = 0;

  bool is_per_tensor() const { return scale->rank() == 0 && zero_point->rank() == 0; }
};

struct Item {
  enum class Kind : uint8_t { Absent, Tensor, Sequence };

  Kind kind = Kind::Absent;
  // The tensor, or the list that holds a sequence.
  ir::Value* value = nullptr;
  // A sequence with no list has these elements. It stays so for as long as its length is known while compiling.
  ir::Values elements = {};
  DType element_type = DType::F32;
  // For an optional: a bool scalar that says whether it has a value. One that never has is Absent.
  ir::Value* has_value = nullptr;
  // What a tensor was dequantised from, so that a product can use the integers.
  std::optional<Levels> levels = {};
  // An int8 or uint8 tensor that the file has as int4 or uint4.
  bool has_four_bits = false;
  // Squeeze without axes keeps those of free size. If not null, this says that none of them is 1, so that the rank is
  // ONNX's. It is checked only where the rank matters.
  ir::Expr has_true_rank = {};

  static Item of(ir::Value* tensor_or_list) {
    return {tensor_or_list->is_list() ? Kind::Sequence : Kind::Tensor, tensor_or_list, {}, tensor_or_list->dtype()};
  }
  static Item sequence(DType dtype, ir::Values tensors) { return {Kind::Sequence, nullptr, std::move(tensors), dtype}; }

  bool is(Kind wanted) const { return kind == wanted; }
};
using Items = std::vector<Item>;

void require_true_rank(tensor::Checker& checker, const Item& item);
// The one IR value that carries an item out of a branch or round a loop: a tensor or a list. Null if it is absent.
ir::Value* as_value(tensor::Checker& checker, const Item& item);
// The list with one more element at its end.
ir::Value* append_to_list(tensor::Checker& checker, ir::Value* list, ir::Value* element);

}  // namespace ingot::onnx
