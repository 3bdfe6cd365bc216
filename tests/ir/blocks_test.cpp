// The passes that work through a large tensor block by block.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/text.h"
#include "compiler/ir/walk.h"
#include "compiler/passes/simplify/dead_code.h"
#include "compiler/passes/simplify/normalize_late.h"
#include "compiler/passes/tune/block_attention.h"
#include "compiler/passes/tune/winograd.h"
#include "compiler/target/targets.h"
#include "tests/common/catch.h"
#include "tests/ir/pass_harness.h"

using namespace ingot;
using namespace ingot::ir;
using namespace ingot::passes;
using namespace ingot::test;

namespace {

// `items` is a number, or ? for a free size.
std::string convolution(const std::string& items, int height, int width, int inputs, int outputs) {
  return fmt::format(R"(function "main"
    input %x "x" f32[{0}, {1}, {2}, {3}]
    constant %w f32[3, 3, {3}, {4}] {{...}}
    constant %bias f32[{4}] {{...}}
    %y: f32[size(%x, 0), {1} - 2, {2} - 2, {4}] = compute {{ max(sum[k0: 3, k1: 3, k2: {3}](%x[i0, i1 + k0, i2 + k1, k2] * %w[k0, k1, k2, i3]) + %bias[i3], f32(-1.0)) }}
    output %y "y"
  end)",
                     items, height, width, inputs, outputs);
}

std::string long_convolution(int length, int taps, int dilation) {
  return fmt::format(R"(function "main"
    input %x "x" f32[?, {0}, 3]
    constant %w f32[{1}, 3, 4] {{...}}
    %padded: f32[size(%x, 0), {0} + {3}, 3] = compute {{ when(and(less_equal(2, i1), less(i1, {0} + 2)), %x[i0, i1 - 2, i2], f32(0.0)) }}
    %y: f32[size(%x, 0), {0}, 4] = compute {{ tanh(sum[k0: {1}, k1: 3](%padded[i0, i1 + k0 * {2}, k1] * %w[k0, k1, i2])) }}
    output %y "y"
  end)",
                     length, taps, dilation, (taps - 1) * dilation);
}

Program with_weights(const std::string& text) {
  Program program = parse(text);
  for_each_use(*program.functions[0].body.ops.back(), [](Value* used, bool) {
    for (int64_t i = 0; used->constant && i < used->constant->size(); ++i)
      used->constant->elements<float>()[i] = static_cast<float>(i % 7 + 1) / 10;
  });
  return program;
}

Cpu cpu_with_cache(int64_t bytes) {
  Cpu cpu = resolve_target("x86_64-linux-gnu", {}).cpus.back();
  cpu.caches.l2_bytes = bytes;
  return cpu;
}

// The side of a patch's results in the tuned program, or 0.
int64_t chosen_size(int side, int inputs, int outputs) {
  Program program = with_weights(convolution("1", side + 2, side + 2, inputs, outputs));
  use_winograd(program, cpu_with_cache(256 << 10));
  const std::string text = print(program);
  return text.find("f32[4,6]") != std::string::npos ? 4 : text.find("f32[2,4]") != std::string::npos ? 2 : 0;
}

std::string attention(const std::string& batch, const std::string& more_outputs) {
  return fmt::format(R"(function "main"
    input %x "x" f32[{0}, 101, 4]
    input %mask "mask" f32[101]
    %scores: f32[size(%x, 0), 2, 101, 101] = compute {{ sum[k0: 2](%x[i0, i2, i1 * 2 + k0] * %x[i0, i3, i1 * 2 + k0]) + %mask[i3] }}
    %top: f32[size(%x, 0), 2, 101] = compute {{ greatest[k0: 101](%scores[i0, i1, i2, k0]) }}
    %shares: f32[size(%x, 0), 2, 101, 101] = compute {{ exp(%scores[i0, i1, i2, i3] - %top[i0, i1, i2]) }}
    %y: f32[size(%x, 0), 101, 2, 2] = compute {{ sum[k0: 101](%shares[i0, i2, i1, k0] * %x[i0, k0, i2 * 2 + i3]) }}
    output %y "y"
    {1}
  end)",
                     batch, more_outputs);
}

// DOT in `score` stands for the product of a query and a key.
std::string masked_attention(std::string score) {
  score.replace(score.find("DOT"), 3, "sum[k0: 2](%x[i2, i1 * 2 + k0] * %x[i3, i1 * 2 + k0])");
  return fmt::format(R"(function "main"
    input %x "x" f32[150, 4]
    input %v "v" f32[150, 4]
    %scores: f32[1, 2, 150, 150] = compute {{ {} }}
    %top: f32[1, 2, 150] = compute {{ greatest[k0: 150](%scores[0, i1, i2, k0]) }}
    %weights: f32[1, 2, 150, 150] = compute {{ exp(%scores[0, i1, i2, i3] - %top[0, i1, i2]) }}
    %total: f32[1, 2, 150] = compute {{ sum[k0: 150](%weights[0, i1, i2, k0]) }}
    %shares: f32[1, 2, 150, 150] = compute {{ div(%weights[0, i1, i2, i3], %total[0, i1, i2]) }}
    %y: f32[150, 2, 2] = compute {{ sum[k0: 150](%shares[0, i1, i0, k0] * %v[k0, i1 * 2 + i2]) }}
    output %y "y"
  end)",
                     score);
}

}  // namespace

TEST_CASE("Winograd's convolution gives the direct one's results, in bands and with patches that overhang") {
  const int64_t size = GENERATE(2, 4);
  const auto pass = [&](Program& program) { use_winograd(program, cpu_with_cache(1), size); };
  CHECK_THAT(outline(optimized(convolution("1", 10, 6, 3, 2), pass)), !mentions("while") && mentions("if"));
  CHECK_THAT(outline(optimized(convolution("1", 41, 29, 2, 2), pass)), mentions("while"));
  CHECK_THAT(outline(optimized(convolution("?", 7, 9, 2, 3), pass)), mentions("while"));
}

TEST_CASE("Winograd's convolution along one axis takes any window, and reads an image without padding it") {
  const int length = GENERATE(5, 231), taps = GENERATE(2, 3, 4, 5, 7, 13), dilation = GENERATE(1, 3);
  CAPTURE(length, taps, dilation);
  const auto pass = [](Program& program) { use_winograd(program, cpu_with_cache(1), 4); };
  CHECK(outline(optimized(long_convolution(length, taps, dilation), pass)) ==
        "allocate while[][compute* compute* update*] if[][compute compute*]");
}

TEST_CASE("each convolution of a gate gets Winograd's algorithm, with the window's other axis left in the product") {
  const auto pass = [](Program& program) { use_winograd(program, cpu_with_cache(1), 4); };
  const Program program = optimized(R"(function "main"
    input %x "x" f32[1, 7, 19, 2]
    constant %w f32[2, 5, 2, 6] {...}
    %y: f32[1, 5, 15, 3] = compute { sum[k0: 2, k1: 5, k2: 2](%x[0, i1 + k0 * 2, i2 + k1, k2] * %w[k0, k1, k2, i3]) * sigmoid(sum[k0: 2, k1: 5, k2: 2](%x[0, i1 + k0 * 2, i2 + k1, k2] * %w[k0, k1, k2, i3 + 3])) }
    output %y "y"
  end)",
                                    pass);
  CHECK_THAT(print(program), mentions("f32[8,1,2,2,3]"));
  CHECK(outline(program).ends_with("[compute*] compute"));
}

TEST_CASE("an infinite or huge pixel reaches only the windows that hold it") {
  Program direct = with_weights(convolution("1", 10, 10, 2, 2));
  Program tuned = with_weights(convolution("1", 10, 10, 2, 2));
  use_winograd(tuned, cpu_with_cache(1), 4);
  REQUIRE_THAT(outline(tuned), mentions("if"));
  for (const double odd : {HUGE_VAL, double{NAN}, 1e30}) {
    std::vector<double> pixels(200, 0.5);
    pixels[44] = odd;
    const Array image = Array::from_doubles(DType::F32, {1, 10, 10, 2}, pixels);
    CHECK(Interpreter(tuned).run(tuned.functions[0], {image}) == Interpreter(direct).run(direct.functions[0], {image}));
  }
}

TEST_CASE("Winograd's convolution is used only where it pays") {
  CHECK(chosen_size(56, 64, 64) == 4);
  CHECK(chosen_size(8, 256, 256) == 2);
  CHECK(chosen_size(56, 3, 32) == 0);
  CHECK(chosen_size(3, 64, 64) == 0);
}

TEST_CASE("attention's scores exist only block by block") {
  const auto pass = [](Program& program) { block_attention(program, 8000); };
  for (const char* batch : {"1", "?"}) {
    const Program program = optimized(attention(batch, ""), pass, 1e-4);
    CHECK_THAT(outline(program), mentions("while[][allocate update* compute* allocate update update*"));
    CHECK_THAT(print(program), mentions("f32[1, 1, 34, 101]") && !mentions("101, 101]"));
  }
}

TEST_CASE("a block of attention leaves out the keys that a mask removes, and only those") {
  const std::string causal = "less_equal(i3, i2)", padding = "less(i3, 70)";
  const std::string score = GENERATE_COPY(fmt::format("select({}, DOT, f32(-inf))", causal),
                                          fmt::format("DOT + select({}, f32(0.0), f32(-10000.0))", padding),
                                          fmt::format("DOT * f32({0}) - f32(not({0})) * f32(10000.0)", causal),
                                          // Rows with no key, and a mask too weak to remove any.
                                          std::string("DOT + select(less(i3 + 100, i2), f32(0.0), f32(-1000.0))"),
                                          fmt::format("DOT * f32(50.0) + select({}, f32(0.0), f32(-20.0))", causal));
  CAPTURE(score);
  const auto pass = [](Program& program) {
    normalize_late(program);
    remove_dead_code(program);
    block_attention(program, 8000);
  };
  const Program program = optimized(masked_attention(score), pass, 1e-4);
  CHECK_THAT(outline(program), mentions("while[][allocate update* compute* allocate update compute* update*"));

  // Zero times an infinite value is NaN, in every row.
  const Program whole = parse(masked_attention(score));
  std::vector<double> numbers(600, 0.25);
  const Array x = Array::from_doubles(DType::F32, {150, 4}, numbers);
  numbers.back() = HUGE_VAL;
  const Array v = Array::from_doubles(DType::F32, {150, 4}, numbers);
  CHECK(std::isnan(Interpreter(program).run(program.functions[0], {x, v})[0].double_at(3)) ==
        std::isnan(Interpreter(whole).run(whole.functions[0], {x, v})[0].double_at(3)));
}

TEST_CASE("a causal mask leaves each query the keys up to its own") {
  Program program = parse(masked_attention("DOT + select(less_equal(i3, i2), f32(0.0), f32(-10000.0))"));
  normalize_late(program);
  remove_dead_code(program);
  block_attention(program, 8000);
  Function& function = program.functions[0];
  const auto counts =
      std::ranges::find_if(function.body.ops, [](const Op* op) { return op->result()->dtype() == DType::I32; });
  REQUIRE(counts != function.body.ops.end());
  function.body.yields[0] = (*counts)->result();
  const auto needed_by_query_7 = [&](double element) {
    const Array x = Array::from_doubles(DType::F32, {150, 4}, std::vector(600, element));
    return Interpreter(program).run(function, {x, x})[0].to_ints()[7];
  };
  CHECK(needed_by_query_7(1) == 8);
  // Products this large could outweigh the mask.
  CHECK(needed_by_query_7(100) == 150);
}

TEST_CASE("scores that are an output stay whole") {
  const auto pass = [](Program& program) { block_attention(program, 8000); };
  CHECK(outline(optimized(attention("1", "output %shares \"shares\""), pass, 1e-4)) ==
        "compute* compute* compute compute*");
}
