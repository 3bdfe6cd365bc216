// Calling the runtime's string kernels: constant operands, and ragged results.
#pragma once

#include "compiler/tensor/checker.h"

namespace ingot::tensor {

ir::Value* text_constant(ir::Builder& b, const std::string& text);
ir::Value* texts_constant(ir::Builder& b, const std::vector<std::string>& texts);
// An i64 vector.
ir::Value* ints_constant(ir::Builder& b, const Ints& numbers);
// An i32 vector.
ir::Value* words_constant(ir::Builder& b, const std::vector<int32_t>& words);

// By Unicode's full mappings, for UTF-8.
ir::Value* change_case(ir::Builder& b, ir::Value* strings, bool to_upper);
// Calls a kernel whose one result has the shape of its first operand.
ir::Value* map_with_kernel(ir::Builder& b, std::string kernel, const ir::Values& operands, DType result,
                           ir::Effect effect = ir::Effect::None);
// Broadcasts two tensors of strings, and gives them to a kernel that works element by element.
ir::Value* map_string_pairs(Checker& checker, std::string kernel, ir::Values operands, DType result);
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

}  // namespace ingot::tensor
