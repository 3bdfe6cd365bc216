// What the importers that call string kernels share: constant operands, and ragged results.
#pragma once

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/rows.h"

namespace ingot::tf {

constexpr TypeSet kStrings = type_set(DType::String);
constexpr TypeSet kIndexTypes = type_set(DType::I32, DType::I64);

ir::Value* text_constant(ir::Builder& b, const std::string& text);
ir::Value* texts_constant(ir::Builder& b, const std::vector<std::string>& texts);
// An i64 vector.
ir::Value* ints_constant(ir::Builder& b, const Ints& numbers);
// A runtime struct of 64-bit fields, or several, as an i64 vector.
template <typename Record>
ir::Value* records_constant(ir::Builder& b, const std::vector<Record>& records) {
  const std::string_view bytes(reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record));
  Ints words(bytes.size() / sizeof(int64_t));
  bytes.copy(reinterpret_cast<char*>(words.data()), bytes.size());
  return ints_constant(b, words);
}

ir::Value* string_input(OpContext& ctx, int index);
ir::Value* scalar_string_input(OpContext& ctx, int index);
// Refuses unless it is known at compile time. `what` names it: "the pattern".
std::string constant_string_input(OpContext& ctx, int index, std::string_view what);

// Drops the first axis.
ir::Value* row_of(ir::Builder& b, ir::Value* tensor, const ir::Expr& row);
// Calls a kernel whose one result has the shape of its first operand.
ir::Value* map_with_kernel(ir::Builder& b, std::string kernel, const ir::Values& operands, DType result,
                           ir::Effect effect = ir::Effect::None);
// Each piece is a scalar, or has the shape.
ir::Value* join_strings(ir::Builder& b, const ir::Shape& shape, ir::Value* separator, const ir::Values& pieces);
// Integers as printf's "%d" writes them. Strings stay as they are.
ir::Value* to_strings(ir::Builder& b, ir::Value* tensor);

// Row n is values[splits[n], splits[n + 1]). The splits are i64.
struct Ragged {
  ir::Value* values;
  ir::Value* splits;

  ir::Expr rows() const { return splits->size(0) - 1; }
  ir::Expr start(const ir::Expr& row) const { return ir::load(splits, {row}); }
  ir::Expr length(const ir::Expr& row) const { return start(row + 1) - start(row); }
};

// Calls a kernel whose results are values and row splits.
Ragged call_ragged(ir::Builder& b, std::string kernel, const ir::Values& operands, DType values, const ir::Expr& rows,
                   ir::Effect effect = ir::Effect::None);
// Requires a vector of values, and splits that rise from 0 to its size.
Ragged ragged_input(OpContext& ctx, int values_index, int splits_index, TypeSet allowed);
// i64[values, 2]: the row of each value, and its place there.
ir::Value* ragged_positions(ir::Builder& b, const Ragged& ragged);
// Indices, values and dense shape.
ir::Values ragged_to_sparse(ir::Builder& b, const Ragged& ragged);

}  // namespace ingot::tf
