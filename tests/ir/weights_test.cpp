// The passes that keep weights, and a decoder's cache, from being copied.
#include <fmt/core.h>

#include "compiler/ir/text.h"
#include "compiler/passes/simplify/fuse.h"
#include "compiler/passes/simplify/read_caches_in_place.h"
#include "compiler/passes/tune/share_tied_weights.h"
#include "tests/common/catch.h"
#include "tests/ir/pass_harness.h"

using namespace ingot;
using namespace ingot::ir;
using namespace ingot::passes;
using namespace ingot::test;

namespace {

std::string tied(const std::string& logits) {
  return fmt::format(R"(function "main"
    input %ids "ids" i64[?]
    constant %table f32[20, 8] {{...}}
    %rows: f32[size(%ids, 0), 8] = compute {{ tanh(%table[%ids[i0], i1]) }}
    {}
    output %y "y"
  end)",
                     logits);
}

}  // namespace

TEST_CASE("a table that is looked up and multiplied by is stored once, in panels") {
  const std::string direct = "%y: f32[size(%ids, 0), 20] = compute { sum[k0: 8](%rows[i0, k0] * %table[i1, k0]) }";
  const std::string transposed = R"(%t: f32[8, 20] = compute { %table[i1, i0] }
    %y: f32[size(%ids, 0), 20] = compute { sum[k0: 8](%rows[i0, k0] * %t[k0, i1]) })";
  for (const std::string& logits : {direct, transposed}) {
    CHECK_THAT(print(optimized(tied(logits), run_all)),
               mentions("f32[2,8,16]") && !mentions("f32[20,8]") && !mentions("f32[8,20]"));
  }
}

TEST_CASE("a table is not tied to other weights of its shape") {
  const std::string logits = R"(constant %other f32[20, 8] {...}
    %y: f32[size(%ids, 0), 20] = compute { sum[k0: 8](%rows[i0, k0] * %other[i1, k0]) })";
  CHECK_THAT(print(optimized(tied(logits), share_tied_weights)), !mentions("f32[2,8,16]"));
}

TEST_CASE("weights that a file stores narrow are widened by the product that reads them") {
  const Program program = optimized(R"(function "main"
    input %x "x" f32[?, 32]
    constant %stored i8[32, 24] {...}
    constant %scales f32[24] {...}
    %wide: f32[32, 24] = compute { f32(%stored[i0, i1]) }
    %w: f32[32, 24] = compute { %wide[i0, i1] * %scales[i1] }
    %y: f32[size(%x, 0), 24] = compute { sum[k0: 32](%x[i0, k0] * %w[k0, i1]) }
    output %y "y"
  end)",
                                    run_all);
  CHECK(outline(program) == "compute*");
  CHECK_THAT(print(program), mentions("i8[32,24]") && !mentions("f32[32,24]"));
}

TEST_CASE("a decoder writes only the newest row of its cache") {
  const Program program = optimized(R"(function "main"
    input %start "start" f32[2, 5, 4]
    input %first "first" f32[1, 1, 4]
    constant %zero i32[] {0}
    %n: i32[], %last: f32[2, 5, 4], %y: f32[1, 1, 4] = while (%zero, %start, %first) as (%t: i32[] in [0, 4], %cache: f32[2, 5, 4], %x: f32[1, 1, 4])
    continue on less(%t, i32(4))
      %old_keys: f32[1, 5, 4] = compute { %cache[0, i1, i2] }
      %old_values: f32[1, 5, 4] = compute { %cache[1, i1, i2] }
      %value: f32[1, 1, 4] = compute { tanh(%x[0, 0, i2]) }
      %keys: f32[1, 6, 4] = concat #1 (%old_keys, %x)
      %values: f32[1, 6, 4] = concat #1 (%old_values, %value)
      %scores: f32[6] = compute { sum[k0: 4](%x[0, 0, k0] * %keys[0, i0, k0]) }
      %context: f32[1, 1, 4] = compute { tanh(sum[k0: 6](%scores[k0] * %values[0, k0, i2])) }
      %both: f32[2, 6, 4] = concat #0 (%keys, %values)
      %kept: f32[2, 5, 4] = compute { %both[i0, i1, i2] }
      %next: f32[2, 5, 4] = update (%kept) over [2, 4] { %both[i0, 5, i1], i0, i64(%t), i1 } on true
      %later: i32[] = compute { %t + i32(1) }
      yield %later, %next, %context
    end
    output %y "y"
    output %last "last"
  end)",
                                    read_caches_in_place, 1e-4);
  // The one concat that is left joins the scores.
  CHECK(outline(program) == "while[][compute compute* compute* concat compute* update]");
}
