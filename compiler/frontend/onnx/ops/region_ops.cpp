// Sampling images along grids and in boxes, and choosing among boxes.

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/frontend/onnx/ops/sampling.h"
#include "compiler/tensor/rounding.h"
#include "compiler/tensor/rows.h"
#include "compiler/tensor/suppression.h"

namespace ingot::onnx {

using namespace ir;

namespace {

// Folds a position back into [low, high], as between two mirrors.
Expr reflect(const Expr& x, const Expr& low, const Expr& high) {
  const Expr period = (high - low) * 2, phase = (x - low) % period;
  return select(greater(period, 0), low + minimum(phase, period - phase), low);
}

void import_grid_sample(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* image = channels_last(ctx, typed_input(ctx, 0, kReals));
  Value* grid = typed_input(ctx, 1, kFloats, image->rank());
  const int count = image->rank() - 2;
  if (count > 3) ctx.refuse("more than 3 spatial axes are not supported", "sample one slice at a time");
  ctx.require_equal(grid->size(-1), count, "the grid's last size and the number of spatial axes");
  ctx.require_equal(grid->size(0), image->size(0), "the batch sizes");
  const std::string_view mode = ctx.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const std::string_view padding = ctx.choice("padding_mode", {"zeros", "border", "reflection"});
  const bool aligns_corners = ctx.flag("align_corners"), is_cubic = mode.ends_with("cubic");
  const DType real_type = is_float(image->dtype()) ? widened(image->dtype()) : DType::F64;

  const auto keep_inside = [&](const Expr& x, const Expr& last) {
    if (padding == "zeros") return x;
    const Expr margin = real(real_type, aligns_corners ? 0 : 0.5);
    return clamp(padding == "border" ? x : reflect(x, -margin, last + margin), 0, last);
  };
  Value* samples = b.compute(with_axis(grid->shape(), count + 1, image->size(-1)), [&](const Exprs& i) {
    std::vector<Taps> axes;
    for (int n = 0; n < count; ++n) {
      // The grid has the last axis first, and goes from -1 to 1.
      const Expr size = cast(real_type, image->size(n + 1));
      const Expr fraction = cast(real_type, load(grid, with_axis(i, count + 1, count - 1 - n))) + 1;
      const Expr point = aligns_corners ? fraction / 2 * (size - 1) : (rounded_product(fraction, size) - 1) / 2;
      Taps& taps =
          axes.emplace_back(is_cubic ? cubic_taps(point)
                                     : (mode == "nearest" ? nearest_taps : linear_taps)(keep_inside(point, size - 1)));
      for (Expr& position : taps.positions) {
        if (is_cubic) position = cast(DType::I64, keep_inside(cast(real_type, position), size - 1));
      }
    }
    const auto pixel = [&](const Exprs& at) {
      return cast(real_type, read_or_zero(image, join_axes({{i[0]}, at, {i.back()}})));
    };
    return cast(image->dtype(), blend(axes, pixel));
  });
  ctx.set_output(0, channels_first(ctx, samples));
}

void import_affine_grid(OpContext& ctx) {
  Value* theta = typed_input(ctx, 0, kFloats);
  const Shape sizes = ctx.input_sizes(1);
  const int count = static_cast<int>(sizes.size()) - 2;
  if (count != 2 && count != 3) ctx.fail("the size must have 4 or 5 elements");
  require_same_shape(ctx, theta->shape(), {sizes[0], count, count + 1}, "the matrices and what the size needs");
  const bool aligns_corners = ctx.flag("align_corners");
  const DType wide = widened(theta->dtype());
  ctx.set_output(0, ctx.builder().compute(join_axes({remove_axis(sizes, 1), {count}}), [&](const Exprs& i) {
    Expr sum = widen(load(theta, {i[0], i.back(), count}));
    for (int n = 0; n < count; ++n) {
      const Expr position = cast(wide, i[count - n]), size = cast(wide, sizes[count + 1 - n]);
      const Expr fraction = aligns_corners ? position / maximum(size - 1, 1) : (position + 0.5) / size;
      sum = sum + widen(load(theta, {i[0], i.back(), n})) * (fraction * 2 - 1);
    }
    return cast(theta->dtype(), sum);
  }));
}

// Each cell of a box pools a grid of bilinear samples.
class RoiAlign {
 public:
  explicit RoiAlign(OpContext& ctx) : ctx_(ctx), b_(ctx.builder()), boxes_(typed_inputs(ctx, 0, 2, kFloats)[1]) {
    ctx.input_of_rank(0, 4);
    image_ = channels_last(ctx, ctx.input(0));
    owners_ = ctx.input_of_rank(2, 1);
    require_same_shape(ctx, boxes_->shape(), {owners_->size(0), 4}, "the boxes and four numbers a box");
    require_indices(ctx, owners_, image_->size(0));
    ctx.require_all(
        boxes_->shape(), [&](const Exprs& i) { return less(unary(ExprKind::Abs, widen(load(boxes_, i))), 1e7); },
        "a box is not finite, or far too large");
  }

  Value* build() {
    const Axis rows = read_axis("output_height", 1), columns = read_axis("output_width", 0);
    const bool takes_max = ctx_.choice("mode", {"avg", "max"}) == "max";
    const Shape shape = {owners_->size(0), rows.cells, columns.cells, image_->size(-1)};
    Value* totals = b_.compute(shape, [&](const Exprs& i) {
      const Exprs k = inner_indices({rows.most_samples, columns.most_samples});
      const Taps ys = taps(rows, i[0], i[1], k[0], image_->size(1)),
                 xs = taps(columns, i[0], i[2], k[1], image_->size(2));
      const Reducer reducer = takes_max ? Reducer::Max : Reducer::Sum;
      const Expr identity = reducer_identity(reducer, widened(image_->dtype()));
      Expr sample = identity;
      for (const int corner : {0, 1, 2, 3}) {
        const Expr pixel = read_or_zero(
            image_, {to_size(load(owners_, {i[0]})), ys.positions[corner / 2], xs.positions[corner % 2], i[3]});
        sample = combine(reducer, sample, pixel * ys.weights[corner / 2] * xs.weights[corner % 2]);
      }
      const Expr is_used = less(k[0], load(rows.samples, {i[0]})) & less(k[1], load(columns.samples, {i[0]}));
      return reduce(reducer, k, when(is_used, sample, identity));
    });
    return b_.compute(shape, [&](const Exprs& i) {
      const Expr count = load(rows.samples, {i[0]}) * load(columns.samples, {i[0]}), total = load(totals, i);
      const Expr pooled = takes_max ? total : total / cast(total.dtype(), count);
      return cast(image_->dtype(), select(greater(count, 0), pooled, zero(total.dtype())));
    });
  }

 private:
  // The vectors have an element for each box.
  struct Axis {
    Expr cells, most_samples;
    Value *start, *cell_size, *samples;
  };

  Axis read_axis(std::string_view cells_attribute, int coordinate) {
    const std::string_view name = "coordinate_transformation_mode";
    const bool has_half_pixels = (ctx_.opset() >= 16 || ctx_.has(name)) &&
                                 ctx_.choice(name, {"half_pixel", "output_half_pixel"}) == "half_pixel";
    const auto ratio = ctx_.get<int64_t>("sampling_ratio", 0);
    const auto edge = [&](const Exprs& i, int side) {
      return widen(load(boxes_, {i[0], coordinate + 2 * side})) * ctx_.get<double>("spatial_scale", 1) -
             (has_half_pixels ? 0.5 : 0);
    };
    ctx_.ignore({"spatial_scale"});
    Axis axis{require_size(ctx_, ctx_.get<int64_t>(cells_attribute, 1), "the number of cells")};
    axis.start = b_.compute(owners_->shape(), [&](const Exprs& i) { return edge(i, 0); });
    axis.cell_size = b_.compute(owners_->shape(), [&](const Exprs& i) {
      const Expr size = edge(i, 1) - edge(i, 0);
      return (has_half_pixels ? size : maximum(size, 1)) / cast(size.dtype(), axis.cells);
    });
    axis.samples = map_elements(b_, axis.cell_size, [&](const Expr& size) {
      return ratio > 0 ? Expr(ratio) : maximum(cast(DType::I64, round_up(size)), 0);
    });
    const Expr most = ratio > 0 ? Expr(ratio) : maximum(load(reduce_axis(b_, Reducer::Max, axis.samples, 0)), 0);
    axis.most_samples = require_size(ctx_, most, "the number of samples");
    return axis;
  }

  // A sample up to a pixel outside the image takes the edge, and one further out is 0.
  static Taps taps(const Axis& axis, const Expr& box, const Expr& cell, const Expr& sample, const Expr& size) {
    const Expr step = load(axis.cell_size, {box});
    const DType dtype = step.dtype();
    const Expr point = load(axis.start, {box}) + cast(dtype, cell) * step +
                       (cast(dtype, sample) + 0.5) * step / cast(dtype, load(axis.samples, {box}));
    Taps taps = linear_taps(clamp(point, 0, cast(dtype, size - 1)));
    for (Expr& weight : taps.weights)
      weight = select(less(point, -1) | greater(point, cast(dtype, size)), zero(dtype), weight);
    return taps;
  }

  OpContext& ctx_;
  Builder& b_;
  Value *boxes_, *image_, *owners_;
};

// Gives a row of [image, class, box] for each box that is kept.
void import_suppression(OpContext& ctx) {
  Builder& b = ctx.builder();
  typed_inputs(ctx, 0, 2, type_set(DType::F32));
  Value* boxes = ctx.input(0);
  Value* scores = ctx.input_of_rank(1, 3);
  const Expr images = scores->size(0), classes = scores->size(1), count = scores->size(2);
  require_same_shape(ctx, boxes->shape(), {images, count, 4}, "the boxes and the scores");
  if (ctx.flag("center_point_box")) {
    boxes = b.compute(boxes->shape(), [&](const Exprs& i) {
      const Expr centre = load(boxes, with_axis(i, 2, i[2] % 2)), half = load(boxes, with_axis(i, 2, i[2] % 2 + 2)) / 2;
      return select(less(i[2], 2), centre - half, centre + half);
    });
  }
  const Expr most = b.uniform(clamp(scalar_or(ctx, 2, 0), 0, kMaxSize));
  const Thresholds thresholds{scalar_or(ctx, 3, zero(DType::F32)), scalar_or(ctx, 4, no_threshold())};
  const Selection kept = suppress_boxes(ctx, boxes, b.reshape(scores, {images * classes, count}), most, thresholds);
  Value* is_kept =
      b.compute(kept.boxes->shape(), [&](const Exprs& i) { return less(i[1], to_size(load(kept.counts, {i[0]}))); });
  ctx.set_output(0, compact(b, is_kept, DType::I64, {3}, [&](const Exprs& i) {
                   return pick({i[0] / classes, i[0] % classes, to_size(load(kept.boxes, {i[0], i[1]}))}, i[2]);
                 }));
}

}  // namespace

void add_region_ops(OpTable& table) {
  table.begin_family("Images");
  table.add({"GridSample"}, import_grid_sample, {"At most 3 spatial axes."});
  table.add({"AffineGrid"}, import_affine_grid);
  table.add({"RoiAlign"}, [](OpContext& ctx) { ctx.set_output(0, channels_first(ctx, RoiAlign(ctx).build())); });
  table.add({"NonMaxSuppression"}, import_suppression);
}

}  // namespace ingot::onnx
