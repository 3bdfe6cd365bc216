// Finds the keys that an attention mask removes, whether it is causal or marks padding, and however it is spelled.
//
// No product of a query and a key exceeds their largest elements' times the depth. So each score has bounds that
// follow from the mask alone. A key whose upper bound is far under the lower bound of another gets a weight of exactly
// zero, and can be left out unless a value is infinite or NaN.
#pragma once

#include <optional>
#include <span>

#include "compiler/ir/builder.h"

namespace ingot::passes {

struct MaskedSoftmax {
  // What the softmax takes, with the kernels before it inlined. The key is its last Index.
  ir::Expr score;
  // In that, the product of a query and a key.
  ir::Expr product;
  ir::Value* values;
  // The sums and maxima over all keys.
  ir::Exprs key_reductions;
};

// `kernels` make `weights`, the exponentials that `values_sum` multiplies by the values, and their rows' totals.
// Empty unless they are a softmax with a mask that is far smaller than the scores.
std::optional<MaskedSoftmax> find_masked_softmax(std::span<const ir::Op* const> kernels, const ir::Value* weights,
                                                 const ir::Expr& values_sum);

// An i32: how many keys the row at indices(shape) needs, where `shape` is the scores'. They are searched for only
// where `is_worth_searching` holds.
ir::Expr count_needed_keys(ir::Builder& b, const ir::Shape& shape, const ir::Expr& score, const ir::Expr& product,
                           ir::Value* values, const ir::Expr& is_worth_searching);

}  // namespace ingot::passes
