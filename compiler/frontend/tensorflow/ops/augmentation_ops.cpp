// What augmentation layers are made of: projective transforms, and changes of contrast, hue and saturation.
#include <array>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/rounding.h"

namespace ingot::tf {

using namespace ir;

namespace {

// In the order of the attribute's choices.
enum class FillMode { Constant, Reflect, Wrap, Nearest };

// Brings a coordinate outside the image back into it, with TensorFlow's arithmetic.
Expr fold_coordinate(FillMode mode, const Expr& x, const Expr& size) {
  if (mode == FillMode::Constant) return x;
  const Expr length = cast(DType::F32, size), distance = unary(ExprKind::Abs, x);
  Expr before = x, after = x;
  if (mode == FillMode::Reflect) {
    const Expr rest = distance - 2 * length * round_down(distance / (2 * length));
    before = select(greater(rest, length), 2 * length - rest, rest - 1);
    after = select(greater_equal(rest, length), 2 * length - rest - 1, rest);
  } else if (mode == FillMode::Wrap) {
    const Expr turns = round_down(distance / maximum(length - 1, 1));
    before = x + length * (turns + 1);
    after = x - length * turns;
  }
  return clamp(select(less(x, 0), before, select(greater(x, length - 1), after, x)), 0, length - 1);
}

void import_projective_transform(OpContext& ctx) {
  Builder& b = ctx.builder();
  ctx.input_of_rank(0, 4);
  ctx.input_of_rank(1, 2);
  Value *images = typed_input(ctx, 0, kReals), *transforms = typed_input(ctx, 1, type_set(DType::F32));
  const DType dtype = images->dtype();
  const Expr count = transforms->size(0);
  ctx.require(equal(count, 1) | equal(count, images->size(0)), "there are {} transforms for {} images",
              {count, images->size(0)});
  ctx.require_equal(transforms->size(1), 8, "the length of a transform and 8");
  const Shape size = ctx.input_sizes(2);
  if (size.size() != 2) ctx.fail("output_shape must have two elements");
  const bool is_bilinear = ctx.choice_attr("interpolation", {"NEAREST", "BILINEAR"}) == 1;
  const auto mode = static_cast<FillMode>(ctx.choice_attr("fill_mode", {"CONSTANT", "REFLECT", "WRAP", "NEAREST"}));
  const Expr filler = ctx.input_count() > 3 ? cast(dtype, scalar_input(ctx, 3, kFloats)) : zero(dtype);

  const auto row_times = [&](const Exprs& i, int first, const Expr& last) {
    const auto term = [&](int k, const Expr& x) {
      return rounded_product(load(transforms, {i[0], first + k}), cast(DType::F32, x));
    };
    return term(0, i[2]) + term(1, i[1]) + last;
  };
  const Shape grid = {count, size[0], size[1]};
  Value* depths = b.compute(grid, [&](const Exprs& i) { return row_times(i, 6, one(DType::F32)); });
  const auto sources = [&](int first, const Expr& length) {
    return b.compute(grid, [&](const Exprs& i) {
      return fold_coordinate(mode, row_times(i, first, load(transforms, {i[0], first + 2})) / load(depths, i), length);
    });
  };
  Value *xs = sources(0, images->size(2)), *ys = sources(3, images->size(1));

  ctx.set_output(0, b.compute({images->size(0), size[0], size[1], images->size(3)}, [&](const Exprs& i) {
    const Exprs point = {select(equal(count, 1), 0, i[0]), i[1], i[2]};
    const Expr x = load(xs, point), y = load(ys, point);
    const auto pixel = [&](const Expr& whole_y, const Expr& whole_x) {
      const Expr row = cast(DType::I64, whole_y), column = cast(DType::I64, whole_x);
      return when(in_range(row, images->size(1)) & in_range(column, images->size(2)),
                  load(images, {i[0], row, column, i[3]}), filler);
    };
    const Expr left = round_down(x), top = round_down(y);
    const auto along = [&](const Expr& row) {
      return rounded_product(left + 1 - x, cast(DType::F32, pixel(row, left))) +
             rounded_product(x - left, cast(DType::F32, pixel(row, left + 1)));
    };
    const Expr value =
        is_bilinear ? cast(dtype, rounded_product(top + 1 - y, along(top)) + rounded_product(y - top, along(top + 1)))
                    : pixel(round_half_away(y), round_half_away(x));
    return select(equal(load(depths, point), 0), filler, value);
  }));
}

void import_contrast(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* images = typed_input(ctx, 0, kFloats);
  require_min_rank(ctx, images, 3);
  Value* wide = cast_tensor(b, widened(images->dtype()), images);
  const Expr factor = cast(wide->dtype(), scalar_input(ctx, 1, kFloats));
  Value* means = Reduction(ctx, wide, {images->rank() - 3, images->rank() - 2}, true).mean();
  ctx.set_output(0, map_broadcast(ctx, {wide, means}, [&](const Exprs& x) {
                   return cast(images->dtype(), (x[0] - x[1]) * factor + x[1]);
                 }));
}

using Colour = std::array<Expr, 3>;

Expr brightest(const Colour& c) { return maximum(maximum(c[0], c[1]), c[2]); }
Expr spread(const Colour& c) { return brightest(c) - minimum(minimum(c[0], c[1]), c[2]); }

// In [0, 1], and 0 for grey.
Expr hue(const Colour& c) {
  const Expr top = brightest(c), range = spread(c);
  const Expr sixths = select(equal(c[0], top), (c[1] - c[2]) / range,
                             select(equal(c[1], top), (c[2] - c[0]) / range + 2, (c[0] - c[1]) / range + 4));
  return select(greater(range, 0), select(less(sixths, 0), sixths + 6, sixths) / 6, zero(top.dtype()));
}

Expr saturation(const Colour& c) {
  return select(greater(brightest(c), 0), spread(c) / brightest(c), zero(c[0].dtype()));
}

// The colour of that hue whose channels span `range`, up to `top`.
Colour from_hue(const Expr& turns, const Expr& range, const Expr& top) {
  const auto away_from = [&](int sixths) { return unary(ExprKind::Abs, turns * 6 - sixths); };
  const auto channel = [&](const Expr& share) { return top - range * (1 - clamp(share, 0, 1)); };
  return {channel(away_from(3) - 1), channel(2 - away_from(2)), channel(2 - away_from(4))};
}

void map_colours(OpContext& ctx, FunctionRef<Colour(const Colour&)> change) {
  Builder& b = ctx.builder();
  Value* images = typed_input(ctx, 0, kFloats);
  require_min_rank(ctx, images, 1);
  ctx.require_equal(images->size(-1), 3, "the number of channels and 3");
  const int axis = images->rank() - 1;
  Values channels;
  for (size_t k = 0; k < 3; ++k) {
    channels.push_back(b.compute(with_axis(images->shape(), axis, 1), [&](const Exprs& i) {
      const auto channel = [&](int c) { return widen(load(images, with_axis(i, axis, c))); };
      return cast(images->dtype(), change({channel(0), channel(1), channel(2)})[k]);
    }));
  }
  ctx.set_output(0, b.concat(channels, axis));
}

void import_hue(OpContext& ctx) {
  const Expr delta = scalar_input(ctx, 1, kFloats);
  map_colours(ctx, [&](const Colour& c) {
    const Expr turns = hue(c) + cast(c[0].dtype(), delta);
    return from_hue(turns - round_down(turns), spread(c), brightest(c));
  });
}

void import_saturation(OpContext& ctx) {
  const Expr scale = scalar_input(ctx, 1, kFloats);
  map_colours(ctx, [&](const Colour& c) {
    return from_hue(hue(c), clamp(saturation(c) * cast(c[0].dtype(), scale), 0, 1) * brightest(c), brightest(c));
  });
}

}  // namespace

void add_augmentation_ops(OpTable& table) {
  table.begin_family("Augmentation");
  table.add({"ImageProjectiveTransformV2", "ImageProjectiveTransformV3"}, import_projective_transform);
  table.add({"AdjustContrastv2"}, import_contrast);
  table.add({"AdjustHue"}, import_hue);
  table.add({"AdjustSaturation"}, import_saturation);
  table.add({"RGBToHSV"}, [](OpContext& ctx) {
    map_colours(ctx, [](const Colour& c) { return Colour{hue(c), saturation(c), brightest(c)}; });
  });
  table.add({"HSVToRGB"}, [](OpContext& ctx) {
    map_colours(ctx, [](const Colour& c) { return from_hue(c[0], c[1] * c[2], c[2]); });
  });
}

}  // namespace ingot::tf
