// The plan that each kind of kernel gets, and the loop IR that a plan becomes.
#include <fmt/core.h>

#include "compiler/ir/text.h"
#include "tests/common/catch.h"
#include "tests/lowering/lowered_text.h"

using namespace ingot;
using test::first_kernel_of;
using test::plans_of;

namespace {

// `body` makes %y from %x.
ir::Program program(const std::string& input, const std::string& body) {
  return ir::parse(fmt::format("function \"main\"\ninput %x \"x\" {}\n{}\noutput %y \"y\"\nend", input, body));
}

ir::Program dense(const std::string& rows, int depth, int columns) {
  return program(fmt::format("f32[{}, {}]", rows, depth),
                 fmt::format("constant %w f32[{0}, {1}] {{...}}\n"
                             "%y: f32[size(%x, 0), {1}] = compute {{ sum[k0: {0}](%x[i0, k0] * %w[k0, i1]) }}",
                             depth, columns));
}

}  // namespace

TEST_CASE("a product's tile follows the CPU's registers") {
  CHECK(plans_of(dense("24", 64, 64)) == R"(
kernel over [24,64] for x86-64-v3
  register tiles, lanes 8, packed columns 16
    rows 24, loops [4, 4]
      tile 6 x 2: reduce #0, unroll 4
)");
  CHECK(plans_of(dense("24", 64, 64), {{"x86-64-v4"}}) == R"(
kernel over [24,64] for x86-64-v4
  register tiles, lanes 16, packed columns 32
    rows 24, loops [2, 2]
      tile 12 x 2: reduce #0, unroll 4
)");
  CHECK(plans_of(dense("24", 64, 64), test::kCortexM4) == R"(
kernel over [24,64] for cortex-m4
  register tiles, packed columns 2, buffered epilogue
    rows 24, loops [6, 32]
      tile 4 x 2: reduce #0
)");
}

TEST_CASE("a free number of rows gets a nest for one row, and tiles for the rows left over") {
  CHECK(plans_of(dense("?", 20, 40)) == R"(
kernel over [?,40] for x86-64-v3
  register tiles, lanes 8, packed columns 40
    rows 1, loops [1, 1], task axes 1
      tile 1 x 5: reduce #0
    rows size(%0, 0), loops [floor_div(size(%0, 0) + 1, 2), 1], task axes 1
      tile 2 x 5: reduce #0
      last rows: tile 1 x 5: reduce #0
  threads, tasks select(equal(size(%0, 0), 1), 1, floor_div(size(%0, 0) + 1, 2))
)");
}

TEST_CASE("weights that overflow the cache are prefetched by blocks of rows") {
  CHECK(plans_of(dense("420", 512, 512)) == R"(
kernel over [420,512] for x86-64-v3
  register tiles, lanes 8, packed columns 16
    rows 420, loops [6, 32], task axes 2
      tiles in a block 12
      prefetch weights in 8 parts
      prefetch for the epilogue, tensors 1
      tile 6 x 2: reduce #0, unroll 4
  threads, tasks 192
)");
}

TEST_CASE("threads get an even number of blocks, and one thread reads the weights as seldom as it can") {
  CHECK_THAT(plans_of(dense("480", 512, 512)), mentions("loops [select(less(1, %0), 8, 7), 32]"));
}

TEST_CASE("float64 has vectors for products and for plain arithmetic") {
  CHECK_THAT(plans_of(ir::parse(R"(function "main"
    input %x "x" f64[12, 40]
    input %w "w" f64[40, 16]
    %y: f64[12, 16] = compute { sum[k0: 40](%x[i0, k0] * %w[k0, i1]) }
    %z: f64[12, 40] = compute { max(%x[i0, i1] * f64(3.0), f64(0.0)) }
    output %y "y"
    output %z "z"
  end)")),
             mentions("register tiles, lanes 4") && mentions("plain, lanes 4"));
}

TEST_CASE("few columns get vectors along the reduction") {
  CHECK(plans_of(dense("16", 128, 2)) == R"(
kernel over [16,2] for x86-64-v3
  dot tiles, lanes 8, rows 6, epilogue along columns
    loops [3]
)");
}

TEST_CASE("kernels without a tile") {
  CHECK(plans_of(program("f32[40, 24]", "%y: f32[24, 40] = compute { %x[i1, i0] }")) == R"(
kernel over [24,40] for x86-64-v3
  transpose axis 0, lanes 8, strips of 16
    loops [1, 3]
)");
  CHECK(plans_of(program("f32[100000]", "%y: f32[100000] = compute { floor(%x[i0] * f32(3)) }")) == R"(
kernel over [100000] for x86-64-v3
  plain, lanes 8, pieces of 2048, overlap
    loops [49], task axes 1
  threads, tasks 49
  no fused multiply-add
)");
  CHECK(plans_of(program("i64[100]", "%y: i64[100] = compute { %x[i0] + 1 }")) == R"(
kernel over [100] for x86-64-v3
  plain, unroll 4
    loops [1]
)");
}

TEST_CASE("only a sum that may be long runs in blocks") {
  const auto row_sums = [](const std::string& length) {
    return program("f32[2, " + length + "]", "%y: f32[2] = compute { sum[k0: size(%x, 1)](%x[i0, k0]) }");
  };
  CHECK(plans_of(row_sums("8192")) == R"(
kernel over [2] for x86-64-v3
  plain
    loops [2]
    sum [8192], vectors along axis 0, lanes 8, accumulators 4
)");
  CHECK(plans_of(row_sums("8193")) == R"(
kernel over [2] for x86-64-v3
  plain
    loops [2]
    sum [8193], vectors along axis 0, lanes 8, accumulators 4, blocks of 128
)");
  CHECK_THAT(plans_of(row_sums("?")), mentions("blocks of 128"));
  CHECK_THAT(plans_of(dense("6", 1024, 16)), !mentions("blocks of"));
  CHECK_THAT(plans_of(dense("6", 1025, 16)), mentions("blocks of 256"));
}

TEST_CASE("a row's last vector overlaps the one before it") {
  CHECK(first_kernel_of(program("f32[20]", "%y: f32[20] = compute { %x[i0] * f32(3) }")) == R"(
for v_0 in [0, 3) {
  let t_1: i64 = min(v_0 * 8, 12)
  store(out1, t_1, load<f32x8>(in0, t_1) * f32x8(3))
}
)");
}

TEST_CASE("a tile loads each operand once in a step") {
  CHECK(first_kernel_of(dense("2", 5, 16)) == R"(
var total_0: f32x8 = f32x8(0)
var total_1: f32x8 = f32x8(0)
var total_2: f32x8 = f32x8(0)
var total_3: f32x8 = f32x8(0)
for k_0 in [0, 5) {
  let t_0: f32 = load<f32>(in0, k_0)
  let t_2: i64 = k_0 * 16
  let t_3: f32x8 = load<f32x8>(weights1, t_2)
  total_0 = mul_add(splat<f32x8>(t_0), t_3, total_0)
  let t_5: f32x8 = load<f32x8>(weights1, t_2 + 8)
  total_1 = mul_add(splat<f32x8>(t_0), t_5, total_1)
  let t_6: f32 = load<f32>(in0, k_0 + 5)
  total_2 = mul_add(splat<f32x8>(t_6), t_3, total_2)
  total_3 = mul_add(splat<f32x8>(t_6), t_5, total_3)
}
store(out2, 0, total_0)
store(out2, 8, total_1)
store(out2, 16, total_2)
store(out2, 24, total_3)
)");
}

TEST_CASE("a quantised convolution uses each CPU's dot product") {
  const ir::Program convolution =
      program("i8[16, 8]",
              "constant %w i8[3, 8, 32] {...}\n"
              "%y: i32[16, 32] = compute { sum[k0: 3, k1: 8]("
              "when(less(i0 + k0, 16), i32(%x[i0 + k0, k1]) - i32(5), i32(0)) * i32(%w[k0, k1, i1])) }");
  CHECK(plans_of(convolution) == R"(
kernel over [16,32] for x86-64-v3
  integer tiles, dot_halves, lanes 8, step depth 4, packed columns 16
    rows of 24 i16: copy [3, 8], test each run, lanes 8, lane bytes 2
      away from padding: copy [24], lanes 16, lane bytes 2
    product of 6 steps
    rows 16, loops [1, 4], tile 4 x 2
)");
  CHECK(plans_of(convolution, {{"x86-64-v4+vnni"}}) == R"(
kernel over [16,32] for x86-64-v4+vnni
  integer tiles, dot_unsigned_bytes, lanes 16, step depth 4, packed columns 16
    rows of 24 u8: copy [3, 8], test each run, lanes 8, lane bytes 2
      away from padding: copy [24], lanes 16, lane bytes 1
    product of 6 steps
    rows 16, loops [1, 2], tile 8 x 2
)");
  CHECK(plans_of(convolution, {{"armv8.2-a+dotprod"}, "aarch64-linux-gnu"}) == R"(
kernel over [16,32] for armv8.2-a+dotprod
  integer tiles, dot_bytes, lanes 4, step depth 4, packed columns 16
    rows of 24 i8: copy [3, 8], test each run, lanes 8, lane bytes 2
      away from padding: copy [24], lanes 16, lane bytes 1
    product of 6 steps
    rows 16, loops [1, 2], tile 8 x 2
)");
  CHECK(plans_of(convolution, test::kCortexM4) == R"(
kernel over [16,32] for cortex-m4
  integer tiles, dot_halves, step depth 4, packed columns 2
    rows of 24 i16: copy [3, 8], test each run, unroll 8
      away from padding: copy [24], unroll 8
    product of 6 steps, unroll 2
    rows 16, loops [1, 8], tile 2 x 2
  no further unrolling
)");
}

TEST_CASE("bytes that are only compared get narrow lanes") {
  CHECK(plans_of(program("i8[4, 40]", "%y: i8[40] = compute { greatest[k0: 4](%x[k0, i0]) }")) == R"(
kernel over [40] for x86-64-v3
  plain, lanes 32, lane bytes 1, overlap
    loops [1]
    greatest [4]
)");
}

TEST_CASE("requantisation before a ReLU is a product, a sum and a shift") {
  const ir::Program scaling =
      program("i16[8]",
              "%y: i8[8] = compute { i8(min(max("
              "round_shift(mul_high(i32(%x[i0]), i32(1500000000)), i32(4)) + i32(3), i32(3)), i32(127))) }");
  CHECK(first_kernel_of(scaling) == R"(
store(out1, 0, min(max((mul_high(load_widen<i32x8>(in0, 0), i32x8(1500000000)) + i32x8(56)) >> i32x8(4), i32x8(3)), i32x8(127)))
)");
}
