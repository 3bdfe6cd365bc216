// JPEG, PNG, GIF and BMP files, decoded by runtime/kernels/image.h.
#include <fmt/core.h>

#include "compiler/frontend/tensorflow/ops/text_common.h"
#include "runtime/image/options.h"

namespace ingot::tf {

using namespace ir;

namespace {

rt::ImageOptions image_options(OpContext& ctx, rt::GifFrames gif_frames) {
  const auto channels = ctx.node().get<int64_t>("channels", 0);
  if (channels < 0 || channels == 2 || channels > 4)
    ctx.fail(fmt::format("channels is {}, and must be 0, 1, 3 or 4", channels));
  return {.channels = channels,
          .gif_frames = gif_frames,
          .ratio = 1,
          .interpolates_chroma = true,
          .has_accurate_dct = false,
          .accepts_truncation = false};
}

rt::ImageOptions jpeg_options(OpContext& ctx) {
  const Node& node = ctx.node();
  rt::ImageOptions options = image_options(ctx, rt::GifFrames::OnlyOne);
  options.ratio = node.get<int64_t>("ratio", 1);
  if (options.ratio != 1 && options.ratio != 2 && options.ratio != 4 && options.ratio != 8)
    ctx.fail("the ratio must be 1, 2, 4 or 8");
  options.interpolates_chroma = node.get<bool>("fancy_upscaling", true);
  options.has_accurate_dct = ctx.choice_attr("dct_method", {"", "INTEGER_FAST", "INTEGER_ACCURATE"}) == 2;
  options.accepts_truncation = node.get<bool>("try_recover_truncated", false);
  // It concerns a partial image, which TensorFlow's decoder never returns either.
  node.get<double>("acceptable_fraction", 1);
  return options;
}

Values image_operands(OpContext& ctx, const rt::ImageOptions& options) {
  return {scalar_string_input(ctx, 0), records_constant(ctx.builder(), std::vector{options})};
}

Type image_type(DType dtype, const rt::ImageOptions& options) {
  Shape shape = {Expr(), Expr(), options.channels == 0 ? Expr() : Expr(options.channels)};
  return {dtype, options.gif_frames == rt::GifFrames::All ? insert_axis(shape, 0, Expr()) : shape};
}

void decode(OpContext& ctx, const char* kernel, const rt::ImageOptions& options, DType dtype = DType::U8) {
  if (dtype != DType::U8 && dtype != DType::U16) ctx.fail("dtype must be uint8 or uint16");
  ctx.set_outputs(ctx.builder().call(kernel, image_operands(ctx, options), {image_type(dtype, options)}));
}

void import_gif(OpContext& ctx) {
  rt::ImageOptions options = image_options(ctx, rt::GifFrames::All);
  options.channels = 3;
  decode(ctx, "image_decode", options);
}

void import_any_image(OpContext& ctx) {
  Builder& b = ctx.builder();
  const DType dtype = ctx.dtype_attr("dtype", DType::U8);
  if (dtype != DType::U8 && dtype != DType::U16 && dtype != DType::F32)
    ctx.fail("dtype must be uint8, uint16 or float32");
  const bool expands = ctx.node().get<bool>("expand_animations", true);
  const rt::ImageOptions options = image_options(ctx, expands ? rt::GifFrames::Refused : rt::GifFrames::First);
  const Values results = b.call("image_decode_any", image_operands(ctx, options),
                                {image_type(dtype == DType::U8 ? dtype : DType::U16, options), {DType::I32, {}}});
  if (dtype != DType::F32) return ctx.set_output(0, results[0]);
  // Only a PNG file's samples span all 16 bits.
  const Expr is_png = equal(load(results[1]), static_cast<int>(rt::ImageFormat::Png));
  const Expr scale = select(is_png, real(dtype, 1.0 / 65535), real(dtype, 1.0 / 255 / 256));
  ctx.set_output(0, map_elements(b, results[0], [&](const Expr& sample) { return cast(dtype, sample) * scale; }));
}

void import_cropped_jpeg(OpContext& ctx) {
  Builder& b = ctx.builder();
  const rt::ImageOptions options = jpeg_options(ctx);
  Values operands = image_operands(ctx, options);
  operands.push_back(typed_input(ctx, 1, type_set(DType::I32)));
  require_same_shape(ctx, operands[2]->shape(), {4}, "the crop window and its four numbers");
  Value* image = b.call("jpeg_decode_window", operands, {image_type(DType::U8, options)})[0];
  // Says what the kernel has checked, so that a constant window gives constant sizes.
  const Exprs window = ctx.input_ints(1);
  const auto size = [&](int axis) {
    return ctx.require_equal(image->size(axis), window[2 + axis], "the sizes of the image and its window");
  };
  ctx.set_output(0, b.reshape(image, {size(0), size(1), image->size(2)}));
}

void import_jpeg_shape(OpContext& ctx) {
  Value* shape = ctx.builder().call("jpeg_shape", {scalar_string_input(ctx, 0)}, {{DType::I32, {3}}})[0];
  ctx.set_output(0, cast_tensor(ctx.builder(), ctx.dtype_attr("output_type", DType::I32), shape));
}

}  // namespace

void add_encoded_image_ops(OpTable& table) {
  const std::string limits = "See [the decoders' limits](text-and-images.md#encoded-images).";
  table.begin_family("Encoded images");
  table.add({"DecodeJpeg"}, [](OpContext& ctx) { decode(ctx, "image_decode", jpeg_options(ctx)); }, {limits});
  table.add({"DecodePng"},
            [](OpContext& ctx) {
              decode(ctx, "image_decode", image_options(ctx, rt::GifFrames::OnlyOne),
                     ctx.dtype_attr("dtype", DType::U8));
            },
            {limits});
  table.add({"DecodeBmp"},
            [](OpContext& ctx) { decode(ctx, "bmp_decode", image_options(ctx, rt::GifFrames::Refused)); }, {limits});
  table.add({"DecodeGif"}, import_gif, {limits});
  table.add({"DecodeAndCropJpeg"}, import_cropped_jpeg, {limits});
  table.add({"DecodeImage"}, import_any_image,
            {"The result has rank 3, so with `expand_animations` a GIF file fails the call. " + limits});
  table.add({"ExtractJpegShape"}, import_jpeg_shape);
}

}  // namespace ingot::tf
