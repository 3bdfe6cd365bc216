// The passes that make a training step fast.
#include "compiler/ir/text.h"
#include "compiler/passes/simplify/gather_updates.h"
#include "compiler/passes/simplify/sink_products.h"
#include "tests/common/catch.h"
#include "tests/ir/pass_harness.h"

using namespace ingot;
using namespace ingot::ir;
using namespace ingot::passes;
using namespace ingot::test;

namespace {

std::string recurrence(const std::string& next_h) {
  return R"(function "main"
    input %x "x" f32[?, 64]
    constant %zero i32[] {0}
    constant %start f32[64, 64] {...}
    %n: i32[], %last: f32[size(%x, 0), 64], %total: f32[64, 64] = while (%zero, %x, %start) as (%t: i32[], %h: f32[size(%x, 0), 64], %sum: f32[64, 64])
    continue on less(%t, i32(3))
      %new: f32[size(%x, 0), 64] = compute { )" +
         next_h + R"( }
      %product: f32[64, 64] = compute { sum[k0: size(%x, 0)](%h[k0, i0] * %new[k0, i1]) }
      %more: f32[64, 64] = compute { %sum[i0, i1] + %product[i0, i1] }
      %next: i32[] = compute { %t + i32(1) }
      yield %next, %new, %more
    end
    output %total "total"
  end)";
}

// "wcw" for a write, a check and a write.
std::string writes_and_checks(const Region& region) {
  std::string text;
  for (const Op* op : region.ops) {
    text += op->kind == OpKind::WriteState ? "w"
            : op->kind == OpKind::Check    ? "c"
            : op->kind == OpKind::Compute  ? "."
                                           : "";
    for (const Region& side : op->regions) text += "[" + writes_and_checks(side) + "]";
  }
  return text;
}

std::string gathered(const std::string& ops) {
  const Program program = optimized(R"(state "a" f32[8] {...}
  state "b" f32[8] {...}
  function "main"
    input %x "x" f32[8]
    input %flag "flag" bool[]
    %a: f32[8] = read_state #0
    %b: f32[8] = read_state #1
  )" + ops + R"(
    write_state #0 (%new_a)
    write_state #1 (%new_b)
    output %x "y"
  end)",
                                    gather_updates);
  return writes_and_checks(program.functions[0].body);
}

const std::string kCheck = "\ncheck \"bad\" on less(f32(-9.0), f32(%flag))\n";

}  // namespace

TEST_CASE("the products that a loop only adds up become one after it") {
  const auto is_inside = [](const std::string& next_h) {
    const std::string kinds = outline(optimized(recurrence(next_h), sink_products, 1e-4));
    return kinds.rfind('*') < kinds.rfind(']');
  };
  CHECK_FALSE(is_inside("tanh(%h[i0, i1])"));
  CHECK(is_inside("tanh(%h[i0, i1] + %sum[0, i1])"));
}

TEST_CASE("updates move below the last check, each beside its write") {
  CHECK(gathered("%new_a: f32[8] = compute { %a[i0] + %x[i0] }\n%new_b: f32[8] = compute { %b[i0] * %x[i0] }" +
                 kCheck) == "c.w.w");
}

TEST_CASE("writes move into the branches that compute them, unless a check follows") {
  const std::string branches = R"(%new_a: f32[8], %new_b: f32[8] = if on %flag
      %sum: f32[8] = compute { %a[i0] + %x[i0] }
      yield %sum, %b
    else
      %product: f32[8] = compute { %b[i0] * %x[i0] }
      yield %a, %product
    end)";
  CHECK(gathered(branches) == "[.w][.w]");
  CHECK(gathered(branches + kCheck) == "[.][.]cww");
}
