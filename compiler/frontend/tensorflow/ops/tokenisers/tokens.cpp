#include "compiler/frontend/tensorflow/ops/tokenisers/tokens.h"

#include <algorithm>

namespace ingot::tf {

using namespace ir;

std::vector<Type> Tokens::types(const Expr& rows) { return {{DType::I32, {Expr(), 4}}, {DType::I64, {rows + 1}}}; }

Tokens Tokens::call(Builder& b, std::string kernel, const Values& operands, const Expr& rows, Effect effect) {
  const Values results = b.call(std::move(kernel), operands, types(rows), effect);
  return {b, results[0], results[1]};
}

Value* Tokens::strings(Value* sources, const std::string& suffix_indicator, const std::string& unknown_token) const {
  const Values operands = {sources, tokens_, splits_, text_constant(b_, suffix_indicator),
                           text_constant(b_, unknown_token)};
  return b_.call("token_strings", operands, {{DType::String, {tokens_->size(0)}}}, Effect::None)[0];
}

Value* Tokens::field(int column, DType dtype) const {
  return b_.compute({tokens_->size(0)}, [&](const Exprs& i) { return cast(dtype, load(tokens_, {i[0], column})); });
}

Value* strings_input(OpContext& ctx, int index) { return flatten(ctx.builder(), string_input(ctx, index)); }

DType splits_type(OpContext& ctx, DType fallback) {
  const DType dtype = ctx.dtype_attr("Tsplits", fallback);
  if (dtype != DType::I32 && dtype != DType::I64) ctx.fail("Tsplits must be int32 or int64");
  return dtype;
}

Value* join_pieces(OpContext& ctx, const Ragged& ids, const std::vector<std::string>& forms) {
  Builder& b = ctx.builder();
  require_indices(ctx, ids.values, std::ssize(forms) / 2);
  Value *places = ragged_positions(b, ids), *written = texts_constant(b, forms);
  Value* pieces = b.compute(ids.values->shape(), [&](const Exprs& i) {
    return load(written, {2 * to_size(load(ids.values, i)) + minimum(load(places, {i[0], 1}), 1)});
  });
  return ctx.import_as("UnsortedSegmentJoin", {pieces, slice_at(b, places, 1, 0), b.scalar(ids.rows())});
}

Value* vector_constant(Builder& b, DType dtype, std::span<const std::byte> bytes) {
  Array array(dtype, {std::ssize(bytes) / byte_size(dtype)});
  std::ranges::copy(bytes.first(array.byte_count()), array.data());
  return b.constant(std::move(array));
}

}  // namespace ingot::tf
