// Positions are rounded step by step as the frameworks round them, since that decides which pixel is read.
#include "compiler/tensor/resize.h"

#include <cfloat>

#include "compiler/tensor/elementwise.h"
#include "compiler/tensor/reduction.h"
#include "compiler/tensor/rounding.h"

namespace ingot::tensor {

using namespace ir;

namespace {

Expr as_float(const Expr& x) { return cast(DType::F32, x); }

}  // namespace

ResizeAxis::ResizeAxis(const Expr& input_size, const Expr& output_size, PixelGrid pixel_grid)
    : input(input_size), output(output_size), grid(pixel_grid) {
  const Expr ends = grid.aligns_corners ? cast(DType::I64, greater(input, 1) & greater(output, 1)) : Expr(0);
  scale = as_float(input - ends) / as_float(output - ends);
}

Expr ResizeAxis::scaled(const Expr& position) const {
  return rounded_product(grid.has_half_pixels ? as_float(position) + 0.5 : as_float(position), scale);
}

Expr ResizeAxis::source(const Expr& position) const {
  return grid.has_half_pixels ? scaled(position) - 0.5 : scaled(position);
}

Expr to_position(const Expr& x, const Expr& size) { return cast(DType::I32, clamp(cast(DType::I64, x), 0, size - 1)); }

Neighbours::Neighbours(Builder& b, Value* points, const Expr& size)
    : low(map_elements(b, points, [&](const Expr& x) { return to_position(round_down(x), size); })),
      high(map_elements(b, points, [&](const Expr& x) { return to_position(round_up(x), size); })),
      part(map_elements(b, points, [&](const Expr& x) { return x - round_down(x); })) {}

Expr Neighbours::blend(const Exprs& point, FunctionRef<Expr(const Expr&)> element) const {
  const Expr from = element(load(low, point));
  const Expr to = element(load(high, point));
  const Expr weight = load(part, point);
  return from + (to - from) * weight;
}

Value* resize_bilinear(Builder& b, Value* image, const Shape& shape, PixelGrid grid) {
  const auto neighbours = [&](int number) {
    const ResizeAxis axis(b.resolve(image->size(number)), shape[number], grid);
    return Neighbours(b, b.compute({axis.output}, [&](const Exprs& i) { return axis.source(i[0]); }), axis.input);
  };
  const Neighbours rows = neighbours(1), columns = neighbours(2);
  return b.compute(shape, [&](const Exprs& i) {
    const Expr blended = rows.blend({i[1]}, [&](const Expr& y) {
      return columns.blend({i[2]}, [&](const Expr& x) { return as_float(load(image, {i[0], y, x, i[3]})); });
    });
    // A blend of an infinity with itself is NaN, so an image that keeps its size is copied.
    const Expr keeps_size = b.resolve(equal(shape[1], image->size(1)) & equal(shape[2], image->size(2)));
    if (keeps_size.is_true()) return as_float(load(image, i));
    return select(keeps_size, as_float(load(image, {i[0], load(rows.low, {i[1]}), load(columns.low, {i[2]}), i[3]})),
                  blended);
  });
}

Value* resize_nearest(Builder& b, Value* image, const Shape& shape, PixelGrid grid) {
  const auto sources = [&](int number) {
    const ResizeAxis axis(b.resolve(image->size(number)), shape[number], grid);
    return b.compute({axis.output}, [&](const Exprs& i) {
      return to_position((grid.aligns_corners ? round_half_up : round_down)(axis.scaled(i[0])), axis.input);
    });
  };
  Value* rows = sources(1);
  Value* columns = sources(2);
  return b.compute(
      shape, [&](const Exprs& i) { return load(image, {i[0], load(rows, {i[1]}), load(columns, {i[2]}), i[3]}); });
}

Value* resample_axis(Builder& b, Value* image, int axis, const Spans& spans) {
  Value* sources = b.compute(spans.weights->shape(), [&](const Exprs& i) {
    return to_position(load(spans.starts, {i[0]}) + as_float(i[1]), image->size(axis));
  });
  return b.compute(with_axis(image->shape(), axis, spans.starts->size(0)), [&](const Exprs& i) {
    const Exprs k = inner_indices({spans.weights->size(1)});
    const Expr weight = cast(image->dtype(), load(spans.weights, {i[axis], k[0]}));
    const Expr element = load(image, with_axis(i, axis, load(sources, {i[axis], k[0]})));
    Expr is_skipped = boolean(false);
    if (spans.skipped == SkippedTaps::ZeroWeights) is_skipped = equal(weight, 0);
    if (spans.skipped == SkippedTaps::PastTheEnd) {
      is_skipped = ~less(cast(DType::I64, load(spans.starts, {i[axis]})) + k[0], image->size(axis));
    }
    return reduce(Reducer::Sum, k, select(is_skipped, zero(weight.dtype()), weight * element));
  });
}

Spans renormalize(Builder& b, const Spans& spans, const Expr& size) {
  Value* inside = b.compute(spans.weights->shape(), [&](const Exprs& i) {
    const Expr source = cast(DType::I64, load(spans.starts, {i[0]})) + i[1];
    return select(in_range(source, size), load(spans.weights, i), zero(DType::F32));
  });
  Value* totals = reduce_axis(b, Reducer::Sum, inside, 1);
  Value* weights = b.compute(inside->shape(), [&](const Exprs& i) {
    const Expr total = load(totals, {i[0]});
    return select(less(unary(ExprKind::Abs, total), 1000.0 * FLT_MIN), zero(DType::F32), load(inside, i) / total);
  });
  return {spans.starts, weights, spans.skipped};
}

Expr cubic(const Expr& x, double a) {
  return select(less_equal(x, 1), (x * (a + 2) - (a + 3)) * x * x + 1, ((x * a - 5 * a) * x + 8 * a) * x - 4 * a);
}

}  // namespace ingot::tensor
