#include "compiler/tensor/segments.h"

#include "compiler/tensor/elementwise.h"
#include "compiler/tensor/shapes.h"

namespace ingot::tensor {

using namespace ir;

Value* reduce_segments(Checker& checker, Reducer reducer, Value* data, Value* ids, const Expr& count) {
  Builder& b = checker.builder();
  const int rank = ids->rank();
  require_min_rank(checker, data, rank);
  require_same_shape(checker, ids->shape(), axes_between(data->shape(), 0, rank), "the segment ids and the data");
  const Expr segments = require_size(checker, count, "the number of segments");
  const Shape row = axes_from(data->shape(), rank);
  const Expr is_empty = equal(product(row), 0);
  checker.require_all(ids->shape(), [&](const Exprs& i) { return less(to_size(load(ids, i)), segments) | is_empty; },
                      "a segment id is not below {}", {segments});
  const DType dtype = data->dtype();
  const Expr start = reducer == Reducer::Max   ? from_bits(dtype, lowest_bits(dtype))
                     : reducer == Reducer::Min ? from_bits(dtype, highest_bits(dtype))
                                               : reducer_identity(reducer, dtype);
  Value* base = b.fill(insert_axis(row, 0, segments), widen(start));
  Value* totals = b.update(base, data->shape(), [&](const Exprs& i, Value* so_far) {
    const Expr id = to_size(load(ids, axes_between(i, 0, rank)));
    const Exprs position = join_axes({{id}, axes_from(i, rank)});
    const Expr old = load(so_far, position), next = widen(load(data, i));
    // As in TensorFlow, a NaN replaces the extreme so far, and the next row replaces the NaN.
    const Expr combined = reducer == Reducer::Max   ? select(less(next, old), old, next)
                          : reducer == Reducer::Min ? select(less(old, next), old, next)
                                                    : combine(reducer, old, next);
    return Write{position, combined, greater_equal(id, 0)};
  });
  return cast_tensor(b, dtype, totals);
}

}  // namespace ingot::tensor
