// The gradients of pooling, and the gradients of those.
#include <cmath>

#include "compiler/frontend/tensorflow/ops/layout.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"
#include "compiler/tensor/pooling.h"
#include "compiler/tensor/rows.h"

namespace ingot::tf {

using namespace ir;

namespace {

// The second version of an op has the window's sizes and strides as inputs 3 and 4.
Window read_window(OpContext& ctx, const Layout& layout, const Shape& image) {
  const bool is_fed = ctx.node().op.ends_with("V2");
  const Exprs sizes = is_fed ? layout.reorder(ctx.input_sizes(3), "the window") : layout.attr("ksize");
  const Exprs strides = is_fed ? layout.reorder(ctx.input_sizes(4), "the strides") : layout.attr("strides");
  const Exprs taps = layout.spatial(sizes, "the window");
  return slide_window(ctx, layout, image, taps, layout.spatial(strides, "the strides"), Exprs(taps.size(), Expr(1)));
}

void require_pooled(OpContext& ctx, const Value* pooled, const Window& window, const Shape& image) {
  require_same_shape(ctx, pooled->shape(), window.output_shape(image[0], {image.back()}),
                     "a pooled tensor and the pooling of the image");
}

using Share = FunctionRef<Expr(const Exprs& pixel, const Exprs& window, const Exprs& tap)>;

// For each pixel, the sum of its shares in the windows that cover it. Unlike a scatter, this has independent elements.
Value* sum_over_windows(Builder& b, const Shape& image, const Window& window, Share share) {
  Shape overlaps;
  for (const WindowAxis& axis : window.axes) overlaps.push_back(ceil_div(axis.taps, axis.stride));
  return b.compute(image, [&](const Exprs& i) {
    const Exprs k = inner_indices(overlaps);
    Exprs place = i, tap;
    Expr covers = boolean(true);
    for (size_t n = 0; n < k.size(); ++n) {
      const WindowAxis& axis = window.axes[n];
      const Expr padded = i[n + 1] + axis.before;
      place[n + 1] = padded / axis.stride - k[n];
      tap.push_back(padded % axis.stride + k[n] * axis.stride);
      covers = covers & in_range(place[n + 1], axis.output) & less(tap[n], axis.taps);
    }
    const Expr term = share(i, place, tap);
    return reduce(Reducer::Sum, k, when(covers, term, zero(term.dtype())));
  });
}

ImportOp average_pool_gradient(int rank) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    const Layout layout(ctx, rank);
    const Shape image = layout.reorder(ctx.input_sizes(0), "the image's shape");
    Value* dy = layout.input(1, kFloats);
    const Window window = read_window(ctx, layout, image);
    require_pooled(ctx, dy, window, image);
    Value* weights = b.compute(axes_between(dy->shape(), 1, rank - 1),
                               [&](const Exprs& i) { return 1 / cast(widened(dy->dtype()), taps_inside(window, i)); });
    Value* sums = sum_over_windows(b, image, window, [&](const Exprs&, const Exprs& place, const Exprs&) {
      return widen(load(dy, place)) * load(weights, axes_between(place, 1, rank - 1));
    });
    layout.set_output(0, cast_tensor(b, dy->dtype(), sums));
  };
}

// A float, since only those have vectors in a reduction. It holds the numbers of a window of up to 2^24 taps.
Expr tap_number(const Window& window, const Exprs& tap) {
  const bool is_small = product(window.taps()).range().high <= 1 << 24;
  return cast(is_small ? DType::F32 : DType::F64, flatten_index(tap, window.taps()));
}

// The number of the first tap of each window that holds its element of `maxima`, or infinity.
Value* winning_taps(Builder& b, Value* image, const Window& window, Value* maxima) {
  return b.compute(maxima->shape(), [&](const Exprs& i) {
    const Exprs tap = inner_indices(window.taps());
    const Exprs source = window.source(i, tap, i.back());
    const Expr element = load(image, source), lost = real(tap_number(window, tap).dtype(), HUGE_VAL);
    const Expr wins = equal(element, load(maxima, i)) | not_equal(element, element);
    return reduce(Reducer::Min, tap, when(window.is_inside(source), select(wins, tap_number(window, tap), lost), lost));
  });
}

// The inputs are the image, its maxima and their gradient.
void import_max_pool_gradient(OpContext& ctx, int rank) {
  Builder& b = ctx.builder();
  const Layout layout(ctx, rank);
  Value* image = layout.input(0, kReals);
  Value* maxima = layout.input(1, type_set(image->dtype()));
  Value* dy = layout.input(2, kReals);
  const Window window = read_window(ctx, layout, image->shape());
  for (const Value* pooled : {maxima, dy}) require_pooled(ctx, pooled, window, image->shape());
  Value* winners = rank == 4 ? winning_taps(b, image, window, pool(b, Reducer::Max, image, window)) : nullptr;
  Value* sums = sum_over_windows(b, image->shape(), window, [&](const Exprs& i, const Exprs& place, const Exprs& tap) {
    // TensorFlow's kernel for volumes gives the whole gradient to each element that is close to the maximum.
    const Expr wins = winners ? equal(load(winners, place), tap_number(window, tap))
                              : less(unary(ExprKind::Abs, load(image, i) - load(maxima, place)), 1e-5);
    return widen(select(wins, load(dy, place), zero(dy->dtype())));
  });
  layout.set_output(0, cast_tensor(b, dy->dtype(), sums));
}

// The inputs are the image, its maxima, and a tensor like the image, from which the winners' elements are picked.
void import_max_pool_second_gradient(OpContext& ctx, int rank) {
  Builder& b = ctx.builder();
  const Layout layout(ctx, rank);
  Value* image = layout.input(0, kReals);
  Value* maxima = layout.input(1, type_set(image->dtype()));
  Value* source = layout.input(2, type_set(image->dtype()));
  require_same_shape(ctx, image->shape(), source->shape(), "the image and the gradient");
  const Window window = read_window(ctx, layout, image->shape());
  require_pooled(ctx, maxima, window, image->shape());
  Value* winners = winning_taps(b, image, window, maxima);
  layout.set_output(0, b.compute(maxima->shape(), [&](const Exprs& i) {
    const Expr winner = cast(DType::I64, load(winners, i));
    return when(less(load(winners, i), HUGE_VAL),
                load(source, window.source(i, unflatten_index(winner, window.taps()), i.back())),
                zero(source->dtype()));
  }));
}

// The inputs are the image, the gradient, and the places of the maxima.
void import_argmax_gradient(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Shape image = b.resolve(ctx.input_of_rank(0, 4)->shape());
  Value *dy = typed_input(ctx, 1, kReals), *places = ctx.input_of_rank(2, 4);
  require_pooled(ctx, places, read_window(ctx, Layout(ctx, 4), image), image);
  const Shape shape = require_same_shape(ctx, dy->shape(), places->shape(), "the gradient and the places");
  const bool has_batch = ctx.node().get("include_batch_in_index", false);
  const Expr span = product(has_batch ? image : axes_from(image, 1));
  require_indices(ctx, places, span);
  Value* sums = accumulate(b, Reducer::Sum, b.fill({product(image)}, zero(dy->dtype())), shape, [&](const Exprs& i) {
    return Write{{to_size(load(places, i)) + (has_batch ? Expr(0) : i[0] * span)}, load(dy, i)};
  });
  ctx.set_output(0, b.reshape(sums, image));
}

}  // namespace

void add_pooling_gradient_ops(OpTable& table) {
  table.begin_family(kGradientFamily);
  table.add({"AvgPoolGrad"}, average_pool_gradient(4));
  table.add({"AvgPool3DGrad"}, average_pool_gradient(5));
  table.add({"MaxPoolGrad", "MaxPoolGradV2"}, [](OpContext& ctx) { import_max_pool_gradient(ctx, 4); });
  table.add({"MaxPool3DGrad"}, [](OpContext& ctx) { import_max_pool_gradient(ctx, 5); });
  table.add({"MaxPoolGradGrad", "MaxPoolGradGradV2"}, [](OpContext& ctx) { import_max_pool_second_gradient(ctx, 4); });
  table.add({"MaxPool3DGradGrad"}, [](OpContext& ctx) { import_max_pool_second_gradient(ctx, 5); });
  table.add({"MaxPoolGradWithArgmax"}, import_argmax_gradient);
}

}  // namespace ingot::tf
