// Ranges and one-hot vectors.
#include "compiler/tensor/fill.h"

namespace ingot::tensor {

using namespace ir;

Value* range(Checker& checker, DType dtype, const Expr& start, const Expr& limit, const Expr& step) {
  Builder& b = checker.builder();
  const Expr rises = greater(step, 0);
  Expr count;
  if (is_integer(dtype)) {
    const Expr span = select(rises, limit - start, start - limit), stride = select(rises, step, -step);
    count = ceil_div(span, stride);
  } else {
    count = cast(DType::I64, unary(ExprKind::Ceil, unary(ExprKind::Abs, (limit - start) / step)));
  }
  return b.compute({require_size(checker, count, "the length")},
                   [&](const Exprs& i) { return cast(dtype, start + cast(start.dtype(), i[0]) * step); });
}

Value* one_hot(Builder& b, Value* hot, int axis, const Expr& depth, const Expr& on, const Expr& off) {
  const DType compared = byte_size(hot->dtype()) == 8 ? DType::I64 : DType::I32;
  return b.compute(insert_axis(hot->shape(), axis, depth), [&](const Exprs& i) {
    return select(equal(cast(compared, load(hot, remove_axis(i, axis))), cast(compared, i[axis])), on, off);
  });
}

}  // namespace ingot::tensor
