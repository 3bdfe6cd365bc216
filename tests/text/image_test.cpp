// What the image decoders do with files that are damaged or too large. The fixtures check the pixels of sound ones.
#include <random>

#include "compiler/interpreter/interpreter.h"
#include "compiler/interpreter/kernels.h"
#include "compiler/support/npz.h"
#include "runtime/image/options.h"
#include "tests/common/catch.h"

namespace ingot {
namespace {

std::string fixture_file(const std::string& feed, const char* input) {
  return std::string(read_npz(INGOT_SOURCE_DIR "/tests/fixtures/images/" + feed + ".in.npz").at(input).string_at(0));
}

Array decode(const std::string& file, bool accepts_truncation = false) {
  const Array options =
      Array::from_ints(DType::I64, {6}, {3, static_cast<int64_t>(rt::GifFrames::All), 1, 1, 0, accepts_truncation});
  return run_kernel("image_decode_any", {Array::from_strings({}, {file}), options},
                    {{DType::U8, {-1, -1, -1, 3}}, {DType::I32, {}}}, nullptr, "node")[0];
}

std::vector<std::string> one_of_each_kind() {
  return {fixture_file("jpeg_files/0", "contents"), fixture_file("jpeg_files/1", "contents"),
          fixture_file("other_files/0", "png"), fixture_file("other_files/0", "gif"),
          fixture_file("other_files/0", "bmp")};
}

TEST_CASE("an image file that is cut short anywhere fails the call") {
  for (const std::string& file : one_of_each_kind()) {
    // A JPEG file has all its pixels before its last marker.
    for (size_t size = 0; size + 2 < file.size(); size += 3)
      REQUIRE_THROWS_AS(decode(file.substr(0, size)), CallFailure);
  }
}

TEST_CASE("a truncated JPEG file may be recovered, with grey for what it lacks") {
  const std::string file = fixture_file("jpeg_files/0", "contents");
  const Array whole = decode(file), part = decode(file.substr(0, file.size() - 90), true);
  REQUIRE(part.shape() == whole.shape());
  CHECK(std::equal(whole.data(), whole.data() + 24, part.data()));
  for (int64_t i = part.size() - 3; i < part.size(); ++i) CHECK(part.int_at(i) == 128);
}

TEST_CASE("an image's declared size is checked against the limit and against its file") {
  std::string jpeg = fixture_file("jpeg_files/0", "contents"), bmp = fixture_file("other_files/0", "bmp");
  const size_t jpeg_sizes = jpeg.find("\xff\xc0") + 5;
  CHECK_THROWS_WITH(decode(jpeg.replace(jpeg_sizes, 4, "\x30\x01\x30\x01")), mentions("more than 134,217,728 pixels"));
  CHECK_THROWS_WITH(decode(jpeg.replace(jpeg_sizes, 4, "\x20\x01\x20\x01")), mentions("cut short"));
  CHECK_THROWS_WITH(decode(bmp.replace(18, 8, "\xff\xff\xff\x7f\x01\x01\x01\x80")), mentions("more than"));
}

TEST_CASE("a damaged image file fails the call, or gives a whole image") {
  std::mt19937 random(1);
  for (const std::string& file : one_of_each_kind()) {
    int failures = 0;
    for (int trial = 0; trial < 300; ++trial) {
      std::string damaged = file;
      for (int change = 0; change < 2; ++change) damaged[random() % damaged.size()] = static_cast<char>(random());
      try {
        const Array image = decode(damaged);
        REQUIRE(image.size() > 0);
      } catch (const CallFailure& failure) {
        REQUIRE_THAT(failure.what(), mentions("cannot decode the image"));
        ++failures;
      }
    }
    CHECK(failures > 10);
  }
}

}  // namespace
}  // namespace ingot
