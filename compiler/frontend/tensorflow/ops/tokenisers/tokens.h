// What the importers of tf.text's tokenisers share: the tokens that their kernels give, and tables as constants.
#pragma once

#include <span>

#include "compiler/frontend/tensorflow/ops/text_common.h"

namespace ingot::tf {

// A ragged vector of rt::Token, with a row for each string.
class Tokens {
 public:
  Tokens(ir::Builder& b, ir::Value* tokens, ir::Value* splits) : b_(b), tokens_(tokens), splits_(splits) {}
  static Tokens call(ir::Builder& b, std::string kernel, const ir::Values& operands, const ir::Expr& rows,
                     ir::Effect effect = ir::Effect::None);
  // Of the first two results of such a kernel.
  static std::vector<ir::Type> types(const ir::Expr& rows);

  ir::Value* splits(DType dtype = DType::I64) const { return cast_tensor(b_, dtype, splits_); }
  ir::Value* begins(DType dtype = DType::I64) const { return field(0, dtype); }
  ir::Value* ends(DType dtype = DType::I64) const { return field(1, dtype); }
  ir::Value* ids(DType dtype = DType::I64) const { return field(2, dtype); }
  ir::Value* forms() const { return field(3, DType::I32); }
  // `sources` are the strings that were split.
  ir::Value* strings(ir::Value* sources, const std::string& suffix_indicator = "",
                     const std::string& unknown_token = "") const;

 private:
  ir::Value* field(int column, DType dtype) const;

  ir::Builder& b_;
  ir::Value *tokens_, *splits_;
};

// The input's elements as a vector.
ir::Value* strings_input(OpContext& ctx, int index);
// The attribute Tsplits.
DType splits_type(OpContext& ctx, DType fallback = DType::I64);

// A string for each row of ids. For id n, forms[2 n] is written first in a row, and forms[2 n + 1] after another.
ir::Value* join_pieces(OpContext& ctx, const Ragged& ids, const std::vector<std::string>& forms);

// A vector of `dtype` with these bytes.
ir::Value* vector_constant(ir::Builder& b, DType dtype, std::span<const std::byte> bytes);
template <typename T>
ir::Value* vector_constant(ir::Builder& b, DType dtype, const std::vector<T>& elements) {
  return vector_constant(b, dtype, std::as_bytes(std::span(elements)));
}

}  // namespace ingot::tf
