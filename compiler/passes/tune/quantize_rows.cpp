#include "compiler/passes/tune/quantize_rows.h"

#include "compiler/ir/reductions.h"
#include "compiler/passes/tune/integer_form.h"
#include "compiler/tensor/quantized.h"

namespace ingot::passes {

using namespace ir;

Steps quantize_rows(Builder& b, Value* tensor, const Exprs& position, bool is_padded, DType dtype, int64_t top_level) {
  std::vector<bool> is_row_axis;
  Shape rows, within;
  Exprs row;
  for (int axis = 0; axis < tensor->rank(); ++axis) {
    const Expr& at = position[axis];
    // The scale is read outside the padding's guard.
    const bool is_in_range = !is_padded || (at.is(ExprKind::Index) && at.arg(0) == tensor->size(axis));
    is_row_axis.push_back(at.inner_mask() == 0 && is_in_range);
    rows.push_back(is_row_axis.back() ? tensor->size(axis) : Expr(1));
    within.push_back(is_row_axis.back() ? Expr(1) : tensor->size(axis));
    row.push_back(is_row_axis.back() ? at : Expr(0));
  }
  Value* largest = b.compute(rows, [&](const Exprs& i) {
    const Exprs k = inner_indices(within);
    Exprs at = i;
    for (size_t axis = 0; axis < at.size(); ++axis) at[axis] = is_row_axis[axis] ? i[axis] : k[axis];
    // Magnitudes are ordered as their bits are, with NaN above all.
    const Expr bits = reduce(Reducer::Max, k, bitcast(DType::I32, load(tensor, at)) & INT32_MAX);
    return bitcast(DType::F32, maximum(bits, bitcast(DType::I32, real(DType::F32, kTinyRange))));
  });
  const auto top = static_cast<double>(top_level);
  Value* factors = b.compute(rows, [&](const Exprs& i) { return top / load(largest, i); });
  Value* integers = b.compute(tensor->shape(), [&](const Exprs& i) {
    Exprs at = i;
    for (size_t axis = 0; axis < at.size(); ++axis) at[axis] = is_row_axis[axis] ? i[axis] : Expr(0);
    return round_product(dtype, load(tensor, i), load(factors, at));
  });
  return {tensor::centred(load(integers, position), 0), load(largest, row) * (1 / top)};
}

}  // namespace ingot::passes
