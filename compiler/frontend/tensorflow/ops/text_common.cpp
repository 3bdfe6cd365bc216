// The operands and kernel calls of text_common.h.
#include "compiler/frontend/tensorflow/ops/text_common.h"

#include <fmt/core.h>

namespace ingot::tf {

using namespace ir;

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
