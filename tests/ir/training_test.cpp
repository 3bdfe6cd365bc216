// The passes that make a training step fast.
#include "compiler/ir/text.h"
#include "compiler/ir/walk.h"
#include "compiler/passes/simplify/dead_code.h"
#include "compiler/passes/simplify/gather_updates.h"
#include "compiler/passes/simplify/index_stacks.h"
#include "compiler/passes/simplify/sink_products.h"
#include "compiler/passes/tune/pack_operands.h"
#include "compiler/target/targets.h"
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

// One loop pushes `row`, and a second pops the rows and adds them up.
Program with_indexed_stack(const std::string& row, const std::string& condition) {
  const auto pass = [](Program& program) {
    while (index_stacks(program)) remove_dead_code(program);
  };
  return optimized(R"(function "main"
    input %x "x" f32[?, 4]
    input %w "w" f32[4]
    constant %zero i32[] {0}
    %empty: f32[0, 4] = compute { f32(0.0) }
    %n: i32[], %y: f32[4], %full: f32[?, 4] = while (%zero, %w, %empty) as (%t: i32[], %h: f32[4], %stack: f32[?, 4])
      %goes_on: bool[] = compute { less(%h[0], f32(0.9)) }
    continue on )" + condition +
                       R"(
      %grown: f32[size(%stack, 0) + 1, 4] = resize (%stack)
      %pushed: f32[size(%stack, 0) + 1, 4] = update (%grown) over [4] { )" +
                       row + R"(, size(%stack, 0), i0 } on true
      %new: f32[4] = compute { tanh(%h[i0] + %x[i64(%t), i0]) }
      %next: i32[] = compute { %t + i32(1) }
      yield %next, %new, %pushed
    end
    %m: i32[], %total: f32[4], %rest: f32[?, 4] = while (%n, %y, %full) as (%left: i32[], %sum: f32[4], %rows: f32[?, 4])
    continue on less_equal(1, i64(%left))
      %more: f32[4] = compute { %sum[i0] * f32(0.5) + %rows[size(%rows, 0) - 1, i0] }
      %popped: f32[size(%rows, 0) - 1, 4] = resize (%rows)
      %fewer: i32[] = compute { %left - i32(1) }
      yield %fewer, %more, %popped
    end
    output %total "total"
    output %rest "rest"
  end)",
                   pass);
}

// The shapes of the matrices that loops carry.
std::string carried_matrices(const Program& program) {
  std::string shapes;
  for_each_op(program.functions[0].body, [&](const Op& op) {
    for (const Value* argument : op.arguments) {
      if (argument->rank() == 2)
        shapes += (argument->owns_size(0) ? "growing" : "") + describe_shape(argument->shape());
    }
  });
  return shapes;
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

TEST_CASE("a stack has its final size from the start, and holds nothing that can be read elsewhere") {
  const std::string counted = "less(i64(%t), size(%x, 0))", stopping = "and(" + counted + ", %goes_on)";
  CHECK(carried_matrices(with_indexed_stack("%h[i0]", counted)) == "[?,4]");
  CHECK(carried_matrices(with_indexed_stack("%w[i0]", counted)).empty());
  CHECK(carried_matrices(with_indexed_stack("%x[i64(%t), i0]", counted)) == "");
  CHECK(carried_matrices(with_indexed_stack("%w[i0]", stopping)) == "growing[?,0]");
  CHECK(carried_matrices(with_indexed_stack("%h[i0]", stopping)) == "growing[?,4]growing[?,4]");
}

TEST_CASE("wide trained weights are packed for many rows, and for a free number if there are many") {
  const auto product_over =
      [](const std::string& rows, const std::string& size) {
        const auto pass = [](Program& program) {
          pack_operands(program, resolve_target("x86_64-linux-gnu", {"x86-64-v3"}).cpus.back());
        };
        return outline(optimized(R"(state "w" f32[32, 512] {...}
    function "main"
      input %x "x" f32[)" + rows + R"(, 32]
      %w: f32[32, 512] = read_state #0
      %y: f32[)" + size + R"(, 512] = compute { sum[k0: 32](%x[i0, k0] * %w[k0, i1]) }
      output %y "y"
    end)",
                                 pass));
      };
  CHECK(product_over("8", "8") == "read_state compute*");
  CHECK(product_over("48", "48") == "read_state compute compute*");
  CHECK(product_over("?", "size(%x, 0)") == "read_state if[compute compute*][compute*]");
}
