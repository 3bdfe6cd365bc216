// Encoded images. A file's first bytes tell its format. The result is [height, width, channels], or has frames first.
#pragma once

#include "runtime/image/bmp.h"
#include "runtime/image/gif.h"
#include "runtime/image/jpeg.h"
#include "runtime/image/png.h"

namespace ingot::rt {
namespace {

inline ImageFormat image_format(Text file) {
  if (starts_with(file, "\xff\xd8\xff")) return ImageFormat::Jpeg;
  if (starts_with(file, "\x89PNG\r\n\x1a\n")) return ImageFormat::Png;
  if (starts_with(file, "GIF8")) return ImageFormat::Gif;
  return starts_with(file, "BM") ? ImageFormat::Bmp : ImageFormat::Unknown;
}

inline ImageOptions image_options(const Call& call) {
  return read_unaligned<ImageOptions>(call.operands[1].data<void>());
}

inline Status image_status(Call& call, Problem problem) {
  if (problem == nullptr) return kOk;
  return problem == kNoMemory ? call.out_of_memory() : call.fail("cannot decode the image: ", problem);
}

inline Problem decode_jpeg_png_or_gif(Call& call, Problem otherwise) {
  const Text file = text_operand(call, 0);
  switch (image_format(file)) {
    case ImageFormat::Jpeg: return decode_jpeg(call, file, image_options(call), nullptr);
    case ImageFormat::Png: return decode_png(call, file, image_options(call));
    case ImageFormat::Gif: return decode_gif(call, file, image_options(call));
    default: return otherwise;
  }
}

// Only the PNG decoder writes 16-bit samples. The others' bytes become the high halves.
inline Status widen_image(Call& call, Problem problem) {
  const Tensor& image = call.results[0];
  if (problem == nullptr && image.type() == Type::U16 && image_format(text_operand(call, 0)) != ImageFormat::Png) {
    for (int64_t i = image.count() - 1; i >= 0; --i) {
      write_unaligned(image.data<uint16_t>() + i, static_cast<uint16_t>(image.data<uint8_t>()[i] << 8));
    }
  }
  return image_status(call, problem);
}

// (JPEG, PNG or GIF file, ImageOptions) -> u8 or u16 image
inline Status image_decode(Call& call) {
  return widen_image(call, decode_jpeg_png_or_gif(call, "it is not a JPEG, PNG or GIF file"));
}

// (JPEG, PNG, GIF or BMP file, ImageOptions) -> u8 or u16 image, i32 ImageFormat
inline Status image_decode_any(Call& call) {
  const Text file = text_operand(call, 0);
  *call.results[1].data<int32_t>() = static_cast<int32_t>(image_format(file));
  return widen_image(call, image_format(file) == ImageFormat::Bmp
                               ? decode_bmp(call, file, image_options(call))
                               : decode_jpeg_png_or_gif(call, "it is not a JPEG, PNG, GIF or BMP file"));
}

// (file, ImageOptions) -> u8 image
inline Status bmp_decode(Call& call) {
  const Text file = text_operand(call, 0);
  return image_status(call, image_format(file) == ImageFormat::Bmp ? decode_bmp(call, file, image_options(call))
                                                                   : "it is not a BMP file");
}

// (file, ImageOptions, i32 ImageWindow) -> u8 image
inline Status jpeg_decode_window(Call& call) {
  const Text file = text_operand(call, 0);
  if (image_format(file) != ImageFormat::Jpeg) return image_status(call, "it is not a JPEG file");
  const auto window = read_unaligned<ImageWindow>(call.operands[2].data<void>());
  return image_status(call, decode_jpeg(call, file, image_options(call), &window));
}

// (file) -> i32 [height, width, components]
inline Status jpeg_shape(Call& call) {
  if (image_format(text_operand(call, 0)) != ImageFormat::Jpeg) return image_status(call, "it is not a JPEG file");
  ByteReader in(text_operand(call, 0));
  JpegFile* file = nullptr;
  JpegScan scan{};
  if (const Problem problem = read_jpeg_header(call, in, file, scan)) return image_status(call, problem);
  const int32_t shape[] = {file->height, file->width, file->component_count};
  copy_bytes(call.results[0].data<void>(), shape, sizeof shape);
  return kOk;
}

}  // namespace
}  // namespace ingot::rt
