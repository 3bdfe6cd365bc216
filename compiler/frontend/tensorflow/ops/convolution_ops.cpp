// Convolutions and their transposes.
#include "compiler/frontend/tensorflow/ops/fused_steps.h"
#include "compiler/frontend/tensorflow/ops/layout.h"
#include "compiler/tensor/convolution.h"

namespace ingot::tf {

using namespace ir;

namespace {

constexpr TypeSet kConvolvable = kFloats | type_set(DType::I32);

Window filter_window(OpContext& ctx, const Layout& layout, const Shape& image, Value* filter) {
  const Exprs strides = layout.spatial_attr("strides");
  const Exprs dilations = layout.spatial_attr("dilations", true);
  return slide_window(ctx, layout, image, axes_between(filter->shape(), 0, layout.rank() - 2), strides, dilations);
}

// A filter with fewer input channels than the image implies groups.
Expr count_groups(OpContext& ctx, const Expr& image_channels, Value* filter) {
  Builder& b = ctx.builder();
  const Expr channels = b.resolve(image_channels);
  const Expr depth = b.resolve(filter->size(-2));
  ctx.require(greater(depth, 0) & greater(filter->size(-1), 0), "the filter has no elements");
  if (channels == depth) return 1;
  if (!channels.is_constant() && depth.is_constant()) {
    // If the number of channels is unknown, assume one group. Allowing for more would slow down nearly every such
    // model.
    ctx.require(equal(channels, depth),
                "the image has {} channels and the filter {}; a grouped convolution needs a fixed number of channels",
                {channels, depth});
    return 1;
  }
  ctx.require(greater(channels, 0) & equal(channels % depth, 0),
              "the image has {} channels, which is no multiple of the filter's {}", {channels, depth});
  const Expr groups = channels / depth;
  ctx.require(equal(filter->size(-1) % groups, 0), "{} output channels do not divide into {} groups",
              {filter->size(-1), groups});
  return groups;
}

enum class Filter { Dense, Depthwise };

Value* filter_input(OpContext& ctx, const Layout& layout, const Value* image) {
  if (ctx.node().get<std::string>("filter_format", "HWIO") != "HWIO") {
    ctx.refuse("only filter_format 'HWIO' is supported", "export the graph before it is optimised for a GPU");
  }
  ctx.input_of_rank(1, layout.rank());
  return typed_input(ctx, 1, type_set(image->dtype()));
}

ImportOp convolution(int rank, Filter kind) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    const Layout layout(ctx, rank);
    Value* image = layout.input(0, kConvolvable);
    Value* filter = filter_input(ctx, layout, image);
    const Window window = filter_window(ctx, layout, image->shape(), filter);
    Value* sums = nullptr;
    if (kind == Filter::Depthwise) {
      ctx.require_equal(image->size(-1), filter->size(-2), "the channels of image and filter");
      sums = convolve_depthwise(b, image, filter, window);
    } else {
      sums = convolve(b, image, filter, window, count_groups(ctx, image->size(-1), filter));
    }
    sums = apply_fused_ops(ctx, sums, [&](int index) { return layout.input(index, kConvolvable); });
    layout.set_output(0, cast_tensor(b, image->dtype(), sums));
  };
}

// Input 0 is either the sizes of the result or, in the other version of the op, a tensor of that shape.
enum class Target { Sizes, Tensor };

ImportOp transposed_convolution(int rank, Filter kind, Target target) {
  return [=](OpContext& ctx) {
    Builder& b = ctx.builder();
    const Layout layout(ctx, rank);
    Value* values = layout.input(2, kConvolvable);
    Value* filter = filter_input(ctx, layout, values);
    Shape shape = target == Target::Sizes ? ctx.input_sizes(0) : ctx.input_shape(0);
    shape = rank == 4 && shape.size() == 2 ? join_axes({{values->size(0)}, shape, {filter->size(-2)}})
                                           : layout.reorder(shape, "the result's shape");
    Expr groups;
    if (kind == Filter::Depthwise) {
      if (layout.spatial_attr("dilations", true) != Exprs(2, Expr(1))) {
        ctx.refuse("TensorFlow documents 'dilations' for this op, but its kernel ignores them",
                   "export the model without them, or put zeros between the filter's taps");
      }
      groups = ctx.require_equal(shape.back(), filter->size(-2), "the channels of result and filter");
      filter = b.reshape(filter, {filter->size(0), filter->size(1), 1, groups * filter->size(-1)});
    } else {
      groups = count_groups(ctx, shape.back(), filter);
    }
    Window window = filter_window(ctx, layout, b.resolve(shape), filter);
    require_same_shape(ctx, values->shape(), window.output_shape(shape[0], {filter->size(-1)}),
                       "the input and the convolution of the result");
    for (int n = 0; n + 2 < rank; ++n) window.axes[n].output = b.resolve(values->size(n + 1));
    Value* sums = convolve_transposed(b, values, filter, window, groups, b.resolve(shape), kind == Filter::Depthwise);
    layout.set_output(0, cast_tensor(b, values->dtype(), sums));
  };
}

// TensorFlow 1's optimize_for_inference joins these steps.
void import_padded_convolution(OpContext& ctx) {
  Value* image = ctx.input(0);
  const int last = ctx.input_count() - 1;
  if (ctx.node().op == "FusedResizeAndPadConv2D") {
    const Attrs attrs = {{"align_corners", {ctx.node().get<bool>("resize_align_corners", false)}}};
    image = cast_tensor(ctx.builder(), image->dtype(), ctx.import_as("ResizeBilinear", ctx.inputs(0, 2), attrs));
  }
  image = ctx.import_as("MirrorPad", {image, ctx.input(last - 1)});
  ctx.set_output(0, ctx.import_as("Conv2D", {image, ctx.input(last)}));
}

void import_dilation(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Layout layout(ctx, 4);
  Value* image = layout.input(0, kReals);
  ctx.input_of_rank(1, 3);
  Value* filter = typed_input(ctx, 1, type_set(image->dtype()));
  const Expr channels = ctx.require_equal(image->size(3), filter->size(2), "the channels of image and filter");
  const Exprs strides = layout.spatial_attr("strides");
  const Window window =
      slide_window(ctx, layout, image->shape(), remove_axis(filter->shape(), 2), strides, layout.spatial_attr("rates"));
  ctx.set_output(0, b.compute(window.output_shape(image->size(0), {channels}), [&](const Exprs& i) {
    const Exprs tap = inner_indices(window.taps());
    const Exprs source = window.source(i, tap, i[3]);
    const Expr sum = load(image, source) + load(filter, {tap[0], tap[1], i[3]});
    const Expr lowest = from_bits(sum.dtype(), lowest_bits(sum.dtype()));
    return reduce(Reducer::Max, tap, when(window.is_inside(source), merges::keep_greatest(lowest, sum), lowest));
  }));
}

}  // namespace

void add_convolution_ops(OpTable& table) {
  table.begin_family("Convolution");
  const OpNotes grouped{.limits = "Groups need a number of channels that is known at compile time."};
  table.add({"Conv2D", "_FusedConv2D"}, convolution(4, Filter::Dense), grouped);
  table.add({"Conv3D"}, convolution(5, Filter::Dense), grouped);
  table.add({"DepthwiseConv2dNative", "_FusedDepthwiseConv2dNative"}, convolution(4, Filter::Depthwise));
  table.add({"Conv2DBackpropInput"}, transposed_convolution(4, Filter::Dense, Target::Sizes), grouped);
  table.add({"Conv2DBackpropInputV2"}, transposed_convolution(4, Filter::Dense, Target::Tensor), grouped);
  table.add({"Conv3DBackpropInput"}, transposed_convolution(5, Filter::Dense, Target::Tensor), grouped);
  table.add({"Conv3DBackpropInputV2"}, transposed_convolution(5, Filter::Dense, Target::Sizes), grouped);
  table.add({"DepthwiseConv2dNativeBackpropInput"}, transposed_convolution(4, Filter::Depthwise, Target::Sizes),
            {"No dilations."});
  table.add(
      {"FusedPadConv2D", "FusedResizeAndPadConv2D"}, import_padded_convolution,
      {.limits = "Gives the result of the separate ops. TensorFlow's kernel does so only for a batch's first image."});
  table.add({"Dilation2D"}, import_dilation);
}

}  // namespace ingot::tf
