// The gradients of convolutions' filters, and of Dilation2D. Those of their images are the transposed convolutions.
#include "compiler/frontend/tensorflow/ops/layout.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"
#include "compiler/tensor/pooling.h"
#include "compiler/tensor/rows.h"

namespace ingot::tf {

using namespace ir;

namespace {

enum class Filter { Dense, Depthwise };
// Input 1 is either the sizes of the filter or, in the other version of the op, the filter itself.
enum class Given { Sizes, Tensor };

// The result is [taps..., channels of a group, outputs]: a sum over the batch and all windows.
Value* correlate(Builder& b, Value* image, Value* dy, const Window& window, const Expr& depth, const Expr& groups) {
  const int count = static_cast<int>(window.axes.size());
  const Expr outputs = b.resolve(dy->size(-1));
  if (depth.is_one() && !groups.is_one() && groups != outputs) {
    // With each channel repeated for its outputs, the sum reads whole vectors of both.
    Value* repeated = b.compute(with_axis(image->shape(), count + 1, outputs), [&](const Exprs& i) {
      return load(image, with_axis(i, count + 1, i.back() / (outputs / groups)));
    });
    return correlate(b, repeated, dy, window, depth, outputs);
  }
  return b.compute(join_axes({window.taps(), {depth, outputs}}), [&](const Exprs& i) {
    const Exprs k = inner_indices(b.resolve(remove_axis(dy->shape(), count + 1)));
    const Expr group = groups.is_one() ? Expr(0) : i.back() / (outputs / groups);
    const Expr element = window.read(image, k, i, group * depth + i[count], zero(image->dtype()));
    return reduce(Reducer::Sum, k, widen(element) * widen(load(dy, join_axes({k, {i.back()}}))));
  });
}

ImportOp filter_gradient(int rank, Filter kind, Given given) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    const Layout layout(ctx, rank);
    Value* image = layout.input(0, kFloats);
    Value* dy = layout.input(2, type_set(image->dtype()));
    const Shape filter = given == Given::Sizes ? ctx.input_sizes(1) : ctx.input_shape(1);
    if (std::ssize(filter) != rank) ctx.fail("the filter and the image differ in rank");
    const Exprs strides = layout.spatial_attr("strides"), dilations = layout.spatial_attr("dilations", true);
    const Window window =
        slide_window(ctx, layout, image->shape(), axes_between(filter, 0, rank - 2), strides, dilations);

    Expr depth = filter[rank - 2], outputs = filter.back(), groups = 1;
    if (kind == Filter::Depthwise) {
      if (dilations != Exprs(2, Expr(1))) {
        ctx.refuse("TensorFlow documents 'dilations' for this op, but its kernel ignores them",
                   "export the model without them, or put zeros between the filter's taps");
      }
      groups = depth;
      outputs = outputs * groups;
      depth = 1;
    } else if (b.resolve(image->size(-1)).is_constant()) {
      groups = maximum(b.resolve(image->size(-1)) / depth, 1);
      ctx.require(equal(outputs % groups, 0), "{} output channels do not divide into {} groups", {outputs, groups});
    }
    ctx.require_equal(image->size(-1), depth * groups, "the channels of image and filter");
    require_same_shape(ctx, dy->shape(), window.output_shape(image->size(0), {outputs}),
                       "the gradient and the convolution's result");
    ctx.set_output(0,
                   b.reshape(cast_tensor(b, image->dtype(), correlate(b, image, dy, window, depth, groups)), filter));
  };
}

// Each window's gradient goes to the first tap that gave its maximum.
void import_dilation_gradient(OpContext& ctx, bool is_of_filter) {
  Builder& b = ctx.builder();
  const Values given = typed_inputs(ctx, 0, 3, kReals);
  Value *image = given[0], *filter = given[1], *dy = given[2];
  Value* maxima = ctx.import_as("Dilation2D", {image, filter});
  const Shape shape = require_same_shape(ctx, maxima->shape(), dy->shape(), "the result and its gradient");
  const Layout layout(ctx, 4);
  const Exprs strides = layout.spatial_attr("strides");
  const Window window =
      slide_window(ctx, layout, image->shape(), remove_axis(filter->shape(), 2), strides, layout.spatial_attr("rates"));
  const Expr no_tap = product(window.taps());
  Value* winners = b.compute(shape, [&](const Exprs& i) {
    const Exprs tap = inner_indices(window.taps());
    const Exprs source = window.source(i, tap, i[3]);
    const Expr wins = equal(load(image, source) + load(filter, {tap[0], tap[1], i[3]}), load(maxima, i));
    return reduce(
        Reducer::Min, tap,
        select(when(window.is_inside(source), wins, boolean(false)), flatten_index(tap, window.taps()), no_tap));
  });
  Value* zeros = b.fill(is_of_filter ? filter->shape() : image->shape(), zero(dy->dtype()));
  ctx.set_output(0, accumulate(b, Reducer::Sum, zeros, shape, [&](const Exprs& i) {
                   const Exprs tap = unflatten_index(load(winners, i), window.taps());
                   return Write{is_of_filter ? Exprs{tap[0], tap[1], i[3]} : window.source(i, tap, i[3]), load(dy, i),
                                less(load(winners, i), no_tap)};
                 }));
}

}  // namespace

void add_convolution_gradient_ops(OpTable& table) {
  table.begin_family(kGradientFamily);
  const OpNotes grouped{.limits = "Groups need a number of channels that is known at compile time."};
  table.add({"Conv2DBackpropFilter"}, filter_gradient(4, Filter::Dense, Given::Sizes), grouped);
  table.add({"Conv2DBackpropFilterV2"}, filter_gradient(4, Filter::Dense, Given::Tensor), grouped);
  table.add({"Conv3DBackpropFilter"}, filter_gradient(5, Filter::Dense, Given::Tensor), grouped);
  table.add({"Conv3DBackpropFilterV2"}, filter_gradient(5, Filter::Dense, Given::Sizes), grouped);
  table.add({"DepthwiseConv2dNativeBackpropFilter"}, filter_gradient(4, Filter::Depthwise, Given::Sizes),
            {.limits = "No dilations."});
  table.add({"Dilation2DBackpropInput"}, [](OpContext& ctx) { import_dilation_gradient(ctx, false); });
  table.add({"Dilation2DBackpropFilter"}, [](OpContext& ctx) { import_dilation_gradient(ctx, true); });
}

}  // namespace ingot::tf
