// The operands and kernel calls of text_common.h.
#include "compiler/frontend/tensorflow/ops/text_common.h"

#include <fmt/core.h>

namespace ingot::tf {

using namespace ir;

Value* text_constant(Builder& b, const std::string& text) { return b.constant(Array::from_strings({}, {text})); }

Value* texts_constant(Builder& b, const std::vector<std::string>& texts) {
  return b.constant(Array::from_strings({std::ssize(texts)}, texts));
}

Value* ints_constant(Builder& b, const Ints& numbers) {
  return b.constant(Array::from_ints(DType::I64, {std::ssize(numbers)}, numbers));
}

Value* string_input(OpContext& ctx, int index) { return typed_input(ctx, index, kStrings); }

Value* scalar_string_input(OpContext& ctx, int index) {
  ctx.input_of_rank(index, 0);
  return string_input(ctx, index);
}

std::string constant_string_input(OpContext& ctx, int index, std::string_view what) {
  string_input(ctx, index);
  const Array text = ctx.constant(index, what);
  if (text.size() != 1) ctx.fail(fmt::format("{} must be one string", what));
  return std::string(text.string_at(0));
}

Value* row_of(Builder& b, Value* tensor, const Expr& row) {
  return b.compute(axes_from(tensor->shape(), 1), [&](const Exprs& i) { return load(tensor, insert_axis(i, 0, row)); });
}

Value* map_with_kernel(Builder& b, std::string kernel, const Values& operands, DType result, Effect effect) {
  return b.call(std::move(kernel), operands, {{result, operands[0]->shape()}}, effect)[0];
}

Value* join_strings(Builder& b, const Shape& shape, Value* separator, const Values& pieces) {
  Values operands = {separator};
  operands.insert(operands.end(), pieces.begin(), pieces.end());
  return b.call("strings_join", operands, {{DType::String, shape}}, Effect::None)[0];
}

Value* to_strings(Builder& b, Value* tensor) {
  if (tensor->dtype() == DType::String) return tensor;
  return map_with_kernel(b, "integers_to_strings", {cast_tensor(b, DType::I64, tensor), ints_constant(b, Ints(4))},
                         DType::String);
}

Ragged call_ragged(Builder& b, std::string kernel, const Values& operands, DType values, const Expr& rows,
                   Effect effect) {
  const Values results = b.call(std::move(kernel), operands, {{values, {Expr()}}, {DType::I64, {rows + 1}}}, effect);
  return {results[0], results[1]};
}

Ragged ragged_input(OpContext& ctx, int values_index, int splits_index, TypeSet allowed) {
  ctx.input_of_rank(values_index, 1);
  const Ragged ragged{typed_input(ctx, values_index, allowed),
                      cast_tensor(ctx.builder(), DType::I64, typed_input(ctx, splits_index, kIndexTypes))};
  require_offsets(ctx, ragged.splits, ragged.values->size(0));
  return ragged;
}

Value* ragged_positions(Builder& b, const Ragged& ragged) {
  return b.call("ragged_positions", {ragged.splits}, {{DType::I64, {ragged.values->size(0), 2}}}, Effect::None)[0];
}

Values ragged_to_sparse(Builder& b, const Ragged& ragged) {
  return {ragged_positions(b, ragged), ragged.values,
          b.pack(DType::I64, {ragged.rows(), longest_row(b, ragged.splits)})};
}

}  // namespace ingot::tf
