// Resize and Upsample, one axis after another. Positions are worked out in f32, as ONNX Runtime does.
#include <cmath>

#include "compiler/frontend/onnx/ops/common.h"
#include "compiler/tensor/resize.h"
#include "compiler/tensor/rounding.h"

namespace ingot::onnx {

using namespace ir;

namespace {

Expr as_float(const Expr& x) { return cast(DType::F32, x); }

struct ScaledAxis {
  Expr input, output, scale;
  // The part of the axis to take, as fractions.
  Expr start, end;
};

// Exporters write an empty tensor for an input that they leave out.
bool is_given(OpContext& ctx, int index) { return ctx.has_input(index) && !product(ctx.input_shape(index)).is_zero(); }

Exprs float_list(OpContext& ctx, Value* list, size_t count) {
  if (!is_float(list->dtype())) ctx.fail("scales and regions must be floats");
  require_same_shape(ctx, list->shape(), {count}, "the scales or the region, and what the axes need");
  Exprs items;
  for (size_t n = 0; n < count; ++n) items.push_back(ctx.builder().uniform(as_float(load(list, {n}))));
  return items;
}

// size * scale, rounded down.
Expr scaled_size(OpContext& ctx, const Expr& size, const Expr& scale) {
  ctx.require(greater(scale, 0), "a scale must be positive");
  if (scale.is_constant()) {
    // Whole factors and halvings stay integer arithmetic, which the builder can reason about.
    const double factor = bits_to_double(DType::F32, scale.bits());
    for (const int64_t parts : {1, 2, 4, 8}) {
      const double whole = factor * static_cast<double>(parts);
      if (whole == std::floor(whole) && whole < 1 << 20)
        return require_size(ctx, size * static_cast<int64_t>(whole) / parts, "a scaled size");
    }
  }
  return require_size(ctx, cast(DType::I64, as_float(size) * scale), "a scaled size");
}

class Resize {
 public:
  // Before opset 11, as for Upsample, there is only the mode.
  explicit Resize(OpContext& ctx)
      : ctx_(ctx),
        b_(ctx.builder()),
        is_old_(ctx.node().op == "Upsample" || ctx.opset() < 11),
        mode_(ctx.choice("mode", {"nearest", "linear", "bilinear", "cubic"})),
        transformation_(is_old_
                            ? "asymmetric"
                            : ctx.choice("coordinate_transformation_mode",
                                         {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                          "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        rounding_(ctx.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        antialiases_(ctx.flag("antialias")),
        excludes_outside_(ctx.flag("exclude_outside")),
        cubic_coefficient_(ctx.get<double>("cubic_coeff_a", -0.75)),
        extrapolation_(ctx.get<double>("extrapolation_value", 0)) {}

  Value* build() {
    Value* x = typed_input(ctx_, 0, mode_ == "nearest" ? kReals | kBools : kReals);
    const DType dtype = x->dtype();
    const std::vector<ScaledAxis> axes = read_axes();
    std::vector<Value*> points(axes.size());
    for (size_t n = 0; n < axes.size(); ++n) {
      const ScaledAxis& axis = axes[n];
      if (axis.input == axis.output && axis.scale == one(DType::F32) && axis.start == zero(DType::F32) &&
          axis.end == one(DType::F32))
        continue;
      ctx_.require(greater(axis.input, 0) | equal(axis.output, 0), "an empty axis cannot be resized");
      points[n] = b_.compute({axis.output}, [&](const Exprs& i) { return source(axis, as_float(i[0])); });
    }
    Value* y = mode_ == "nearest" ? pick_nearest(x, axes, points) : interpolate(x, axes, points);
    return b_.compute(y->shape(), [&](const Exprs& i) {
      Expr is_inside = boolean(true);
      for (size_t n = 0; n < axes.size() && crops(); ++n) {
        if (points[n])
          is_inside = is_inside & less_equal(0, load(points[n], {i[n]})) &
                      less_equal(load(points[n], {i[n]}), as_float(axes[n].input - 1));
      }
      const Expr element = is_integer(dtype) && mode_ != "nearest" ? round_half_even(load(y, i)) : load(y, i);
      return select(is_inside, cast(dtype, element), cast(dtype, real(DType::F32, extrapolation_)));
    });
  }

 private:
  bool crops() const { return transformation_ == "tf_crop_and_resize"; }

  std::vector<ScaledAxis> read_axes() {
    const Shape from = ctx_.input_shape(0);
    const int rank = static_cast<int>(from.size());
    const Exprs listed = ctx_.has("axes") ? to_shape(ctx_.get<Ints>("axes")) : axis_range(0, rank);
    flag_axes(ctx_, listed, rank);
    const int scales_input = is_old_ ? 1 : 2;
    Value* factors = ctx_.has("scales")             ? b_.constant(ctx_.attribute_as_array("scales"))
                     : is_given(ctx_, scales_input) ? ctx_.input(scales_input)
                                                    : nullptr;
    const bool has_sizes = !factors || is_given(ctx_, 3);
    const Exprs given = has_sizes ? ctx_.input_sizes(3) : float_list(ctx_, factors, listed.size());
    if (given.size() != listed.size()) ctx_.fail("there must be a size for each axis");
    const Exprs region = crops() && is_given(ctx_, 1) ? float_list(ctx_, ctx_.input(1), 2 * listed.size()) : Exprs();

    std::vector<ScaledAxis> axes;
    for (const Expr& size : from) axes.push_back({size, size, one(DType::F32), zero(DType::F32), one(DType::F32)});
    std::vector<ScaledAxis*> chosen;
    for (size_t n = 0; n < listed.size(); ++n) {
      ScaledAxis& axis = *chosen.emplace_back(&axes[*normalize_axis(ctx_, listed[n], rank).as_int()]);
      axis.output = has_sizes ? given[n] : scaled_size(ctx_, axis.input, given[n]);
      if (!has_sizes || axis.output != axis.input)
        axis.scale = has_sizes ? as_float(axis.output) / as_float(axis.input) : given[n];
      if (!region.empty()) std::tie(axis.start, axis.end) = std::pair(region[n], region[n + listed.size()]);
    }
    const std::string_view policy = ctx_.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    if (has_sizes && policy != "stretch" && !chosen.empty())
      keep_aspect_ratio(chosen, policy == "not_larger" ? Reducer::Min : Reducer::Max);
    return axes;
  }

  void keep_aspect_ratio(const std::vector<ScaledAxis*>& axes, Reducer chooser) {
    Expr scale = axes[0]->scale;
    for (const ScaledAxis* axis : axes) scale = combine(chooser, scale, axis->scale);
    for (ScaledAxis* axis : axes) {
      axis->scale = scale;
      axis->output =
          require_size(ctx_, cast(DType::I64, round_half_up(scale * as_float(axis->input))), "a scaled size");
    }
  }

  // Where a position of the result lies in the input.
  Expr source(const ScaledAxis& axis, const Expr& x) const {
    const Expr last = as_float(axis.input - 1), is_single = less_equal(axis.output, 1), none = zero(DType::F32);
    if (transformation_ == "asymmetric") return x / axis.scale;
    if (transformation_ == "align_corners") return select(is_single, none, x * last / as_float(axis.output - 1));
    if (crops()) {
      const Expr along =
          rounded_product(axis.start, last) + x * (axis.end - axis.start) * last / as_float(axis.output - 1);
      return select(is_single, (axis.start + axis.end) * 0.5 * last, along);
    }
    const Expr centre = (x + 0.5) / axis.scale;
    if (transformation_ == "tf_half_pixel_for_nn") return centre;
    if (transformation_ == "pytorch_half_pixel") return select(is_single, none, centre - 0.5);
    if (transformation_ == "half_pixel") return centre - 0.5;
    // ONNX Runtime adds these in f64, which decides where a tie falls.
    const Expr width = as_float(axis.input);
    const Expr offset = width / 2 * (1 - as_float(axis.output) / (axis.scale * width));
    return as_float(cast(DType::F64, offset) + (cast(DType::F64, x) + 0.5) / cast(DType::F64, axis.scale) - 0.5);
  }

  Expr nearest(const ScaledAxis& axis, const Expr& point) const {
    if (is_old_) return select(less(axis.scale, 1), round_up(point), round_down(point));
    if (rounding_ == "floor") return round_down(point);
    if (rounding_ == "ceil") return round_up(point);
    return rounding_ == "round_prefer_ceil" ? round_half_up(point) : -round_half_up(-point);
  }

  Value* pick_nearest(Value* x, const std::vector<ScaledAxis>& axes, Values sources) const {
    Shape shape;
    for (size_t n = 0; n < axes.size(); ++n) {
      shape.push_back(axes[n].output);
      if (sources[n])
        sources[n] = map_elements(
            b_, sources[n], [&](const Expr& point) { return to_position(nearest(axes[n], point), axes[n].input); });
    }
    return b_.compute(shape, [&](const Exprs& i) {
      Exprs position = i;
      for (size_t n = 0; n < axes.size(); ++n) {
        if (sources[n]) position[n] = load(sources[n], {i[n]});
      }
      return load(x, position);
    });
  }

  Value* interpolate(Value* x, const std::vector<ScaledAxis>& axes, const Values& points) const {
    x = cast_tensor(b_, x->dtype() == DType::F64 ? DType::F64 : DType::F32, x);
    for (size_t n = 0; n < axes.size(); ++n) {
      if (points[n]) x = resample_axis(b_, x, static_cast<int>(n), spans(axes[n], points[n]));
    }
    return x;
  }

  // Antialiasing stretches the kernel over as many pixels as shrink into one.
  Spans spans(const ScaledAxis& axis, Value* points) const {
    const int radius = mode_ == "cubic" ? 2 : 1;
    const Expr squeeze = antialiases_ ? minimum(axis.scale, 1) : one(DType::F32);
    const Expr reach = b_.uniform(clamp(cast(DType::I64, round_up(radius / squeeze)), 1, kMaxSize / 2));
    Spans spans{map_elements(b_, points, [&](const Expr& point) { return round_down(point) - as_float(reach - 1); }),
                nullptr, SkippedTaps::ZeroWeights};
    spans.weights = b_.compute({axis.output, reach * 2}, [&](const Exprs& i) {
      const Expr distance =
          unary(ExprKind::Abs, load(spans.starts, {i[0]}) + as_float(i[1]) - load(points, {i[0]})) * squeeze;
      return select(less(distance, radius), radius == 2 ? cubic(distance, cubic_coefficient_) : 1 - distance,
                    zero(DType::F32));
    });
    if (excludes_outside_) return renormalize(b_, spans, axis.input);
    if (!antialiases_) return spans;
    Value* totals = reduce_axis(b_, Reducer::Sum, spans.weights, 1);
    spans.weights = b_.compute(spans.weights->shape(),
                               [&](const Exprs& i) { return load(spans.weights, i) / load(totals, {i[0]}); });
    return spans;
  }

  OpContext& ctx_;
  Builder& b_;
  bool is_old_;
  std::string_view mode_, transformation_, rounding_;
  bool antialiases_, excludes_outside_;
  double cubic_coefficient_, extrapolation_;
};

}  // namespace

void add_resize_ops(OpTable& table) {
  table.begin_family("Images");
  table.add({"Resize", "Upsample"}, [](OpContext& ctx) { ctx.set_output(0, Resize(ctx).build()); });
}

}  // namespace ingot::onnx
