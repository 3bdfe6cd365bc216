// The pass that skips the padded steps of a ragged batch.
#include <fmt/core.h>

#include "compiler/ir/text.h"
#include "compiler/passes/tune/skip_padded_steps.h"
#include "tests/common/catch.h"
#include "tests/ir/pass_harness.h"

namespace ingot::test {
namespace {

// A cell has its new state as %raw, and keeps the old one past a sequence's end. `output` is what a step emits.
std::string recurrence(const std::string& output) {
  return fmt::format(R"(function "main"
    input %x "x" f32[4, ?, 5]
    input %lengths "lengths" i32[7]
    constant %w f32[5, 5] {{...}}
    constant %first i32[] {{0}}
    %inputs: f32[4, 7, 5] = compute {{ sum[k0: 5]((f32(i1 + k0 - i0) + f32(size(%x, 1))) * %w[k0, i2]) }}
    %blank: f32[7, 5] = compute {{ f32(size(%x, 1)) }}
    %none: f32[4, 7, 5] = compute {{ f32(0.0) }}
    %end: i32[], %last: f32[7, 5], %y: f32[4, 7, 5] = while (%first, %blank, %none) as (%t: i32[] in [0, 4], %h: f32[7, 5], %so_far: f32[4, 7, 5])
    continue on less(i64(%t), 4)
      %is_over: bool[7] = compute {{ less_equal(%lengths[i0], %t) }}
      %raw: f32[7, 5], %kept: f32[7, 5] = compute {{ {0}, select(%is_over[i0], %h[i0, i1], {0}) }}
      %more: f32[4, 7, 5] = update (%so_far) over [7, 5] {{ {1}, i64(%t), i0, i1 }} on true
      %next: i32[] = compute {{ %t + i32(1) }}
      yield %next, %kept, %more
    end
    output %y "y"
    output %last "last"
  end)",
                     "tanh(%inputs[i64(%t), i0, i1] + sum[k0: 5](%h[i0, k0] * %w[k0, i1]))", output);
}

TEST_CASE("input products are taken only for the steps before a sequence's end") {
  const ir::Program program =
      optimized(recurrence("select(%is_over[i0], f32(0.0), %raw[i0, i1])"), passes::skip_padded_steps);
  CHECK_THAT(ir::print(program), mentions("f32[29, 5] = allocate") && !mentions("f32[4, 7, 5] = compute { sum"));
}

TEST_CASE("a padded step whose result is used is computed") {
  const std::string output = GENERATE("%raw[i0, i1]", "select(%is_over[i0], f32(0.0), %raw[6 - i0, i1])");
  CHECK(outline(optimized(recurrence(output), passes::skip_padded_steps)).find("allocate") == std::string::npos);
}

}  // namespace
}  // namespace ingot::test
