// Pooling, and the extraction of patches.
#include "compiler/frontend/tensorflow/ops/layout.h"
#include "compiler/tensor/pooling.h"

namespace ingot::tf {

using namespace ir;

namespace {

Window pooling_window(OpContext& ctx, const Layout& layout, Value* image, const Exprs& sizes, const Exprs& strides) {
  const Exprs taps = layout.spatial(sizes, "the window");
  const Window window = slide_window(ctx, layout, image->shape(), taps, layout.spatial(strides, "the strides"),
                                     Exprs(taps.size(), Expr(1)));
  if (ctx.node().get<std::string>("padding") == "EXPLICIT") {
    for (const WindowAxis& axis : window.axes) {
      ctx.require(less(axis.before, axis.taps) & less((axis.output - 1) * axis.stride - axis.before, axis.input),
                  "a window lies wholly in the padding");
    }
  }
  return window;
}

Window pooling_window(OpContext& ctx, const Layout& layout, Value* image) {
  const Exprs sizes = layout.attr("ksize");
  return pooling_window(ctx, layout, image, sizes, layout.attr("strides"));
}

Value* max_over_channels(OpContext& ctx, Value* image, const Exprs& sizes, const Exprs& strides) {
  Builder& b = ctx.builder();
  const Expr& run = sizes.back();
  // The window divides the channels, so neither kind of padding adds any.
  ctx.choice_attr("padding", {"VALID", "SAME"});
  for (int axis = 0; axis < 3; ++axis) {
    ctx.require(equal(sizes[axis], 1) & equal(strides[axis], 1), "cannot pool over channels and space at once");
  }
  ctx.require(equal(run, strides.back()) & equal(image->size(-1) % run, 0),
              "a window of {} channels must equal its stride and divide the {} channels", {run, image->size(-1)});
  Value* runs = b.reshape(image, join_axes({remove_axis(image->shape(), 3), {image->size(-1) / run, run}}));
  return reduce_axis(b, Reducer::Max, runs, 4);
}

// TensorFlow's padding is the lowest finite value, and its kernels pass over NaN. The two-dimensional one also starts
// from that value, so it passes over -inf too.
Value* window_maxima(Builder& b, Value* image, const Window& window) {
  const Expr lowest = from_bits(image->dtype(), lowest_bits(image->dtype()));
  const Expr start = image->rank() == 4 ? lowest : reducer_identity(Reducer::Max, image->dtype());
  return b.compute(window.output_shape(image->size(0), {image->size(-1)}), [&](const Exprs& i) {
    const Exprs tap = inner_indices(window.taps());
    const Expr element = window.read(image, i, tap, i.back(), lowest);
    return reduce(Reducer::Max, tap, is_float(image->dtype()) ? merges::keep_greatest(start, element) : element);
  });
}

ImportOp max_pool(int rank) {
  return [=](OpContext& ctx) {
    const Layout layout(ctx, rank);
    Value* image = layout.input(0, kReals);
    const bool is_fed = ctx.node().op == "MaxPoolV2";
    const Exprs sizes = is_fed ? layout.reorder(ctx.input_sizes(1), "the window") : layout.attr("ksize");
    const Exprs strides = is_fed ? layout.reorder(ctx.input_sizes(2), "the strides") : layout.attr("strides");
    if (rank == 4 && sizes.back().as_int() > 1)
      return layout.set_output(0, max_over_channels(ctx, image, sizes, strides));
    layout.set_output(0, window_maxima(ctx.builder(), image, pooling_window(ctx, layout, image, sizes, strides)));
  };
}

ImportOp average_pool_op(int rank) {
  return [=](OpContext& ctx) {
    const Layout layout(ctx, rank);
    Value* image = layout.input(0, kFloats);
    layout.set_output(0, average_pool(ctx.builder(), image, pooling_window(ctx, layout, image)));
  };
}

void import_max_pool_with_argmax(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Layout layout(ctx, 4);
  Value* image = layout.input(0, kReals);
  const Window window = pooling_window(ctx, layout, image);
  // Nothing compares greater than a NaN, nor it than anything: it wins if it is first in its window, and never
  // otherwise.
  const Expr least = reducer_identity(Reducer::Max, image->dtype());
  Value* keys = map_elements(b, image, [&](const Expr& x) { return merges::keep_greatest(least, x); });
  Value* maxima = pool(b, Reducer::Max, keys, window);
  const bool with_batch = ctx.node().get<bool>("include_batch_in_index", false);
  const auto place_of = [&](const Exprs& source) {
    return flatten_index(with_batch ? source : with_axis(source, 0, 0), image->shape());
  };
  Value* places = places_of_maxima(b, keys, window, maxima, place_of);
  const auto unless_first_is_nan = [&](Value* usual, FunctionRef<Expr(const Exprs&)> from_first) {
    return b.compute(usual->shape(), [&](const Exprs& i) {
      Exprs first = window.source(i, {0, 0}, i[3]);
      for (Expr& position : first) position = maximum(position, 0);
      return select(equal(load(image, first), load(image, first)), load(usual, i), from_first(first));
    });
  };
  ctx.set_output(0, unless_first_is_nan(maxima, [&](const Exprs& first) { return load(image, first); }));
  ctx.set_output(1, cast_tensor(b, ctx.dtype_attr("Targmax", DType::I64), unless_first_is_nan(places, place_of)));
}

ImportOp extract_patches(int rank) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    const Layout layout(ctx, rank);
    Value* image = layout.input(0, kNumbers | kBools);
    const Exprs taps = layout.spatial_attr("ksizes");
    const Exprs strides = layout.spatial_attr("strides");
    Window window = slide_window(ctx, layout, image->shape(), taps, strides, layout.spatial_attr("rates", true));
    if (rank == 5 && ctx.node().get<std::string>("padding") == "SAME") {
      // TensorFlow centres a volume's windows even where they leave a part of it over.
      for (WindowAxis& axis : window.axes) {
        axis.before = apply(ExprKind::Div, {(axis.output - 1) * axis.stride + axis.span() - axis.input, 2});
      }
    }
    const Shape patch = join_axes({taps, {image->size(-1)}});
    Expr depth = image->size(-1);
    for (const Expr& size : taps) depth = require_size(ctx, depth * size, "the size of a patch");
    Value* patches = b.compute(window.output_shape(image->size(0), patch), [&](const Exprs& i) {
      return window.read(image, i, axes_from(i, rank - 1), i.back(), zero(image->dtype()));
    });
    ctx.set_output(0, b.reshape(patches, window.output_shape(image->size(0), {depth})));
  };
}

}  // namespace

void add_pooling_ops(OpTable& table) {
  table.begin_family("Pooling and patches");
  table.add({"MaxPool"}, max_pool(4));
  table.add({"MaxPoolV2"}, max_pool(4), {"Pooling over channels needs a constant window."});
  table.add({"MaxPool3D"}, max_pool(5),
            {"A NaN is passed over, as in TensorFlow's vector code. Its scalar code, for the elements that are left "
             "over, may keep one."});
  table.add({"MaxPoolWithArgmax"}, import_max_pool_with_argmax, {.outputs = {"output", "argmax"}});
  table.add({"AvgPool"}, average_pool_op(4));
  table.add({"AvgPool3D"}, average_pool_op(5));
  table.add({"ExtractImagePatches"}, extract_patches(4));
  table.add({"ExtractVolumePatches"}, extract_patches(5));
}

}  // namespace ingot::tf
