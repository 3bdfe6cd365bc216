// Each test checks what a pass does to the structure, and optimized() that the numbers stay the same.
#include <fmt/core.h>

#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/text.h"
#include "compiler/ir/verifier.h"
#include "compiler/ir/walk.h"
#include "compiler/passes/simplify/append_in_place.h"
#include "compiler/passes/simplify/dead_code.h"
#include "compiler/passes/simplify/fold_scales.h"
#include "compiler/passes/simplify/freeze_state.h"
#include "compiler/passes/simplify/fuse.h"
#include "compiler/passes/simplify/hoist_invariants.h"
#include "compiler/passes/simplify/hoist_projections.h"
#include "compiler/passes/simplify/lists_to_buffers.h"
#include "compiler/passes/simplify/simplify_loops.h"
#include "compiler/passes/simplify/slide_products.h"
#include "compiler/passes/simplify/split_products.h"
#include "compiler/passes/tune/compress_weights.h"
#include "compiler/passes/tune/isolate_products.h"
#include "compiler/passes/tune/multiply_as_floats.h"
#include "compiler/passes/tune/slice_batch.h"
#include "compiler/passes/tune/stage_operands.h"
#include "tests/common/catch.h"
#include "tests/ir/pass_harness.h"

using namespace ingot;
using namespace ingot::ir;
using namespace ingot::passes;
using namespace ingot::test;

namespace {

// An LSTM as TensorFlow 1 writes it.
const std::string kLstm = R"(function "main"
  input %x "x" f32[?, 2, 5]
  constant %w f32[13, 32] {...}
  constant %zero i32[] {0}
  %empty: f32[2, 8] = compute { f32(0) }
  %steps: list f32[size(%x, 0), 2, 5] = list_from (%x)
  %blank: blank f32[size(%x, 0)] = list_new
  %n: i32[], %last_c: f32[2, 8], %last_h: f32[2, 8], %all: list f32[size(%x, 0), 2, 8] = while (%zero, %empty, %empty, %blank) as (%t: i32[], %c: f32[2, 8], %h: f32[2, 8], %out: list f32[size(%x, 0), 2, 8])
  continue on less(i64(%t), size(%x, 0))
    %row: f32[2, 5] = list_get (%steps) { i64(%t), 2, 5 }
    %both: f32[2, 13] = concat #1 (%row, %h)
    %z: f32[2, 32] = compute { sum[k0: 13](%both[i0, k0] * %w[k0, i1]) }
    %i: f32[2, 8] = compute { %z[i0, i1] }
    %g: f32[2, 8] = compute { %z[i0, i1 + 8] }
    %f: f32[2, 8] = compute { %z[i0, i1 + 16] }
    %o: f32[2, 8] = compute { %z[i0, i1 + 24] }
    %new_c: f32[2, 8] = compute { sigmoid(%f[i0, i1]) * %c[i0, i1] + sigmoid(%i[i0, i1]) * tanh(%g[i0, i1]) }
    %new_h: f32[2, 8] = compute { sigmoid(%o[i0, i1]) * tanh(%new_c[i0, i1]) }
    %written: list f32[size(%x, 0), 2, 8] = list_set (%out, %new_h) { i64(%t) }
    %next: i32[] = compute { %t + i32(1) }
    yield %next, %new_c, %new_h, %written
  end
  %y: f32[size(%x, 0), 2, 8] = list_stack (%all)
  output %y "y"
end)";

std::string loop_with(const std::string& body) {
  return R"(function "main"
    input %x "x" f32[?]
    input %other "other" f32[?]
    constant %zero i32[] {0}
    %n: i32[], %y: f32[size(%x, 0)] = while (%zero, %x) as (%t: i32[], %v: f32[size(%x, 0)])
    continue on less(i64(%t), size(%x, 0))
      )" +
         body + R"(
      %sum: f32[size(%x, 0)] = compute { %v[i0] + %step[i0] }
      %next: i32[] = compute { %t + i32(1) }
      yield %next, %sum
    end
    output %y "y"
  end)";
}

}  // namespace

TEST_CASE("the text form prints what it parsed") {
  const std::string printed = print(parse(kLstm));
  CHECK(print(parse(printed)) == printed);
  CHECK_THROWS_WITH(parse("function \"f\"\n  output %nothing \"y\"\nend"), mentions("line 2"));
}

TEST_CASE("the verifier finds a value used outside its region") {
  std::string text = kLstm;
  text.replace(text.find("output %y"), 9, "output %z");
  CHECK_THROWS_AS(verify(parse(text)), InternalError);
}

TEST_CASE("rebuilding folds constants and merges equal ops, and dead code goes") {
  const Program program = optimized(R"(function "main"
    input %x "x" f32[2]
    constant %c f32[2] {1, 2}
    %twice: f32[2] = compute { %c[i0] + %c[i0] }
    %a: f32[2] = compute { %x[i0] * %twice[i0] }
    %b: f32[2] = compute { %x[i0] * %twice[i0] * f32(1) }
    %unused: f32[2] = compute { exp(%a[i0]) }
    output %a "a"
    output %b "b"
  end)",
                                    [](Program&) {});
  CHECK(outline(program) == "compute");
  CHECK_THAT(print(program), mentions("{2.0, 4.0}"));
}

TEST_CASE("a failure met while folding stays for run time") {
  Program program = parse(R"(function "main"
    constant %c i64[2] {1, 5}
    %worst: i64[] = compute { greatest[k0: 2](%c[k0]) }
    check "index {} is out of range" { %worst } on less(%worst, 3) @"pick" "Gather"
    output %c "c"
  end)");
  run_all(program);
  CHECK_THROWS_WITH(Interpreter(program).run(program.functions[0], {}),
                    "node 'pick' (Gather): index 5 is out of range");
}

TEST_CASE("a list of like elements becomes one tensor that the loop updates") {
  CHECK_THAT(outline(optimized(kLstm, lists_to_buffers)), mentions("compute update]"));
}

TEST_CASE("a ragged list becomes a pool and a table") {
  const Program program = optimized(R"(function "main"
    input %a "a" f32[?]
    input %b "b" f32[7]
    %0: blank f32[2] = list_new
    %1: list f32[2, size(%a, 0)] = list_set (%0, %a) { 0 }
    %2: list f32[2, ?] = list_set (%1, %b) { 1 }
    %3: list f32[2, ?] = list_set (%2, %b) { 0 }
    %old: f32[?] = list_get (%2) { 0, -1 }
    %all: f32[2, ?] = list_stack (%3)
    output %old "old"
    output %all "all"
  end)",
                                    lists_to_buffers);
  CHECK_THAT(outline(program), mentions("resize update") && !mentions("list"));
}

TEST_CASE("an LSTM becomes one product before its loop, and one kernel for its gates and cell") {
  CHECK(outline(optimized(kLstm, run_all)) == "compute compute* while[][compute**** update]");
}

TEST_CASE("a cell takes in the masking of its state, which comes after the write of its output") {
  std::string text = kLstm;
  const std::string yield = "yield %next, %new_c, %new_h, %written";
  text.replace(text.find(yield), yield.size(), R"(
    %kept_c: f32[2, 8] = compute { select(less(i0, i64(%t)), %c[i0, i1], %new_c[i0, i1]) }
    %kept_h: f32[2, 8] = compute { select(less(i0, i64(%t)), %h[i0, i1], %new_h[i0, i1]) }
    yield %next, %kept_c, %kept_h, %written)");
  CHECK(outline(optimized(text, run_all)) == "compute compute* while[][compute**** update]");
}

TEST_CASE("a product over a concat splits") {
  CHECK_THAT(outline(optimized(kLstm, split_products)), mentions("list_get compute**") && !mentions("concat"));
}

TEST_CASE("an invariant leaves its loop only if it cannot fail") {
  const std::string safe = "%step: f32[size(%x, 0)] = compute { exp(%x[i0]) }";
  CHECK(outline(optimized(loop_with(safe), hoist_invariants)) == "compute while[][compute]");
  const std::string checked = R"(check "too short" on less_equal(size(%x, 0), size(%other, 0))
                                 %step: f32[size(%x, 0)] = compute { exp(%other[i0]) })";
  CHECK(outline(optimized(loop_with(checked), hoist_invariants)) == "while[][check compute compute]");
}

TEST_CASE("a loop that runs once is its body") {
  std::string text = kLstm;
  text.replace(text.find("f32[?, 2, 5]"), 12, "f32[1, 2, 5]");
  const Program program = optimized(text, [](Program& p) {
    lists_to_buffers(p);
    simplify_loops(p);
  });
  CHECK_THAT(outline(program), !mentions("while"));
}

TEST_CASE("fusion never makes an element be computed twice") {
  const std::string text = R"(function "main"
    input %x "x" f32[?, 6]
    constant %w f32[6, 16] {...}
    %e: f32[size(%x, 0), 6] = compute { exp(%x[i0, i1]) }
    %p: f32[size(%x, 0), 16] = compute { sum[k0: 6](%e[i0, k0] * %w[k0, i1]) }
    %shaped: f32[size(%x, 0), 2, 8] = reshape (%p)
    %y: f32[size(%x, 0), 2, 8] = compute { max(%shaped[i0, i1, i2], f32(0)) }
    output %y "y"
  end)";
  const auto fuse_twice = [](Program& program) {
    fuse(program, Fusion::Reductions);
    remove_dead_code(program);
    fuse(program, Fusion::Reductions);
  };
  const Program program = optimized(text, fuse_twice);
  CHECK(outline(program) == "compute compute*");
  CHECK(program.functions[0].body.ops[1]->exprs[0].is(ExprKind::Max));
}

TEST_CASE("a product gets its transposed operand copied, and a convolution its padding") {
  CHECK(outline(optimized(R"(function "main"
    input %q "q" f32[9, 8]
    %y: f32[9, 9] = compute { sum[k0: 8](%q[i0, k0] * %q[i1, k0]) }
    output %y "y"
  end)",
                          stage_operands)) == "compute compute*");
  const Program convolution = optimized(R"(function "main"
    input %x "x" f32[?, 4]
    constant %w f32[3, 4, 8] {...}
    %y: f32[size(%x, 0), 8] = compute { sum[k0: 3, k1: 4](when(and(less_equal(0, i0 + k0 - 1), less(i0 + k0 - 1, size(%x, 0))), %x[i0 + k0 - 1, k1], f32(0)) * %w[k0, k1, i1]) }
    output %y "y"
  end)",
                                        stage_operands);
  CHECK(collect(convolution.functions[0].body.ops.back()->exprs, ExprKind::When).empty());
}

TEST_CASE("an int64 product keeps all of its three factors") {
  CHECK(outline(optimized(R"(function "main"
    input %x "x" i64[5]
    constant %w i64[67] {...}
    %y: i64[5] = compute { sum[k0: 67](%x[i0] * %w[k0] * abs(%x[i0] - %w[k0])) }
    output %y "y"
  end)",
                          run_all)) == "compute*");
}

TEST_CASE("a product in half precision reads and writes float32") {
  CHECK(outline(optimized(R"(function "main"
    input %x "x" f16[?, 8]
    constant %w f16[8, 5] {...}
    %y: f16[size(%x, 0), 5] = compute { f16(sum[k0: 8](f32(%x[i0, k0]) * f32(%w[k0, i1]))) }
    output %y "y"
  end)",
                          isolate_products)) == "compute compute* compute");
}

TEST_CASE("a product of two byte tensors becomes a float product only if that is exact") {
  const auto text = [](const std::string& depth) {
    return "function \"main\"\ninput %x \"x\" i8[8, " + depth + "]\n%y: i32[8, 8] = compute { sum[k0: " + depth +
           "](i32(%x[i0, k0]) * i32(%x[i1, k0])) }\noutput %y \"y\"\nend";
  };
  CHECK(outline(optimized(text("1024"), multiply_as_floats)) == "compute compute compute* compute");
  CHECK(outline(optimized(text("1025"), multiply_as_floats)) == "compute*");
}

TEST_CASE("large items go through one at a time, up to an op that mixes them") {
  const auto text = [](const std::string& row) {
    return R"(function "main"
      input %x "x" f32[?, 4, 6]
      %a: f32[size(%x, 0), 4, 6] = compute { tanh(%x[i0, i1, i2]) }
      %b: f32[size(%x, 0), 4, 12] = concat #2 (%a, %a)
      %c: f32[size(%x, 0) * 4, 12] = reshape (%b)
      %d: f32[size(%x, 0) * 4] = compute { sum[k0: 12](%c[i0, k0]) }
      %y: f32[size(%x, 0)] = compute { sum[k0: 4](%d[)" +
           row + R"( * 4 + k0]) }
      output %y "y"
    end)";
  };
  const auto slice = [](Program& program) { slice_batch(program, {.bytes = 100}); };
  CHECK(outline(optimized(text("i0"), slice)) == "allocate while[][compute concat reshape compute* compute* update]");
  CHECK(outline(optimized(text("(size(%x, 0) - 1 - i0)"), slice)) ==
        "allocate while[][compute concat reshape compute* update] compute*");
  CHECK(outline(optimized(text("i0"), [](Program& program) { slice_batch(program, {.bytes = 256 << 10}); })) ==
        "compute concat reshape compute* compute*");
}

TEST_CASE("many branches on one input become one, whose sides are fused") {
  const auto layers = [](int count) {
    std::string text = R"(function "main"
      input %v0 "x" f32[?]
      input %flag "flag" bool[])";
    for (int i = 1; i <= count; ++i) {
      text += fmt::format(R"(
        %v{1}: f32[size(%v0, 0)] = if on %flag
          %a{1}: f32[size(%v0, 0)] = compute {{ tanh(%v{0}[i0]) }}
          yield %a{1}
        else
          %b{1}: f32[size(%v0, 0)] = compute {{ %v{0}[i0] + f32(1) }}
          yield %b{1}
        end)",
                          i - 1, i);
    }
    return text + fmt::format("\noutput %v{} \"y\"\nend", count);
  };
  CHECK(outline(optimized(layers(4), run_all)) == "if[compute][compute]");
  CHECK(outline(optimized(layers(2), run_all)) == "if[compute][compute] if[compute][compute]");
}

TEST_CASE("a state that is only read becomes a constant") {
  const Program program = optimized(R"(state "fixed" f32[2] {1, 2}
    state "kept" f32[2] {3, 4}
    function "main"
    %a: f32[2] = read_state #0
    %b: f32[2] = read_state #1
    %y: f32[2] = compute { %a[i0] + %b[i0] }
    write_state #1 (%y)
    output %y "y"
  end)",
                                    freeze_state);
  CHECK(outline(program) == "read_state compute write_state");
  REQUIRE(program.states.size() == 1);
  CHECK(program.states[0].name == "kept");
}

TEST_CASE("weights shrink to halves or to bytes with a scale a column") {
  const std::string text = R"(function "main"
    input %x "x" f32[?, 64]
    constant %w f32[64, 48] {...}
    %y: f32[size(%x, 0), 48] = compute { sum[k0: 64](%x[i0, k0] * %w[k0, i1]) }
    output %y "y"
  end)";
  const std::string halves = print(optimized(text, [](Program& p) { compress_weights(p, DType::F16); }, 3e-3));
  CHECK_THAT(halves, mentions("f16[64,48]") && !mentions("f32[64,48]"));
  const std::string bytes = print(optimized(text, [](Program& p) { compress_weights(p, DType::I8); }, 5e-2));
  CHECK_THAT(bytes, mentions("i8[64,48]") && mentions("f32[48]") && !mentions("f32[64,48]"));
}

TEST_CASE("a batch norm folds into the weights before it") {
  const Program program = optimized(R"(function "main"
    input %x "x" f32[?, 6]
    constant %w f32[6, 20] {...}
    constant %bias f32[20] {...}
    constant %scale f32[20] {...}
    constant %shift f32[20] {...}
    %y: f32[size(%x, 0), 20] = compute { (sum[k0: 6](%x[i0, k0] * %w[k0, i1]) + %bias[i1]) * %scale[i1] + %shift[i1] }
    output %y "y"
  end)",
                                    fold_scales);
  const Expr& formula = program.functions[0].body.ops[0]->exprs[0];
  REQUIRE(formula.is(ExprKind::Add));
  CHECK(formula.arg(0).is(ExprKind::Reduce));
  CHECK(formula.arg(1).is(ExprKind::Load));
}

TEST_CASE("a loop variable that grows along an inner axis is carried with that axis first") {
  const Program program = optimized(R"(function "main"
    input %x "x" f32[?, 2, 3]
    constant %zero i32[] {0}
    constant %none f32[2, 0, 3] {}
    %n: i32[], %y: f32[2, ?, 3] = while (%zero, %none) as (%t: i32[], %cache: f32[2, ?, 3])
    continue on less(i64(%t), size(%x, 0))
      %new: f32[2, 1, 3] = compute { %x[%t, i0, i2] + sum[k0: size(%cache, 1)](%cache[i0, k0, i2]) }
      %longer: f32[2, size(%cache, 1) + 1, 3] = concat #1 (%cache, %new)
      %next: i32[] = compute { %t + i32(1) }
      yield %next, %longer
    end
    output %y "y"
  end)",
                                    append_in_place);
  CHECK_THAT(print(program), mentions("f32[?, 2, 3] = while") && mentions("concat #0") && !mentions("concat #1"));
}

TEST_CASE("the products of a sliding window's rows are computed once each") {
  const auto sliding = [](const std::string& kept) {
    return R"(function "main"
      input %x "x" f32[?, 4]
      input %start "start" f32[6, 4]
      constant %w f32[4, 5] {...}
      constant %zero i32[] {0}
      %n: i32[], %y: f32[6, 4] = while (%zero, %start) as (%t: i32[], %window: f32[6, 4])
      continue on less(i64(%t), size(%x, 0))
        %keys: f32[6, 5] = compute { sum[k0: 4](%window[i0, k0] * %w[k0, i1]) }
        %new: f32[1, 4] = compute { %x[%t, i1] + tanh(sum[k0: 6](%keys[k0, i1] * %keys[5 - k0, 4])) }
        %old: f32[5, 4] = compute { )" +
           kept + R"( }
        %moved: f32[6, 4] = concat #0 (%old, %new)
        %next: i32[] = compute { %t + i32(1) }
        yield %next, %moved
      end
      output %y "y"
    end)";
  };
  const Program program = optimized(sliding("%window[i0 + 1, i1]"), slide_products);
  CHECK(outline(program) == "compute* while[][compute* compute concat compute* compute concat]");
  CHECK_THAT(print(program), mentions("f32[1, 5] = compute"));
  CHECK(outline(optimized(sliding("%window[i0 + 1, 3 - i1]"), slide_products)) ==
        "while[][compute* compute* compute concat]");
}

TEST_CASE("the interpreter can stop a runaway loop") {
  const Program program = parse(loop_with("%step: f32[size(%x, 0)] = compute { f32(1) }"));
  const std::vector<Array> inputs = {Array(DType::F32, {9}), Array(DType::F32, {0})};
  CHECK(Interpreter(program, 9).run(program.functions[0], inputs)[0].double_at(0) == 9);
  CHECK_THROWS_WITH(Interpreter(program, 8).run(program.functions[0], inputs), mentions("limit of 8 iterations"));
}

TEST_CASE("products are computed ahead only for as many steps as a tensor has rows") {
  const auto with_factor = [](const std::string& factor) {
    return loop_with("%step: f32[size(%x, 0)] = compute { sum[k0: size(%other, 0)](" + factor + " * %other[k0]) }");
  };
  CHECK(outline(optimized(with_factor("%x[i64(%t)]"), hoist_projections)) == "compute* while[][compute compute]");
  CHECK(outline(optimized(with_factor("f32(%t)"), hoist_projections)) == "while[][compute* compute]");
}
