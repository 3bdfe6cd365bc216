// The passes that work through a large tensor block by block.
#include <fmt/core.h>

#include <cmath>

#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/text.h"
#include "compiler/ir/walk.h"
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

}  // namespace

TEST_CASE("Winograd's convolution gives the direct one's results, in bands and with patches that overhang") {
  const int64_t size = GENERATE(2, 4);
  const auto pass = [&](Program& program) { use_winograd(program, cpu_with_cache(1), size); };
  CHECK_THAT(outline(optimized(convolution("1", 10, 6, 3, 2), pass)), !mentions("while") && mentions("if"));
  CHECK_THAT(outline(optimized(convolution("1", 41, 29, 2, 2), pass)), mentions("while"));
  CHECK_THAT(outline(optimized(convolution("?", 7, 9, 2, 3), pass)), mentions("while"));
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
    CHECK_THAT(outline(program), mentions("while[][compute* compute* compute update"));
    CHECK_THAT(print(program), mentions("f32[1, 1, 34, 101]") && !mentions("101, 101]"));
  }
}

TEST_CASE("scores that are an output stay whole") {
  const auto pass = [](Program& program) { block_attention(program, 8000); };
  CHECK(outline(optimized(attention("1", "output %shares \"shares\""), pass, 1e-4)) ==
        "compute* compute* compute compute*");
}
