// What the importers that call string kernels share: constant operands, and ragged results.
#pragma once

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/rows.h"
#include "compiler/tensor/text.h"

namespace ingot::tf {

constexpr TypeSet kStrings = type_set(DType::String);
constexpr TypeSet kIndexTypes = type_set(DType::I32, DType::I64);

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
// Requires a vector of values, and splits that rise from 0 to its size.
Ragged ragged_input(OpContext& ctx, int values_index, int splits_index, TypeSet allowed);
// i64[values, 2]: the row of each value, and its place there.
ir::Value* ragged_positions(ir::Builder& b, const Ragged& ragged);
// Indices, values and dense shape.
ir::Values ragged_to_sparse(ir::Builder& b, const Ragged& ragged);

}  // namespace ingot::tf
