// The passes that compute layers in bands of rows.
#include <fmt/core.h>

#include "compiler/ir/text.h"
#include "compiler/passes/tune/band_for_cache.h"
#include "compiler/passes/tune/band_layers.h"
#include "tests/common/catch.h"
#include "tests/ir/pass_harness.h"

namespace ingot::test {
namespace {

ir::Program banded(const std::string& text, double most_extra_work) {
  return optimized(text, [&](ir::Program& program) { passes::band_layers(program, most_extra_work); });
}

// A wide layer, and a padded window over its rows that makes a narrow one.
std::string wide_then_narrow(int height, int taps, int stride, int padding) {
  return fmt::format(R"(function "main"
    input %x "x" f32[1, {0}, 2]
    constant %w f32[64] {{...}}
    %wide: f32[1, {0}, 64] = compute {{ sum[k0: 2](%x[0, i1, k0] * %w[i2]) }}
    %y: f32[1, {4}, 2] = compute {{ sum[k0: {1}, k1: 32](when(and(less_equal({3}, i1 * {2} + k0), less(i1 * {2} + k0, {0} + {3})), %wide[0, i1 * {2} + k0 - {3}, i2 * 32 + k1], f32(0.0))) }}
    output %y "y"
  end)",
                     height, taps, stride, padding, (height + 2 * padding - taps) / stride + 1);
}

TEST_CASE("a wide tensor between two layers exists only in bands") {
  const int height = GENERATE(24, 29), taps = GENERATE(1, 3, 5), stride = GENERATE(1, 2, 3), padding = GENERATE(0, 2);
  CAPTURE(height, taps, stride, padding);
  const ir::Program program = banded(wide_then_narrow(height, taps, stride, padding), 1);
  CHECK(outline(program) == "allocate while[][compute* compute* update]");
  CHECK_THAT(ir::print(program), !mentions(fmt::format("f32[1, {}, 64]", height)));
}

TEST_CASE("a wide tensor that would leave the cache exists only in bands") {
  const int height = GENERATE(400, 417), taps = GENERATE(1, 3), stride = GENERATE(1, 2), padding = GENERATE(0, 2);
  CAPTURE(height, taps, stride, padding);
  const auto pass = [](ir::Program& program) { passes::band_for_cache(program, 32 << 10, 8); };
  CHECK(outline(optimized(wide_then_narrow(height, taps, stride, padding), pass)) ==
        "allocate while[][compute* update*]");
}

TEST_CASE("branches that meet again share their bands, item by item, unless a tensor between is needed whole") {
  const auto branches = [](const std::string& more_outputs) {
    return R"(function "main"
      input %x "x" f32[?, 300, 2]
      %a: f32[size(%x, 0), 300, 16], %b: f32[size(%x, 0), 300, 16] = compute { tanh(%x[i0, i1, 0] * f32(i2)), %x[i0, i1, 1] + f32(i1) }
      %c: f32[size(%x, 0), 300, 16] = compute { sum[k0: 3](when(and(less_equal(2, i1 + k0 * 2), less(i1 + k0 * 2, 302)), %a[i0, i1 + k0 * 2 - 2, i2], f32(0.0))) }
      %y: f32[size(%x, 0), 297, 16] = compute { %c[i0, i1 + 3, i2] * %a[i0, i1, i2] + %b[i0, i1 + 1, i2] }
      output %y "y"
      )" + more_outputs +
           "\nend";
  };
  const auto pass = [](ir::Program& program) { passes::band_for_cache(program, 32 << 10, 8); };
  CHECK(outline(optimized(branches(""), pass)) == "allocate while[][compute compute* update]");
  CHECK(outline(optimized(branches("output %b \"b\""), pass)) == "compute allocate while[][compute* update]");
}

TEST_CASE("bands are not worth more than the work allowed") {
  CHECK(outline(banded(wide_then_narrow(24, 5, 1, 2), 0.01)) == "compute* compute*");
}

TEST_CASE("a residual sum replaces its input, unless it reads other rows of it") {
  const auto residual = [](const std::string& row) {
    return R"(function "main"
      input %x "x" f32[32, 32]
      %a: f32[32, 32] = compute { tanh(%x[i0, i1]) }
      %b: f32[32, 32] = compute { sum[k0: 32](%a[k0, i1] * %x[i0, k0]) }
      %y: f32[32, 32] = compute { %a[)" +
           row + R"(, i1] + sum[k0: 32](%b[k0, i1] * %x[i0, k0]) }
      output %y "y"
    end)";
  };
  CHECK(outline(banded(residual("i0"), 0.1)) == "compute compute* while[][compute* update]");
  CHECK(outline(banded(residual("31 - i0"), 0.1)) == "compute compute* compute*");
}

}  // namespace
}  // namespace ingot::test
