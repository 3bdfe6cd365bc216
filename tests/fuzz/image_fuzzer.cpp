// The input is a byte of options, then an image file. A PNG file's checksums are mended, so that damage reaches the
// decoder.
#include <string>

#include "runtime/kernels/image.h"
#include "tests/fuzz/entry.h"
#include "tests/fuzz/harness.h"

using namespace ingot::rt;

namespace {

void mend_png_checksums(std::string& file) {
  for (size_t at = 8; at + 12 <= file.size();) {
    const size_t size = __builtin_bswap32(read_unaligned<uint32_t>(&file[at]));
    if (size > file.size() - at - 12) return;
    write_unaligned(&file[at + 8 + size], __builtin_bswap32(crc32({&file[at + 4], static_cast<int64_t>(size) + 4})));
    at += size + 12;
  }
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.empty()) return;
  const auto bits = static_cast<uint8_t>(input[0]);
  std::string file(input.substr(1));
  if (file.starts_with("\x89PNG")) mend_png_checksums(file);
  constexpr int64_t kChannels[] = {0, 1, 3, 4};
  const Sizes options = {kChannels[bits & 3], bits >> 2 & 1, 1 << (bits >> 2 & 3),
                         bits >> 4 & 1,       bits >> 5 & 1, bits >> 6 & 1};

  Harness h(1 << 18);
  const Tensors image = h.run(image_decode_any, {h.text(file), h.ints(options)},
                              {h.result(bits >> 7 ? Type::U16 : Type::U8, {-1, -1, -1, -1}), h.result(Type::I32, {})});
  if (image.empty() || image_format({file.data(), std::ssize(file)}) != ImageFormat::Jpeg) return;
  const auto height = static_cast<int32_t>(image[0].size(1)), width = static_cast<int32_t>(image[0].size(2));
  const Tensor window =
      h.operand(Type::I32, {4}, std::vector{height / 3, width / 2, (height + 1) / 2, (width + 2) / 3});
  h.run(jpeg_decode_window, {h.text(file), h.ints(options), window}, {h.result(Type::U8, {-1, -1, -1})});
}
