// Tiles and vector loops at awkward sizes, against the interpreter.
#include <cmath>
#include <random>

#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/text.h"
#include "tests/common/catch.h"
#include "tests/lowering/compiled.h"

using namespace ingot;
using namespace ingot::ir;

namespace {

Array random_array(const Ints& shape, std::mt19937& random) {
  Array array(DType::F32, shape);
  for (float& value : array.elements<float>()) value = static_cast<float>(random() % 2001) / 1000 - 1;
  return array;
}

// One function for each kernel. Its input is x, where -1 is a free size.
class Kernels {
 public:
  Kernels() {
    for (const Ints& sizes : std::vector<Ints>{{-1, 7, 5}, {-1, 36, 43}, {1, 19, 100}, {13, 32, 24}, {-1, 256, 200}})
      product(sizes);
    gates(20);
    gates(67);
    window(1, 19);
    window(2, 8);
    attention();
    add({-1, 3, 21}, [](Builder& b, Value* x) {
      return b.compute({21, 3, x->size(0)}, [&](const Exprs& i) { return load(x, {i[2], i[1], i[0]}); });
    });
  }

  Program program;

 private:
  void add(const Ints& shape, FunctionRef<Value*(Builder&, Value*)> build) {
    Function& function = program.functions.emplace_back();
    function.name = "f" + std::to_string(program.functions.size());
    Builder b(program, function);
    std::vector<InputSize> sizes;
    for (const int64_t size : shape) sizes.push_back(size < 0 ? InputSize() : InputSize{size});
    b.output("y", build(b, b.input("x", DType::F32, sizes)));
  }

  Value* dense(Builder& b, Value* x, int64_t columns) {
    Value* weights = b.constant(random_array({*x->size(1).as_int(), columns}, random_));
    const Exprs k = inner_indices({x->size(1)});
    return b.compute({x->size(0), columns}, [&](const Exprs& i) {
      return reduce(Reducer::Sum, k, load(x, {i[0], k[0]}) * load(weights, {k[0], i[1]}));
    });
  }

  void product(const Ints& sizes) {
    add({sizes[0], sizes[1]}, [&](Builder& b, Value* x) {
      Value* y = dense(b, x, sizes[2]);
      Value* bias = b.constant(random_array({sizes[2]}, random_));
      return b.compute(y->shape(), [&](const Exprs& i) { return maximum(load(y, i) + load(bias, {i[1]}), -0.5); });
    });
  }

  void gates(int64_t width) {
    add({-1, 11}, [&](Builder& b, Value* x) {
      Value* z = dense(b, x, 3 * width);
      return b.compute({x->size(0), width}, [&](const Exprs& i) {
        const auto gate = [&](int n) { return load(z, {i[0], i[1] + n * width}); };
        return unary(ExprKind::Sigmoid, gate(0)) * unary(ExprKind::Tanh, gate(1)) + gate(2);
      });
    });
  }

  // A padded depthwise convolution, then padded max pooling.
  void window(int stride, int64_t channels) {
    add({5, -1, channels}, [&](Builder& b, Value* x) {
      Value* filter = b.constant(random_array({3, 3, channels}, random_));
      const Exprs k = inner_indices({3, 3});
      const auto tap = [&](Value* image, const Exprs& i, int step, double outside) {
        const Expr y = i[0] + k[0] - 1;
        const Expr column = i[1] * step + k[1] - 1;
        return when(in_range(y, 5) & in_range(column, image->size(1)), load(image, {y, column, i[2]}),
                    real(DType::F32, outside));
      };
      Value* filtered = b.compute({5, ceil_div(x->size(1), stride), channels}, [&](const Exprs& i) {
        return reduce(Reducer::Sum, k, tap(x, i, stride, 0) * load(filter, {k[0], k[1], i[2]}));
      });
      return b.compute(filtered->shape(),
                       [&](const Exprs& i) { return reduce(Reducer::Max, k, tap(filtered, i, 1, -INFINITY)); });
    });
  }

  // No operand is a constant, and the number of columns is free.
  void attention() {
    add({-1, 10}, [&](Builder& b, Value* x) {
      const Exprs d = inner_indices({10});
      const Exprs t = inner_indices({x->size(0)});
      Value* scores = b.compute({x->size(0), x->size(0)}, [&](const Exprs& i) {
        return reduce(Reducer::Sum, d, load(x, {i[0], d[0]}) * load(x, {i[1], d[0]}));
      });
      Value* top =
          b.compute({x->size(0)}, [&](const Exprs& i) { return reduce(Reducer::Max, t, load(scores, {i[0], t[0]})); });
      Value* weights = b.compute(
          scores->shape(), [&](const Exprs& i) { return unary(ExprKind::Exp, load(scores, i) - load(top, {i[0]})); });
      return b.compute(x->shape(), [&](const Exprs& i) {
        return reduce(Reducer::Sum, t, load(weights, {i[0], t[0]}) * load(x, {t[0], i[1]}));
      });
    });
  }

  std::mt19937 random_{5};
};

void check_kernels(const test::Compiled::Options& options) {
  Program reference = Kernels().program;
  // Narrow weights change the numbers, and the interpreter then runs the same narrow weights.
  if (options.optimize.weights != DType::F32) optimize(reference, options.optimize, [](std::string_view) {});
  test::Compiled compiled(Kernels().program, options);
  std::mt19937 random(9);
  for (int entry = 0; entry < reference.functions.size(); ++entry) {
    const Function& function = reference.functions[entry];
    for (const int64_t free_size : {0, 1, 2, 5, 6, 9, 17, 100}) {
      Ints shape;
      for (const InputSize& size : function.inputs[0].sizes) shape.push_back(size.fixed.value_or(free_size));
      const Array x = random_array(shape, random);
      const Array want = Interpreter(reference).run(function, {x})[0];
      const Array got = compiled.run(entry, {x})[0];
      INFO("kernel " << entry << " on " << to_string(shape));
      REQUIRE(got.shape() == want.shape());
      int64_t wrong = 0;
      for (int64_t i = 0; i < want.size(); ++i) wrong += !(std::abs(got.double_at(i) - want.double_at(i)) <= 5e-5);
      CHECK(wrong == 0);
      CHECK(compiled.run(entry, {x}, 3)[0] == got);
    }
  }
}

// Adds one to each of 1,000 numbers in every iteration, and appends the first `kept` of them to what it returns.
Program counting_loop(const std::string& kept) {
  return parse(R"(function "main"
    input %n "n" i32[]
    input %x "x" f32[?]
    constant %zero i32[] {0}
    constant %none f32[0] {}
    %count: i32[], %last: f32[size(%x, 0)], %y: f32[?] = while (%zero, %x, %none) as (%t: i32[], %v: f32[size(%x, 0)], %log: f32[?])
    continue on less(%t, %n)
      %sum: f32[size(%x, 0)] = compute { %v[i0] + f32(1) }
      %part: f32[)" +
               kept + R"(] = compute { %sum[i0] }
      %longer: f32[size(%log, 0) + size(%part, 0)] = concat #0 (%log, %part)
      %next: i32[] = compute { %t + i32(1) }
      yield %next, %sum, %longer
    end
    output %last "last"
    output %y "y"
  end)");
}

}  // namespace

TEST_CASE("kernels agree with the interpreter at awkward sizes, with the same bits on any number of threads") {
  check_kernels({GENERATE(Backend::Llvm, Backend::Cpp)});
}

TEST_CASE("kernels widen narrow weights") { check_kernels({Backend::Llvm, {}, {GENERATE(DType::F16, DType::I8)}}); }

#if defined(__x86_64__)
TEST_CASE("kernels work with four lanes, and over weights packed for several CPUs") {
  check_kernels({Backend::Llvm, {"x86-64"}});
  check_kernels({Backend::Llvm, {"x86-64-v2", "x86-64-v3"}});
}
#endif

TEST_CASE("a loop's memory does not grow with its trips, but for what it appends") {
  const auto peak = [](test::Compiled& compiled, int64_t trips) {
    const std::vector<Array> outputs =
        compiled.run(0, {Array::from_ints(DType::I32, {}, {trips}), Array(DType::F32, {1000})});
    CHECK(outputs[0].double_at(999) == trips);
    return compiled.peak_bytes();
  };
  test::Compiled steady(counting_loop("0"), {});
  CHECK(peak(steady, 10) == peak(steady, 10000));
  // Copying the whole log in each of a million iterations would take hours.
  test::Compiled growing(counting_loop("2"), {});
  constexpr size_t kLogBytes = sizeof(float) * 2 * 1'000'000;
  CHECK(peak(growing, 1'000'000) < 10 * kLogBytes);
}

TEST_CASE("a chain of tensors takes the memory of two") {
  std::string text = "function \"main\"\n input %0 \"x\" f32[?, 1000]\n";
  for (int i = 1; i <= 20; ++i) {
    const std::string before = "%" + std::to_string(i - 1);
    text += "%" + std::to_string(i) + ": f32[size(%0, 0), 1000] = compute { " + before + "[i0, i1] + " + before +
            "[i0, 999 - i1] }\n";
  }
  test::Compiled compiled(parse(text + "output %20 \"y\"\nend"), {});
  compiled.run(0, {Array(DType::F32, {100, 1000})});
  // Two in the scratch, and the output.
  CHECK(compiled.peak_bytes() < 3.1 * sizeof(float) * 100 * 1000);
}

TEST_CASE("a loop that carries strings frees those it no longer holds") {
  const std::string text = R"(function "main"
    input %n "n" i32[]
    constant %zero i32[] {0}
    constant %word string[] {"ingot"}
    constant %words string[3] {"a", "bb", ""}
    constant %nothing string[] {""}
    %count: i32[], %one: string[], %many: string[3] = while (%zero, %word, %words) as (%t: i32[], %s: string[], %v: string[3])
    continue on less(%t, %n)
      %copy: string[] = call "strings_add" (%s, %nothing)
      %doubled: string[3] = call "strings_add" (%v, %v)
      %kept: string[3] = compute { select(equal(%t, i32(i0 * 1000)), %doubled[i0], %v[i0]) }
      %next: i32[] = compute { %t + i32(1) }
      yield %next, %copy, %kept
    end
    %is_same: bool[] = call "strings_equal" (%one, %word)
    constant %expected string[3] {"aa", "bbbb", ""}
    %are_same: bool[3] = call "strings_equal" (%many, %expected)
    output %is_same "is_same"
    output %are_same "are_same"
  end)";
  test::Compiled compiled(parse(text), {GENERATE(Backend::Llvm, Backend::Cpp)});
  const auto peak = [&](int64_t trips) {
    const std::vector<Array> outputs = compiled.run(0, {Array::from_ints(DType::I32, {}, {trips})});
    CHECK(outputs[0].to_ints() == Ints{1});
    CHECK(outputs[1].to_ints() == Ints{1, 1, 1});
    return compiled.peak_bytes();
  };
  CHECK(peak(3000) == peak(300000));
}
