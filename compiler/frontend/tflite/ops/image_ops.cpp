// Pooling and resizing.
#include "compiler/frontend/tflite/ops/common.h"
#include "compiler/tensor/pooling.h"
#include "compiler/tensor/resize.h"
#include "compiler/tensor/rounding.h"

namespace ingot::tflite {

using namespace ir;

namespace {

Value* image_input(OpContext& ctx, TypeSet allowed) {
  ctx.input_of_rank(0, 4);
  return typed_input(ctx, 0, allowed);
}

// Pools work on the stored numbers, so their results have the input's scale.
void pool_with(OpContext& ctx, TypeSet allowed, FunctionRef<Value*(Value* image, const Window&)> formula) {
  const auto& options = ctx.options<schema::Pool2d>();
  Value* image = image_input(ctx, allowed);
  const Window window = slide(ctx, image->shape(), options.padding(), {options.height(), options.width()},
                              {options.stride_h(), options.stride_w()}, {1, 1});
  ctx.set_output(0, map_elements(ctx.builder(), formula(image, window), [&](const Expr& x) {
                   return ctx.is_quantized(0) ? QuantizedResult(ctx, options.activation()).limit(x)
                                              : apply_activation(ctx, options.activation(), x);
                 }));
}

void import_max_pool(OpContext& ctx) {
  pool_with(ctx, kReals,
            [&](Value* image, const Window& window) { return pool(ctx.builder(), Reducer::Max, image, window); });
}

// Rounds halves away from zero.
Expr rounded_quotient(const Expr& sum, const Expr& count) {
  const Expr half = count >> 1;
  return binary(ExprKind::Div, sum + select(greater(sum, 0), half, -half), count);
}

void import_average_pool(OpContext& ctx) {
  Builder& b = ctx.builder();
  pool_with(ctx, kF32 | kQuantized, [&](Value* image, const Window& window) {
    if (is_float(image->dtype())) return average_pool(b, image, window);
    return b.compute(window.output_shape(image->size(0), {image->size(3)}), [&](const Exprs& i) {
      const Exprs tap = inner_indices(window.taps()), source = window.source(i, tap, i[3]);
      const Expr term = when(window.is_inside(source), cast(DType::I32, load(image, source)), zero(DType::I32));
      return rounded_quotient(reduce(Reducer::Sum, tap, term), cast(DType::I32, taps_inside(window, {i[1], i[2]})));
    });
  });
}

void import_l2_pool(OpContext& ctx) {
  Builder& b = ctx.builder();
  pool_with(ctx, kF32, [&](Value* image, const Window& window) {
    Value* means = average_pool(b, map_elements(b, image, [](const Expr& x) { return x * x; }), window);
    return map_elements(b, means, [](const Expr& mean) { return unary(ExprKind::Sqrt, mean); });
  });
}

Shape resized_shape(OpContext& ctx, const Value* image) {
  const Shape sizes = ctx.input_sizes(1);
  if (sizes.size() != 2) ctx.fail("the new size must have two numbers");
  ctx.require(greater(minimum(sizes[0], sizes[1]), 0) & greater(minimum(image->size(1), image->size(2)), 0),
              "an image is empty");
  return {image->size(0), sizes[0], sizes[1], image->size(3)};
}

constexpr int kWeightBits = 10, kWhole = 1 << kWeightBits;

// For each position along an axis of the result: its two neighbours in the image, and the second one's weight.
struct FixedNeighbours {
  FixedNeighbours(Builder& b, const Expr& from, const Expr& to, PixelGrid grid) {
    const Expr ends = grid.aligns_corners ? cast(DType::I64, greater(to, 1)) : Expr(0);
    const Expr step = b.uniform((kWhole * (from - ends) + (to - ends) / 2) / (to - ends));
    const auto table = [&](FunctionRef<Expr(const Expr&)> part) {
      return b.compute({to}, [&](const Exprs& i) {
        return cast(DType::I32,
                    part(maximum(i[0] * step + (grid.has_half_pixels ? step / 2 - kWhole / 2 : Expr(0)), 0)));
      });
    };
    low = table([&](const Expr& point) { return minimum(point / kWhole, from - 1); });
    high = table([&](const Expr& point) { return minimum(ceil_div(point, kWhole), from - 1); });
    weight = table([](const Expr& point) { return point % kWhole; });
  }

  Expr blend(const Expr& position, FunctionRef<Expr(const Expr&)> element) const {
    const Expr first = element(load(low, {position})), second = element(load(high, {position}));
    const Expr part = cast(first.dtype(), load(weight, {position}));
    return first * (kWhole - part) + second * part;
  }

  Value *low, *high, *weight;
};

// Whether float32 and fixed point give the same for uint8, because neither rounds before the end.
bool has_exact_weights(const Expr& from, const Expr& to, PixelGrid grid) {
  const int ends = grid.aligns_corners ? 1 : 0;
  return greater(to, ends).is_true() && (64 * (from - ends) % (to - ends)).is_zero();
}

// TFLite defines uint8 results by these operations in float32.
Value* resize_bytes_as_floats(Builder& b, Value* image, const Shape& shape, PixelGrid grid) {
  const ResizeAxis rows(image->size(1), shape[1], grid), columns(image->size(2), shape[2], grid);
  const auto neighbour = [](const ResizeAxis& axis, const Expr& position, bool is_second) {
    const Expr point = axis.source(position), part = point - maximum(round_down(point), 0);
    return std::pair(to_position(is_second ? round_up(point) : round_down(point), axis.input),
                     is_second ? part : 1 - part);
  };
  return b.compute(shape, [&](const Exprs& i) {
    Expr sum;
    for (int corner = 0; corner < 4; ++corner) {
      const auto [y, y_weight] = neighbour(rows, i[1], corner % 2 == 1);
      const auto [x, x_weight] = neighbour(columns, i[2], corner >= 2);
      const Expr term = rounded_product(cast(DType::F32, load(image, {i[0], y, x, i[3]})) * y_weight, x_weight);
      sum = sum ? sum + term : term;
    }
    return cast(DType::U8, sum + 0.5);
  });
}

void import_resize_bilinear(OpContext& ctx) {
  Builder& b = ctx.builder();
  const auto& options = ctx.options<schema::ResizeBilinear>();
  const PixelGrid grid{options.aligns_corners(), options.has_half_pixels()};
  Value* image = image_input(ctx, kF32 | kQuantized);
  const Shape shape = resized_shape(ctx, image);
  const DType dtype = image->dtype();
  if (dtype == DType::F32) return ctx.set_output(0, resize_bilinear(b, image, shape, grid));
  if (dtype == DType::U8 &&
      !(has_exact_weights(image->size(1), shape[1], grid) && has_exact_weights(image->size(2), shape[2], grid))) {
    return ctx.set_output(0, resize_bytes_as_floats(b, image, shape, grid));
  }
  const FixedNeighbours rows(b, b.resolve(image->size(1)), shape[1], grid),
      columns(b, b.resolve(image->size(2)), shape[2], grid);
  const DType wide = dtype == DType::I16 ? DType::I64 : DType::I32;
  ctx.set_output(0, b.compute(shape, [&](const Exprs& i) {
    const Expr sum = rows.blend(i[1], [&](const Expr& y) {
      return columns.blend(i[2], [&](const Expr& x) { return cast(wide, load(image, {i[0], y, x, i[3]})); });
    });
    constexpr int kBits = 2 * kWeightBits;
    return cast(dtype, (sum + (1 << (kBits - 1)) - cast(wide, less(sum, 0))) >> kBits);
  }));
}

void import_resize_nearest(OpContext& ctx) {
  const auto& options = ctx.options<schema::ResizeNearest>();
  Value* image = image_input(ctx, kReals);
  ctx.set_output(0, resize_nearest(ctx.builder(), image, resized_shape(ctx, image),
                                   {options.aligns_corners(), options.has_half_pixels()}));
}

}  // namespace

void add_image_ops(OpTable& table) {
  table.begin_family("Images");
  table.add("MAX_POOL_2D", import_max_pool);
  table.add("AVERAGE_POOL_2D", import_average_pool);
  table.add("L2_POOL_2D", import_l2_pool);
  table.add("RESIZE_BILINEAR", import_resize_bilinear);
  table.add("RESIZE_NEAREST_NEIGHBOR", import_resize_nearest);
}

}  // namespace ingot::tflite
