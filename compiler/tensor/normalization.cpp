// A batch norm becomes one factor and one shift for each channel, which fold into a convolution before it.
#include "compiler/tensor/normalization.h"

#include "compiler/tensor/shapes.h"
#include "compiler/tensor/types.h"

namespace ingot::tensor {

using namespace ir;

namespace {

Expr power(const Expr& base, double exponent) {
  const Expr root = unary(ExprKind::Sqrt, base);
  if (exponent == 1) return base;
  if (exponent == 0.5) return root;
  if (exponent == 0.75) return root * unary(ExprKind::Sqrt, root);
  return unary(ExprKind::Exp, unary(ExprKind::Log, base) * exponent);
}

}  // namespace

Value* scale_factors(Builder& b, const BatchNorm& norm) {
  return b.compute(norm.scale->shape(), [&](const Exprs& c) {
    return load(norm.scale, c) / unary(ExprKind::Sqrt, load(norm.variance, c) + norm.epsilon);
  });
}

void require_channels(Checker& checker, const Value* vector, const Expr& channels) {
  require_same_shape(checker, vector->shape(), {channels}, "a per-channel vector and the channels");
}

Value* normalize_batch(Checker& checker, Value* x, int axis, const BatchNorm& norm) {
  Builder& b = checker.builder();
  for (const Value* vector : {norm.scale, norm.offset, norm.mean, norm.variance}) {
    require_channels(checker, vector, x->size(axis));
  }
  Value* factors = scale_factors(b, norm);
  Value* shifts = b.compute(
      factors->shape(), [&](const Exprs& c) { return load(norm.offset, c) - load(norm.mean, c) * load(factors, c); });
  return b.compute(x->shape(), [&](const Exprs& i) {
    return cast(factors->dtype(), load(x, i)) * load(factors, {i[axis]}) + load(shifts, {i[axis]});
  });
}

Value* normalize_local_response(Builder& b, Value* x, const LocalResponse& norm) {
  Value* sums = b.compute(x->shape(), [&](const Exprs& i) {
    const Exprs k = inner_indices({norm.before + norm.after + 1});
    const Expr channel = i.back() + k[0] - norm.before;
    const Expr near =
        widen(when(in_range(channel, x->size(-1)), load(x, with_axis(i, x->rank() - 1, channel)), zero(x->dtype())));
    return reduce(Reducer::Sum, k, near * near);
  });
  return b.compute(x->shape(), [&](const Exprs& i) {
    const Expr base = load(sums, i) * norm.alpha + norm.bias;
    return cast(x->dtype(), widen(load(x, i)) / power(base, norm.beta));
  });
}

}  // namespace ingot::tensor
