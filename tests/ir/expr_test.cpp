#include <cmath>
#include <random>

#include "compiler/ir/builder.h"
#include "compiler/ir/prove.h"
#include "compiler/ir/scalar.h"
#include "compiler/ir/walk.h"
#include "tests/common/catch.h"

using namespace ingot;
using namespace ingot::ir;

namespace {

struct Sizes {
  Program program;
  Function function;
  Builder builder{program, function};
  Value* x = builder.input("x", DType::F32, {{}, {}});
  Expr batch = x->size(0);
  Expr time = x->size(1);
};

// An expression, and its value worked out beside it without any simplification.
struct Sample {
  Expr expr;
  Bits value;
};

Sample random_sample(std::mt19937& random, const std::vector<Sample>& leaves, int depth) {
  using enum ExprKind;
  if (depth == 0 || random() % 6 == 0) {
    const int64_t number = static_cast<int64_t>(random() % 28) - 3;
    return random() % 3 == 0 ? Sample{number, static_cast<Bits>(number)} : leaves[random() % leaves.size()];
  }
  const Sample a = random_sample(random, leaves, depth - 1);
  const ExprKind kinds[] = {Add, Add, Sub, Mul, FloorDiv, FloorMod, Div, Rem, Min, Max, Less, LessEqual, Equal};
  const ExprKind kind = kinds[random() % std::size(kinds)];
  Sample b = random_sample(random, leaves, depth - 1);
  if (kind >= Div && kind <= FloorMod && b.value == 0) b = {8, 8};
  return {cast(DType::I64, apply(kind, {a.expr, b.expr})), evaluate_operator(kind, DType::I64, a.value, b.value)};
}

}  // namespace

TEST_CASE_METHOD(Sizes, "size arithmetic is canonical") {
  CHECK((batch + 1) * (batch - 1) == batch * batch - 1);
  CHECK(batch * time * 256 / (time * 64) == batch * 4);
  CHECK((batch * 96 + ir::index(0, 8) + 24) / 16 == batch * 6 + 1);
  CHECK((batch * 96 + ir::index(0, 8) + 24) % 16 == ir::index(0, 8) + 8);
  CHECK(maximum(batch, 0) == batch);
  CHECK(to_size(cast(DType::I32, batch) * 2 + 1) == batch * 2 + 1);
}

TEST_CASE_METHOD(Sizes, "flattening and unflattening cancel") {
  const Shape shape = {batch, time, 4, 16};
  const Exprs i = indices(shape);
  CHECK(unflatten_index(flatten_index(i, shape), {batch * time, 64}) == Exprs{i[0] * time + i[1], i[2] * 16 + i[3]});
  CHECK(unflatten_index(flatten_index(i, shape), shape) == i);
}

TEST_CASE_METHOD(Sizes, "the prover follows minima and quotients, and no further") {
  CHECK(prove_in_range(index(0, minimum(batch, time)), time));
  CHECK(prove_in_range(index(0, time / 2) * 2 + 1, time));
  CHECK_FALSE(prove_in_range(index(0, maximum(batch, time)), time));
  CHECK_FALSE(prove_in_range(index(0, (time + 1) / 2) * 2 + 1, time));
}

TEST_CASE_METHOD(Sizes, "a check makes two sizes one for the rest of its region") {
  builder.record({}, [&] {
    builder.check(equal(time, batch), "not square");
    CHECK(builder.resolve(time) == batch);
  });
  CHECK(builder.resolve(time) == time);
}

TEST_CASE_METHOD(Sizes, "data that may wrap is not treated as a size") {
  const Expr seed = load(builder.input("seed", DType::I32, {}));
  const Expr mixed = to_size((seed * 1103515245 + 12345) % 7);
  const auto wrapped = static_cast<int32_t>(99u * 1103515245u + 12345u);
  CHECK(replace(mixed, seed, integer(DType::I32, 99)).as_int() == (wrapped % 7 + 7) % 7);
}

TEST_CASE_METHOD(Sizes, "float rules keep NaN and negative zero, and see through dropout that keeps all") {
  const Expr element = load(x, indices(x->shape()));
  CHECK(element * 0.0 != zero(DType::F32));
  CHECK(element + 0.0 != element);
  CHECK(element - element != zero(DType::F32));
  const Expr uniform = cast(DType::F32, cast(DType::I32, bitcast(DType::U32, element) >> 9)) * 0x1p-23;
  CHECK(unary(ExprKind::Floor, uniform + 1.0) == one(DType::F32));
  CHECK_FALSE(unary(ExprKind::Floor, uniform + 0.9).is_constant());
}

TEST_CASE_METHOD(Sizes, "simplifying never changes an integer's value or leaves its range") {
  std::mt19937 random(7);
  for (int trial = 0; trial < 20000; ++trial) {
    const Bits sizes[] = {random() % 9 + 1, random() % 30};
    const std::vector<Sample> leaves = {
        {batch, sizes[0]}, {time, sizes[1]}, {index(0, batch), random() % sizes[0]}, {index(1, 8), random() % 8}};
    const Sample sample = random_sample(random, leaves, 4);
    const Expr found = transform(sample.expr, [&](const Expr& part, auto) {
      for (const Sample& leaf : leaves) {
        if (part == leaf.expr) return Expr(leaf.value);
      }
      return Expr();
    });
    const auto value = static_cast<int64_t>(sample.value);
    if (found.as_int() != value || value < sample.expr.range().low || value > sample.expr.range().high) {
      FAIL("trial " << trial << ": " << to_string(sample.expr) << " should be " << value);
    }
  }
  SUCCEED();
}

TEST_CASE_METHOD(Sizes, "the lanes of a vector fall in one panel of packed weights") {
  const Expr lane = ir::index(0, 8);
  CHECK((time * 64 + 24 + lane) / 16 == time * 4 + 1);
  CHECK((time * 64 + 24 + lane) % 16 == lane + 8);
  CHECK((time * 8 + lane) / 24 == time / 3);
}

TEST_CASE("fixed-point operators round as TFLite does") {
  const auto word = [](int64_t number) { return integer(DType::I32, number); };
  // A half goes up in the product, and away from zero in the shift.
  CHECK(mul_high(word(3), 1 << 30).as_int() == 2);
  CHECK(mul_high(word(-3), 1 << 30).as_int() == -1);
  CHECK(mul_high(word(INT32_MIN), INT32_MAX).as_int() == -INT32_MAX);
  CHECK(round_shift(word(6), 2).as_int() == 2);
  CHECK(round_shift(word(-6), 2).as_int() == -2);
  CHECK(round_shift(word(-5), 2).as_int() == -1);
  CHECK(round_shift(word(INT32_MAX), 31).as_int() == 1);
  CHECK(round_shift(word(INT32_MIN), 31).as_int() == -1);
}
