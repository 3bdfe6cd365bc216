// What a layer reads and costs, for passes that compute layers in bands of rows.
#pragma once

#include <algorithm>
#include <optional>

#include "compiler/ir/program.h"

namespace ingot::passes {

// The rows of its operand that a layer's row `r` reads: from `stride * r + low` to `stride * r + high`.
struct Reach {
  int64_t stride, low, high;

  int64_t rows_for(int64_t rows, int64_t all) const { return std::min(all, stride * (rows - 1) + high - low + 1); }
};

// The tensor that it is a reshape of, or itself.
const ir::Value* owner_of(const ir::Value* tensor);
// Also those through a reshape.
ir::Exprs reads_of(const ir::Op& op, const ir::Value* tensor);
// The rows are `axis` of both. Empty unless the op reads the operand, and only by such rows.
std::optional<Reach> reach_of(const ir::Op& op, const ir::Value* operand, int axis);
// Of a Compute, in multiply-adds.
double work_for_an_element(const ir::Op& op);

}  // namespace ingot::passes
