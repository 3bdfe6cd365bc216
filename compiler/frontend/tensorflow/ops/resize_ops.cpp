// Resizing and cropping images. Source positions and weights are small tables, one for each axis.
#include <fmt/core.h>

#include <numbers>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/tensor/resize.h"
#include "compiler/tensor/rounding.h"

namespace ingot::tf {

using namespace ir;

namespace {

Expr as_float(const Expr& x) { return cast(DType::F32, x); }
Expr magnitude(const Expr& x) { return unary(ExprKind::Abs, x); }

// Input 0 is the image, and input `size_input` the new height and width.
Shape resized_shape(OpContext& ctx, int size_input) {
  ctx.input_of_rank(0, 4);
  typed_input(ctx, 0, kReals);
  const Shape image = ctx.input_shape(0);
  ctx.input_of_rank(size_input, 1);
  require_same_shape(ctx, ctx.input_shape(size_input), {2}, "the new size and a pair");
  const Shape size = ctx.input_sizes(size_input);
  ctx.require(greater(size[0], 0) & greater(size[1], 0), "cannot resize to {} by {}", size);
  ctx.require(greater(image[1], 0) & greater(image[2], 0), "cannot resize an image of {} by {}", {image[1], image[2]});
  return {image[0], size[0], size[1], image[3]};
}

PixelGrid read_grid(OpContext& ctx) {
  const PixelGrid grid{ctx.node().get<bool>("align_corners", false), ctx.node().get<bool>("half_pixel_centers", false)};
  if (grid.aligns_corners && grid.has_half_pixels)
    ctx.fail("'align_corners' and 'half_pixel_centers' cannot both be set");
  return grid;
}

void import_resize_bilinear(OpContext& ctx) {
  const Shape shape = resized_shape(ctx, 1);
  ctx.set_output(0, resize_bilinear(ctx.builder(), ctx.input(0), shape, read_grid(ctx)));
}

void import_resize_nearest(OpContext& ctx) {
  const Shape shape = resized_shape(ctx, 1);
  ctx.set_output(0, resize_nearest(ctx.builder(), ctx.input(0), shape, read_grid(ctx)));
}

// Resamples the height and then the width.
Value* resample(OpContext& ctx, FunctionRef<Spans(int axis)> spans_of) {
  Value* image = cast_tensor(ctx.builder(), DType::F32, ctx.input(0));
  for (const int axis : {1, 2}) image = resample_axis(ctx.builder(), image, axis, spans_of(axis));
  return image;
}

void import_resize_bicubic(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Shape shape = resized_shape(ctx, 1);
  ctx.set_output(
      0, resample(ctx, [&](int number) {
        const ResizeAxis axis(ctx.input_shape(0)[number], shape[number], read_grid(ctx));
        Value* starts = b.compute({axis.output}, [&](const Exprs& i) { return round_down(axis.source(i[0])) - 1; });
        Value* weights = b.compute({axis.output, 4}, [&](const Exprs& i) {
          // TensorFlow takes the weights from a table with this many steps.
          constexpr int kSteps = 1024;
          const Expr point = axis.source(i[0]);
          const Expr part = round_half_even((point - round_down(point)) * kSteps) / kSteps;
          return cubic(magnitude(part + 1 - as_float(i[1])), axis.grid.has_half_pixels ? -0.5 : -0.75);
        });
        return axis.grid.has_half_pixels ? renormalize(b, {starts, weights}, axis.input) : Spans{starts, weights};
      }));
}

void import_resize_area(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Shape shape = resized_shape(ctx, 1);
  ctx.set_output(
      0, resample(ctx, [&](int number) {
        const ResizeAxis axis(ctx.input_shape(0)[number], shape[number], read_grid(ctx));
        const Expr taps =
            ceil_div(axis.input, axis.grid.aligns_corners ? maximum(axis.output - 1, 1) : axis.output) + 2;
        Value* starts = b.compute({axis.output}, [&](const Exprs& i) { return round_down(axis.scaled(i[0])); });
        Value* weights = b.compute({axis.output, taps}, [&](const Exprs& i) {
          const Expr pixel = load(starts, {i[0]}) + as_float(i[1]);
          return maximum(minimum(pixel + 1, axis.scaled(i[0] + 1)) - maximum(pixel, axis.scaled(i[0])), 0) / axis.scale;
        });
        return Spans{starts, weights, SkippedTaps::ZeroWeights};
      }));
}

struct SamplingKernel {
  std::string_view name;
  double radius;
  // The kernel's weight at a distance that is within its radius.
  Expr (*weight)(const Expr& x, double radius);
};

Expr lanczos(const Expr& x, double radius) {
  const Expr angle = x * std::numbers::pi;
  const Expr weight = unary(ExprKind::Sin, angle) * unary(ExprKind::Sin, angle / radius) * radius / (angle * angle);
  return select(less_equal(x, 1e-3), one(DType::F32), weight);
}

constexpr SamplingKernel kSamplingKernels[] = {
    {"lanczos1", 1, lanczos},
    {"lanczos3", 3, lanczos},
    {"lanczos5", 5, lanczos},
    {"gaussian", 1.5,
     [](const Expr& x, double radius) { return as_float(less(x, radius)) * unary(ExprKind::Exp, x * x * -2); }},
    {"box", 1, [](const Expr& x, double) { return (as_float(less(x, 0.5)) + as_float(less_equal(x, 0.5))) * 0.5; }},
    {"triangle", 1, [](const Expr& x, double) { return 1 - x; }},
    {"keyscubic", 2, [](const Expr& x, double) { return cubic(x, -0.5); }},
    {"mitchellcubic", 2,
     [](const Expr& x, double) {
       return select(less(x, 1), (x * 21 - 36) * x * x + 16, ((x * -7 + 36) * x - 60) * x + 32) / 18;
     }},
};

const SamplingKernel& sampling_kernel(OpContext& ctx) {
  const auto name = ctx.node().get<std::string>("kernel_type", "lanczos3");
  for (const SamplingKernel& kernel : kSamplingKernels) {
    if (kernel.name == name) return kernel;
  }
  ctx.fail(fmt::format("'{}' is not a kernel_type", name));
}

void import_scale_and_translate(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Shape shape = resized_shape(ctx, 1);
  const SamplingKernel& kernel = sampling_kernel(ctx);
  const Values pairs = typed_inputs(ctx, 2, 2, type_set(DType::F32));
  for (Value* pair : pairs) require_same_shape(ctx, pair->shape(), {2}, "the scale, the translation and a pair");
  ctx.set_output(
      0, resample(ctx, [&](int axis) {
        const Expr size = ctx.input_shape(0)[axis];
        ctx.require(greater(load(pairs[0], {axis - 1}), 0), "the scale must be positive");
        const Expr step = 1 / load(pairs[0], {axis - 1});
        const Expr stretch = ctx.node().get<bool>("antialias", true) ? maximum(step, 1) : one(DType::F32);
        const Expr reach = stretch * kernel.radius;
        Value* centres = b.compute({shape[axis]}, [&](const Exprs& i) {
          return rounded_product(as_float(i[0]) + 0.5, step) - rounded_product(step, load(pairs[1], {axis - 1}));
        });
        const auto is_inside = [&](const Expr& centre) {
          return less_equal(0, centre) & less_equal(centre, as_float(size));
        };
        Value* starts = map_elements(b, centres, [&](const Expr& x) {
          return select(is_inside(x), maximum(round_up(x - reach - 0.5), 0), zero(DType::F32));
        });
        const Expr taps = clamp(cast(DType::I64, round_up(reach) * 2 + 1), 1, size);
        Value* weights = b.compute({shape[axis], taps}, [&](const Exprs& i) {
          const Expr centre = load(centres, {i[0]});
          const Expr distance = magnitude((load(starts, {i[0]}) + as_float(i[1]) + 0.5 - centre) * (1 / stretch));
          const Expr counts = less_equal(distance, kernel.radius) & is_inside(centre);
          return select(counts, kernel.weight(distance, kernel.radius), zero(DType::F32));
        });
        return renormalize(b, {starts, weights, SkippedTaps::PastTheEnd}, size);
      }));
}

void import_crop_and_resize(OpContext& ctx) {
  Builder& b = ctx.builder();
  Shape shape = resized_shape(ctx, 3);
  Value* image = ctx.input(0);
  const bool takes_nearest = ctx.choice_attr("method", {"bilinear", "nearest"}) == 1;
  Value* owners = ctx.input_of_rank(2, 1);
  Value* boxes = typed_input(ctx, 1, type_set(DType::F32));
  shape[0] = require_same_shape(ctx, boxes->shape(), {owners->size(0), 4}, "the boxes and four numbers a box")[0];
  require_indices(ctx, owners, image->size(0));
  ctx.require_all(boxes->shape(), [&](const Exprs& i) { return is_finite(load(boxes, i)); }, "a box is not finite");

  const auto last_pixel = [&](int axis) { return as_float(image->size(axis) - 1); };
  const auto points_along = [&](int axis) {
    return b.compute({shape[0], shape[axis]}, [&](const Exprs& i) {
      const Expr from = load(boxes, {i[0], axis - 1}), to = load(boxes, {i[0], axis + 1});
      const Expr step = (to - from) * last_pixel(axis) / as_float(shape[axis] - 1);
      // Rounding decides whether a box's edge is inside the image, so each product is rounded on its own, as in
      // TensorFlow's own builds.
      const Expr point = rounded_product(from, last_pixel(axis)) + rounded_product(as_float(i[1]), step);
      return select(greater(shape[axis], 1), point, rounded_product((from + to) * 0.5, last_pixel(axis)));
    });
  };
  Value* ys = points_along(1);
  Value* xs = points_along(2);
  const auto neighbours = [&](Value* points, int axis) {
    return Neighbours(b, takes_nearest ? map_elements(b, points, round_half_up) : points, image->size(axis));
  };
  const Neighbours rows = neighbours(ys, 1), columns = neighbours(xs, 2);
  ctx.set_output(0, b.compute(shape, [&](const Exprs& i) {
    const Exprs row = {i[0], i[1]}, column = {i[0], i[2]};
    const auto pixel = [&](const Expr& y, const Expr& x) {
      return as_float(load(image, {load(owners, {i[0]}), y, x, i[3]}));
    };
    const Expr element =
        takes_nearest ? pixel(load(rows.low, row), load(columns.low, column)) : rows.blend(row, [&](const Expr& y) {
          return columns.blend(column, [&](const Expr& x) { return pixel(y, x); });
        });
    const auto is_inside = [&](const Expr& point, int axis) {
      return less_equal(0, point) & less_equal(point, last_pixel(axis));
    };
    return select(is_inside(load(ys, row), 1) & is_inside(load(xs, column), 2), element,
                  real(DType::F32, ctx.node().get<double>("extrapolation_value", 0)));
  }));
}

}  // namespace

void add_resize_ops(OpTable& table) {
  table.begin_family("Images");
  table.add({"ResizeBilinear"}, import_resize_bilinear);
  table.add({"ResizeNearestNeighbor"}, import_resize_nearest);
  table.add({"ResizeBicubic"}, import_resize_bicubic);
  table.add({"ResizeArea"}, import_resize_area);
  table.add({"ScaleAndTranslate"}, import_scale_and_translate);
  table.add({"CropAndResize"}, import_crop_and_resize);
}

}  // namespace ingot::tf
