// Quantised float programs: their form, their error, and that compiled code agrees with the interpreter.
#include <cmath>
#include <random>

#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/text.h"
#include "compiler/passes/simplify/dead_code.h"
#include "compiler/passes/tune/centre_weights.h"
#include "compiler/passes/tune/int8_weights.h"
#include "compiler/passes/tune/quantize.h"
#include "compiler/passes/tune/record_ranges.h"
#include "tests/common/programs.h"
#include "tests/lowering/compiled.h"

using namespace ingot;
using namespace ingot::ir;
using passes::Quantize;

namespace {

Array random_floats(const Ints& shape, unsigned seed, double reach = 1) {
  std::mt19937 random(seed);
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = reach * (static_cast<double>(random() % 20001) / 10000 - 1);
  return Array::from_doubles(DType::F32, shape, values);
}

double relative_error(const Array& got, const Array& want) {
  REQUIRE(got.shape() == want.shape());
  double difference = 0, whole = 1e-30;
  for (int64_t i = 0; i < want.size(); ++i) {
    difference += std::pow(got.double_at(i) - want.double_at(i), 2);
    whole += std::pow(want.double_at(i), 2);
  }
  return std::sqrt(difference / whole);
}

std::vector<Array> interpret(const Program& program, const Array& x) {
  return Interpreter(program).run(program.functions[0], {x});
}

// A function of f32[?, depth].
Program program_of(int64_t depth, FunctionRef<Value*(Builder&, Value*)> body) {
  Program program;
  Function& function = program.functions.emplace_back();
  function.name = "main";
  Builder b(program, function);
  b.output("y", body(b, b.input("x", DType::F32, {InputSize(), InputSize{depth}})));
  return program;
}

// `weights` are [columns, depth].
Program dense(const Array& weights) {
  return program_of(weights.shape()[1], [&](Builder& b, Value* x) {
    Value* w = b.constant(weights);
    const Exprs k = inner_indices({x->size(1)});
    return b.compute({x->size(0), w->size(0)}, [&](const Exprs& i) {
      return reduce(Reducer::Sum, k, load(x, {i[0], k[0]}) * load(w, {i[1], k[0]}));
    });
  });
}

// The output sees only the product of a hidden state. With `has_cell`, that state is made from a cell that adds up.
Program recurrent(bool has_cell) {
  constexpr int64_t kUnits = 24;
  return program_of(kUnits, [&](Builder& b, Value* x) {
    Value* w = b.constant(random_floats({kUnits, kUnits}, 1, 0.2));
    Value* blank = b.fill({kUnits}, zero(DType::F32));
    const auto condition = [&](const Values& v) { return less(load(v[0]), x->size(0)); };
    return b.loop({b.scalar(0), blank, blank}, condition, [&](const Values& v) {
      const Exprs k = inner_indices({kUnits});
      const Expr i = index(0, kUnits);
      const Expr gate = load(x, {load(v[0]), i}) + reduce(Reducer::Sum, k, load(v[1], k) * load(w, {k[0], i}));
      const Expr cell = has_cell ? load(v[2], {i}) * 0.9 + gate * 0.1 : gate;
      const Values next = b.compute_all({kUnits}, {unary(ExprKind::Tanh, cell), cell});
      return Values{b.scalar(load(v[0]) + 1), next[0], has_cell ? next[1] : v[2]};
    })[1];
  });
}

Program quantized(const Program& program, passes::QuantizePlan plan) {
  plan.layers = passes::float_layers(program, plan.kind);
  Program result = passes::quantize(program, plan);
  passes::remove_dead_code(result);
  return result;
}

passes::QuantizePlan calibrated(const Program& program, const Array& x) {
  const std::vector<const Value*> tensors = passes::tensors_to_calibrate(program);
  const Array ranges = interpret(passes::record_ranges(program, tensors), x).back();
  passes::QuantizePlan plan{.kind = Quantize::Static};
  for (int64_t n = 0; n < std::ssize(tensors); ++n)
    plan.activations[tensors[n]] =
        passes::quantization_for(ranges.double_at(2 * n), ranges.double_at(2 * n + 1)).value();
  return plan;
}

}  // namespace

TEST_CASE("a recurrent loop carries its hidden state as int8, and its cell as int16") {
  const bool has_cell = GENERATE(false, true);
  const Program program = recurrent(has_cell);
  const Array x = random_floats({40, 24}, 2);
  const Program narrow = quantized(program, calibrated(program, x));
  const auto loop = std::ranges::find(narrow.functions[0].body.ops, OpKind::While, &Op::kind);
  std::vector<DType> carried;
  for (const Value* argument : (*loop)->arguments) carried.push_back(argument->dtype());
  CHECK(carried == (has_cell ? std::vector{DType::I64, DType::I8, DType::I16} : std::vector{DType::I64, DType::I8}));
  CHECK(relative_error(interpret(narrow, x)[0], interpret(program, x)[0]) < 0.02);
}

TEST_CASE("compiled quantised layers agree with the interpreter, for any number of rows") {
  const Quantize kind = GENERATE(Quantize::Dynamic, Quantize::Int4Weights);
  const Backend backend = GENERATE(Backend::Llvm, Backend::Cpp);
  // It has several blocks of panels, and a last panel that is not full.
  const Program program = dense(random_floats({530, 288}, 3));
  const Program reference = quantized(program, {.kind = kind});
  test::Compiled compiled(quantized(program, {.kind = kind}), {backend, {"native"}});
  for (const int64_t rows : {0, 1, 7}) {
    const Array x = random_floats({rows, 288}, 4);
    const Array want = interpret(reference, x)[0];
    // A fused multiply-add may round an activation to the next level.
    for (const int threads : {1, 3}) CHECK(relative_error(compiled.run(0, {x}, threads)[0], want) < 5e-4);
    if (rows == 1) CHECK(relative_error(want, interpret(program, x)[0]) < (kind == Quantize::Dynamic ? 0.01 : 0.07));
  }
}

TEST_CASE("a NaN reaches the results of its own row only") {
  Array x = random_floats({2, 64}, 5);
  x.elements<float>()[70] = NAN;
  const Array y = interpret(quantized(dense(random_floats({64, 64}, 6)), {.kind = Quantize::Dynamic}), x)[0];
  for (int64_t i = 0; i < y.size(); ++i) CHECK(std::isnan(y.double_at(i)) == (i >= 64));
}

TEST_CASE("int16 activations cannot overflow a long sum") {
  const auto ones = [](const Ints& shape) {
    return Array::from_doubles(DType::F32, shape, std::vector<double>(element_count(shape), 1));
  };
  Array weights = ones({2, 4096});
  weights.elements<float>()[0] = 0;
  const Program program = dense(weights);
  const auto layers = passes::float_layers(program, Quantize::Dynamic);
  const Program wide = quantized(program, {.kind = Quantize::Dynamic, .wide_layers = {layers.begin(), layers.end()}});
  CHECK_THAT(print(wide), mentions("i16["));
  CHECK(interpret(wide, ones({1, 4096}))[0].double_at(1) == Approx(4096));
}

TEST_CASE("a huge activation that meets what all columns share does not drown the others") {
  Array weights = random_floats({256, 32}, 7), x = random_floats({1, 32}, 8);
  for (int64_t column = 0; column < 256; ++column) weights.elements<float>()[column * 32] = 2;
  x.elements<float>()[0] = 300;
  Program program = dense(weights);
  // What a softmax would see.
  const auto differences = [&](const Program& version) {
    Array y = interpret(version, x)[0].clone();
    for (float& element : y.elements<float>()) element -= 600;
    return y;
  };
  const Array exact = differences(program);
  CHECK(relative_error(differences(quantized(program, {.kind = Quantize::Dynamic})), exact) > 0.5);
  passes::centre_weights(program);
  CHECK(relative_error(differences(program), exact) < 1e-4);
  CHECK(relative_error(differences(quantized(program, {.kind = Quantize::Dynamic})), exact) < 0.02);
}

TEST_CASE("weights that are already on levels stay on them") {
  const auto weights = passes::to_int8_weights(Array::from_doubles(DType::F32, {3, 1}, {-0.9, 0.13, 0.41}), 1);
  CHECK(weights.elements.to_ints() == Ints{-90, 13, 41});
}
