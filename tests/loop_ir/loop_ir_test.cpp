// The loop IR's printer and verifier.
#include "compiler/loop_ir/code.h"
#include "compiler/loop_ir/printer.h"
#include "compiler/loop_ir/verifier.h"
#include "compiler/target/targets.h"
#include "tests/common/catch.h"

namespace ingot::loop {
namespace {

const Expr kIn = variable("x", pointer_to(Scalar::F32, true));
const Expr kOut = variable("y", pointer_to(Scalar::F32));
const Expr kCount = variable("n", kI64);

// For a CPU with 8 lanes.
Module module_of(FunctionRef<void(Code&)> write) {
  Code code;
  write(code);
  Module module{resolve_target("x86_64-linux-gnu", {"x86-64-v3"})};
  module.functions.push_back({"f", {"two\nlines"}, {{"x", kIn->type}, {"y", kOut->type, true}, {"n", kI64}}});
  module.functions[0].body = code.finish();
  return module;
}

TEST_CASE("a function prints as text, and verifies") {
  const Module module = module_of([](Code& code) {
    const Expr total = code.declare("total", constant({Scalar::F32, 8}, 0));
    code.for_loop("i", i64(0), kCount, 8, [&](const Expr& i) {
      const Expr row = code.let("row", load(kIn, (i + i64(1)) * i64(2), 8));
      code.assign(total, mul_add(row, number(row, 0.5), total));
    });
    code.loop([&] {
      code.if_else(
          less(kCount, i64(0)), [&] { code.break_loop(); },
          [&] { code.evaluate(call("ingot_rt_fail", kI32, {text("\"no\""), convert(Scalar::I32, kCount)})); });
    });
    code.store(kOut, i64(0), total, kCount);
  });
  verify(module);
  CHECK(print(module) == R"(target x86_64-linux-gnu
weights 0 bytes

cpu x86-64-v3

# two\x0alines
function @f(x: const f32*, y: f32* restrict, n: i64) {
  var total_0: f32x8 = f32x8(0)
  for i_0 in [0, n) step 8 {
    let row_0: f32x8 = load<f32x8>(x, (i_0 + 1) * 2)
    total_0 = mul_add(row_0, f32x8(0.5), total_0)
  }
  loop {
    if n < 0 {
      break
    } else {
      @ingot_rt_fail("\x22no\x22", convert<i32>(n))
    }
  }
  store(y, 0, total_0, n)
}
)");
}

void check_refused(const char* fault, FunctionRef<void(Code&)> write) {
  CHECK_THROWS_WITH(verify(module_of(write)), mentions(fault));
}

TEST_CASE("the verifier names the rule and the code that breaks it") {
  check_refused("not in scope: t_0", [](Code& code) {
    Expr inner;
    code.if_then(less(kCount, i64(0)), [&] { inner = code.let("t", kCount + kCount); });
    code.evaluate(inner);
  });
  check_refused("no such vector: load<f32x16>(x, 0)", [](Code& code) { code.evaluate(load(kIn, i64(0), 16)); });
  check_refused("wrong operands or type: sqrt(n)", [](Code& code) { code.evaluate(unary(Op::Sqrt, kCount)); });
  check_refused("wrong operands or type: load", [](Code& code) { code.evaluate(load(kIn, constant(kU64, 0))); });
  check_refused("wrong operands or type: bitcast", [](Code& code) { code.evaluate(bitcast(kI32, kCount)); });
  check_refused("has another type: n", [](Code& code) { code.evaluate(variable("n", kI32)); });
  check_refused("can be assigned: t_0 = 1", [](Code& code) { code.assign(code.let("t", kCount), i64(1)); });
  check_refused("const pointer", [](Code& code) { code.store(kIn, i64(0), kCount); });
  check_refused("one bool: if n", [](Code& code) { code.if_then(kCount, [] {}); });
  check_refused("result has another type", [](Code& code) { code.return_value(kCount); });
  check_refused("only scalar", [](Code& code) { code.evaluate(call("sinf", {}, {load(kIn, i64(0), 4)})); });
  check_refused("before its callers", [](Code& code) { code.evaluate(call("f", {}, {kIn, kOut, kCount})); });
  check_refused("a break belongs", [](Code& code) {
    code.loop([&] { code.for_loop("i", i64(0), kCount, 1, [&](const Expr&) { code.break_loop(); }); });
  });
}

TEST_CASE("the verifier checks calls between functions") {
  Module module = module_of([](Code&) {});
  module.functions.push_back({"g", {}, {}, {}, {{StatementKind::Evaluate, {}, {call("f", {}, {i64(1)})}}}});
  CHECK_THROWS_WITH(verify(module), mentions("in @g: the call does not match the function: @f(1)"));
  module.functions[1].name = "f";
  CHECK_THROWS_WITH(verify(module), mentions("@f is defined twice"));
}

}  // namespace
}  // namespace ingot::loop
