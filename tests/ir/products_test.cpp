// The passes that give a matrix product less to do.
#include <fmt/core.h>

#include "compiler/ir/text.h"
#include "compiler/passes/simplify/pick_rows.h"
#include "compiler/passes/tune/split_deep_products.h"
#include "compiler/passes/tune/stage_operands.h"
#include "compiler/target/targets.h"
#include "tests/common/catch.h"
#include "tests/ir/pass_harness.h"

namespace ingot::test {
namespace {

// The inputs are from 0 to 3, so the last picks no row.
std::string one_hot_product(const std::string& one_hot, const std::string& weights) {
  return fmt::format(R"(function "main"
    input %ids "ids" i32[20]
    constant %range i32[3] {{0, 1, 2}}
    constant %shuffled i32[3] {{0, 2, 1}}
    constant %w f32[3, 2] {{{}}}
    %hot: f32[20, 3] = compute {{ {} }}
    %y: f32[20, 2] = compute {{ sum[k0: 3](%hot[i0, k0] * %w[k0, i1]) }}
    output %y "y"
  end)",
                     weights, one_hot);
}

TEST_CASE("a one-hot tensor picks rows of the weights") {
  const auto picked = [](const std::string& one_hot) {
    return outline(optimized(one_hot_product(one_hot, "1, 2, 3, 4, 5, 6"), passes::pick_rows));
  };
  CHECK(picked("f32(equal(%ids[i0], %range[i1]))") == "compute");
  CHECK(picked("select(equal(i64(%ids[i0]) - 1, i1), f32(1.0), f32(0.0))") == "compute");
  CHECK(picked("f32(equal(%ids[i0], %shuffled[i1]))") == "compute compute*");
  CHECK(picked("select(equal(i64(%ids[i0]), i1), f32(1.0), f32(0.5))") == "compute compute*");

  ir::Program infinite = ir::parse(one_hot_product("f32(equal(%ids[i0], %range[i1]))", "1, 2, 3, 4, 5, inf"));
  passes::pick_rows(infinite);
  CHECK(outline(infinite) == "compute compute*");
}

TEST_CASE("a deep product of many rows runs in parts, and one of few rows whole") {
  const auto split = [](int rows, int taps, int depth) {
    Cpu cpu = resolve_target("x86_64-linux-gnu", {}).cpus.back();
    cpu.caches.l2_bytes = 8 << 10;
    const std::string text = fmt::format(R"(function "main"
      input %x "x" f32[60, {2}]
      constant %w f32[{1}, {2}, 2] {{...}}
      %y: f32[{0}, 2] = compute {{ tanh(sum[k0: {1}, k1: {2}](%x[i0 + k0, k1] * %w[k0, k1, i1]) * f32(0.01)) }}
      output %y "y"
    end)",
                                         rows, taps, depth);
    return outline(optimized(text, [&](ir::Program& program) { passes::split_deep_products(program, cpu); }));
  };
  CHECK(split(48, 1, 1601) == "compute* compute* compute*");
  CHECK(split(48, 3, 400) == "compute* compute*");
  CHECK(split(48, 1, 600) == "compute*");
  CHECK(split(2, 1, 1601) == "compute*");
}

TEST_CASE("weights times a transposed tensor are computed the other way round") {
  const ir::Program program = optimized(R"(function "main"
    input %x "x" f32[?, 64]
    constant %w f32[33, 64] {...}
    %y: f32[33, size(%x, 0)] = compute { sum[k0: 64](%w[i0, k0] * %x[i1, k0]) }
    output %y "y"
  end)",
                                        passes::stage_operands);
  CHECK(outline(program) == "compute* compute");
}

}  // namespace
}  // namespace ingot::test
