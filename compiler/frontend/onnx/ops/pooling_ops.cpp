// Pooling over windows and over whole images.
#include <algorithm>

#include "compiler/frontend/onnx/ops/window_attributes.h"
#include "compiler/tensor/pooling.h"

namespace ingot::onnx {

using namespace ir;

namespace {

struct Pool {
  // Channels last.
  Value* image;
  WindowSpec spec;
  Window window;
};

Pool read_pool(OpContext& ctx, TypeSet types) {
  Value* image = channels_last(ctx, typed_input(ctx, 0, types));
  ctx.get<Ints>("kernel_shape");
  const WindowSpec spec = read_window(ctx, spatial_ints(ctx, "kernel_shape", image->rank() - 2, 1));
  if (!ctx.flag("ceil_mode") || spec.padding != WindowPadding::Explicit)
    return {image, spec, slide_window(ctx, image->shape(), spec)};

  // A last window may hang over the end, but must not start in the padding there.
  WindowSpec longer = spec;
  for (size_t n = 0; n < spec.taps.size(); ++n) {
    const Expr span = (spec.taps[n] - 1) * spec.dilations[n] + 1;
    longer.after[n] = minimum(spec.after[n] + spec.strides[n] - 1, maximum(span - 1, spec.after[n]));
  }
  Window window = slide_window(ctx, image->shape(), longer);
  for (WindowAxis& axis : window.axes) {
    axis.is_padded =
        !axis.before.is_zero() || !less_equal((axis.output - 1) * axis.stride + axis.span(), axis.input).is_true();
  }
  return {image, spec, window};
}

void import_max_pool(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Pool given = read_pool(ctx, kFloats | kEightBits);
  Value* maxima = pool(b, Reducer::Max, given.image, given.window);
  ctx.set_output(0, channels_first(ctx, maxima));
  const bool is_column_major = ctx.flag("storage_order");
  if (!ctx.wants_output(1)) return;
  const auto in_storage_order = [&](const Exprs& items) {
    Exprs spatial = axes_between(items, 1, static_cast<int>(items.size()) - 1);
    if (is_column_major) std::ranges::reverse(spatial);
    return join_axes({{items.front(), items.back()}, spatial});
  };
  Value* places = places_of_maxima(b, given.image, given.window, maxima, [&](const Exprs& source) {
    return flatten_index(in_storage_order(source), in_storage_order(given.image->shape()));
  });
  ctx.set_output(1, channels_first(ctx, places));
}

void import_average_pool(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Pool given = read_pool(ctx, kFloats);
  Window counted = given.window;
  if (ctx.flag("count_include_pad")) {
    // What ceil_mode adds beyond the padding still does not count.
    for (size_t n = 0; n < counted.axes.size(); ++n) {
      WindowAxis& axis = counted.axes[n];
      axis.input = axis.input + axis.before + given.spec.after[n];
      axis.before = 0;
      axis.is_padded = axis.is_padded && given.spec.padding == WindowPadding::Explicit && ctx.flag("ceil_mode");
    }
  }
  ctx.set_output(0, channels_first(ctx, average_pool(b, given.image, given.window, counted)));
}

// (sum of |x| ^ p) ^ (1 / p), where `sum` adds up a tensor like x.
Value* p_norms(OpContext& ctx, Value* x, FunctionRef<Value*(Value*)> sum) {
  const auto p = static_cast<double>(ctx.get<int64_t>("p", 2));
  const auto raised = [](const Expr& base, double exponent) { return real_power(base, real(base.dtype(), exponent)); };
  Value* sums =
      sum(map_elements(ctx.builder(), x, [&](const Expr& e) { return raised(unary(ExprKind::Abs, widen(e)), p); }));
  return map_elements(ctx.builder(), sums, [&](const Expr& total) { return cast(x->dtype(), raised(total, 1 / p)); });
}

void import_lp_pool(OpContext& ctx) {
  const Pool given = read_pool(ctx, kFloats);
  const auto sum = [&](Value* terms) { return pool(ctx.builder(), Reducer::Sum, terms, given.window); };
  ctx.set_output(0, channels_first(ctx, p_norms(ctx, given.image, sum)));
}

Reduction over_space(OpContext& ctx, Value* image) {
  require_min_rank(ctx, image, 3);
  return {ctx, image, axis_range(2, image->rank()), true};
}

void import_global_lp_pool(OpContext& ctx) {
  ctx.set_output(0, p_norms(ctx, typed_input(ctx, 0, kFloats),
                            [&](Value* terms) { return over_space(ctx, terms).apply(Reducer::Sum); }));
}

void import_max_unpool(OpContext& ctx) {
  Builder& b = ctx.builder();
  Value* x = typed_input(ctx, 0, kFloats);
  require_min_rank(ctx, x, 3);
  require_same_shape(ctx, x->shape(), ctx.input_shape(1), "the values and the indices");
  const WindowSpec spec = read_window(ctx, spatial_ints(ctx, "kernel_shape", x->rank() - 2, 1));
  Shape shape = ctx.input_shape(0);
  if (ctx.has_input(2)) {
    shape = ctx.input_sizes(2);
    if (std::ssize(shape) != x->rank()) ctx.fail("the output's shape must have the input's rank");
  } else {
    for (size_t n = 0; n < spec.taps.size(); ++n) {
      const Expr padded = (shape[n + 2] - 1) * spec.strides[n] + spec.taps[n];
      shape[n + 2] = require_size(ctx, padded - spec.before[n] - spec.after[n], "the result's size");
    }
  }
  Value* zeros = b.fill({require_size(ctx, product(shape), "the number of elements")}, zero(x->dtype()));
  Value* positions = b.reshape(ctx.input(1), {product(x->shape()), 1});
  ctx.set_output(0, b.reshape(scatter_nd(ctx, zeros, positions, flatten(b, x), merges::replace), shape));
}

}  // namespace

void add_pooling_ops(OpTable& table) {
  table.begin_family("Pooling");
  table.add({"MaxPool"}, import_max_pool, {.keeps_levels = true});
  table.add({"AveragePool"}, import_average_pool);
  table.add({"LpPool"}, import_lp_pool);
  table.add({"GlobalMaxPool"}, [](OpContext& ctx) {
    ctx.set_output(0, over_space(ctx, typed_input(ctx, 0, kFloats)).apply(Reducer::Max));
  });
  table.add({"GlobalAveragePool"},
            [](OpContext& ctx) { ctx.set_output(0, over_space(ctx, typed_input(ctx, 0, kFloats)).mean()); });
  table.add({"GlobalLpPool"}, import_global_lp_pool);
  table.add({"MaxUnpool"}, import_max_unpool);
}

}  // namespace ingot::onnx
