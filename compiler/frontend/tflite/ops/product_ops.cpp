// Convolutions and matrix products.
#include "compiler/frontend/tflite/ops/layer.h"
#include "compiler/tensor/convolution.h"
#include "compiler/tensor/product.h"
#include "compiler/tensor/rearrange.h"

namespace ingot::tflite {

using namespace ir;

namespace {

Layer convolution_layer(OpContext& ctx, int rank, Layer::Operands operands) {
  ctx.input_of_rank(operands.input, rank);
  ctx.input_of_rank(operands.weights, rank);
  return Layer(ctx, operands);
}

// The filter is [outputs, height, width, channels of a group].
void import_conv_2d(OpContext& ctx) {
  Builder& b = ctx.builder();
  const auto& options = ctx.options<schema::Conv2d>();
  const Layer layer = convolution_layer(ctx, 4, {.input = 0, .weights = 1, .bias = 2, .channel_axis = 0});
  const Shape image = ctx.input_shape(0), filter = ctx.input_shape(1);
  ctx.require(greater(filter[3], 0), "the filter has no channels");
  const Expr groups = image[3].is_constant() ? image[3] / filter[3] : Expr(1);
  ctx.require_equal(image[3], groups * filter[3], "the numbers of channels in the image and the filter");
  ctx.require(greater(groups, 0) & equal(filter[0] % groups, 0), "{} filters cannot form {} groups",
              {filter[0], groups});
  const Window window = slide(ctx, image, options.padding(), {filter[1], filter[2]},
                              {options.stride_h(), options.stride_w()}, {options.dilation_h(), options.dilation_w()});
  const Factor weights = layer.weights().with(move_axis(b, layer.weights().tensor, 0, 3));
  ctx.set_output(0, layer.results(convolve(b, layer.input(), weights, window, groups), options.activation()));
}

// The filter is [1, height, width, outputs].
void import_depthwise_conv_2d(OpContext& ctx) {
  Builder& b = ctx.builder();
  const auto& options = ctx.options<schema::DepthwiseConv2d>();
  const Layer layer = convolution_layer(ctx, 4, {.input = 0, .weights = 1, .bias = 2, .channel_axis = 3});
  const Shape image = ctx.input_shape(0), filter = ctx.input_shape(1);
  ctx.require(equal(filter[0], 1) & greater(image[3], 0) & equal(filter[3] % image[3], 0),
              "a filter of {} by {} channels does not suit an image of {}", {filter[0], filter[3], image[3]});
  const Window window = slide(ctx, image, options.padding(), {filter[1], filter[2]},
                              {options.stride_h(), options.stride_w()}, {options.dilation_h(), options.dilation_w()});
  const Factor weights =
      layer.weights().with(b.reshape(layer.weights().tensor, {filter[1], filter[2], image[3], filter[3] / image[3]}));
  ctx.set_output(0, layer.results(convolve_depthwise(b, layer.input(), weights, window), options.activation()));
}

// `filter` is [taps..., outputs, inputs], and input 0 is the result's shape.
Value* spread_over_result(OpContext& ctx, const Layer& layer, Value* filter, schema::Padding padding,
                          const Ints& strides, const Ints& dilations) {
  const Shape shape = ctx.input_sizes(0), values = ctx.input_shape(2);
  if (shape.size() != values.size()) ctx.fail("the result's shape has the wrong number of sizes");
  ctx.require_equal(values.back(), filter->size(-1), "the numbers of channels in the input and the filter");
  const Window forward =
      slide(ctx, shape, padding, axes_between(filter->shape(), 0, filter->rank() - 2), strides, dilations);
  require_same_shape(ctx, forward.output_shape(values[0], {values.back()}), values,
                     "the input and what its result's shape implies");
  // The converter leaves the batch of the shape at 1.
  const Shape result = with_axis(with_axis(shape, 0, values[0]), filter->rank() - 1, filter->size(-2));
  return convolve_transposed(ctx.builder(), layer.input(), layer.weights().with(filter), forward, 1, result);
}

// The filter is [outputs, height, width, inputs].
void import_transpose_conv(OpContext& ctx) {
  const auto& options = ctx.options<schema::TransposeConv>();
  const Layer layer = convolution_layer(ctx, 4, {.input = 2, .weights = 1, .bias = 3, .channel_axis = 0});
  Value* filter = move_axis(ctx.builder(), layer.weights().tensor, 0, 2);
  Value* sums =
      spread_over_result(ctx, layer, filter, options.padding(), {options.stride_h(), options.stride_w()}, {1, 1});
  ctx.set_output(0, layer.results(sums, options.activation()));
}

Ints strides_of(const schema::Conv3d& options) { return {options.stride_d(), options.stride_h(), options.stride_w()}; }
Ints dilations_of(const schema::Conv3d& options) {
  return {options.dilation_d(), options.dilation_h(), options.dilation_w()};
}

// The filter is [depth, height, width, inputs, outputs].
void import_conv_3d(OpContext& ctx) {
  const auto& options = ctx.options<schema::Conv3d>();
  const Layer layer = convolution_layer(ctx, 5, {.input = 0, .weights = 1, .bias = 2, .channel_axis = 4});
  const Shape image = ctx.input_shape(0), filter = ctx.input_shape(1);
  ctx.require_equal(image[4], filter[3], "the numbers of channels in the image and the filter");
  const Window window =
      slide(ctx, image, options.padding(), axes_between(filter, 0, 3), strides_of(options), dilations_of(options));
  ctx.set_output(
      0, layer.results(convolve(ctx.builder(), layer.input(), layer.weights(), window, 1), options.activation()));
}

void import_conv_3d_transpose(OpContext& ctx) {
  const auto& options = ctx.options<schema::Conv3d>();
  const Layer layer = convolution_layer(ctx, 5, {.input = 2, .weights = 1, .bias = 3, .channel_axis = 3});
  Value* sums = spread_over_result(ctx, layer, layer.weights().tensor, options.padding(), strides_of(options),
                                   dilations_of(options));
  ctx.set_output(0, layer.results(sums, options.activation()));
}

// The weights are [outputs, inputs]. The input is cut into rows of that length, whatever its shape.
void import_fully_connected(OpContext& ctx) {
  Builder& b = ctx.builder();
  const auto& options = ctx.options<schema::FullyConnected>();
  if (options.weights_format() != 0) ctx.refuse_form("shuffled weights");
  const Shape matrix = ctx.input_of_rank(1, 2)->shape();
  Layer layer(ctx, {.input = 0, .weights = 1, .bias = 2, .channel_axis = 0});
  Value* x = layer.input().tensor;
  layer.rounds_once = x->dtype() == DType::U8 && ctx.declared_input(1).scales.size() == 1;
  if (options.keeps_axes()) {
    require_min_rank(ctx, x, 1);
    ctx.require_equal(x->size(-1), matrix[1], "the sizes of the input's and the weights' rows");
  }
  Value* rows = reshape(ctx, x, {-1, matrix[1]});
  Value* y =
      layer.results(sum_products(ctx, layer.input().with(rows), layer.weights(), false, true), options.activation());
  ctx.set_output(0, options.keeps_axes() ? b.reshape(y, with_axis(x->shape(), x->rank() - 1, matrix[0])) : y);
}

void import_batch_matmul(OpContext& ctx) {
  const auto& options = ctx.options<schema::BatchMatMul>();
  const Layer layer(
      ctx, {.input = 0, .weights = 1, .bias = ctx.input_count(), .channel_axis = options.transposes_y() ? -2 : -1});
  Value* sums = sum_products(ctx, layer.input(), layer.weights(), options.transposes_x(), options.transposes_y());
  // An int32 result is the sum itself.
  ctx.set_output(0, ctx.output_type() == DType::I32 ? sums : layer.results(sums, Activation::None));
}

}  // namespace

void add_product_ops(OpTable& table) {
  table.begin_family("Convolutions and products");
  table.add("CONV_2D", import_conv_2d);
  table.add("DEPTHWISE_CONV_2D", import_depthwise_conv_2d);
  table.add("TRANSPOSE_CONV", import_transpose_conv);
  table.add("CONV_3D", import_conv_3d);
  table.add("CONV_3D_TRANSPOSE", import_conv_3d_transpose);
  table.add("FULLY_CONNECTED", import_fully_connected, "No shuffled weights.");
  table.add("BATCH_MATMUL", import_batch_matmul);
}

}  // namespace ingot::tflite
