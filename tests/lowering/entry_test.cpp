// Code that an entry function runs itself, with no kernel.
#include "compiler/ir/text.h"
#include "tests/common/catch.h"
#include "tests/lowering/compiled.h"

using namespace ingot;

TEST_CASE("one element is stored inside a branch, at a place that was computed outside it") {
  test::Compiled compiled(ir::parse(R"(function "main"
    input %x "x" f32[2, 3]
    input %row "row" i64[]
    input %column "column" i64[]
    %y: f32[2, 3] = if on less(0, %row + %column)
      %z: f32[2, 3] = update (%x) over [] { f32(9.0), %row, %column } on true
      yield %z
    else
      yield %x
    end
    output %y "y"
  end)"),
                          {});
  const auto number = [](int64_t n) { return Array::from_ints(DType::I64, {}, {n}); };
  const Array x = Array::from_ints(DType::F32, {2, 3}, {0, 1, 2, 3, 4, 5});
  CHECK(compiled.run(0, {x, number(1), number(2)})[0] == Array::from_ints(DType::F32, {2, 3}, {0, 1, 2, 3, 4, 9}));
  CHECK(compiled.run(0, {x, number(0), number(0)})[0] == x);
}
