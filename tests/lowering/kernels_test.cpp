// Tiles and vector loops at awkward sizes, against the interpreter.
#include <cmath>
#include <random>

#include "compiler/interpreter/interpreter.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/text.h"
#include "compiler/target/targets.h"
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
    for (const Ints& sizes : std::vector<Ints>{{-1, 7, 5},
                                               {-1, 36, 43},
                                               {1, 19, 100},
                                               {13, 32, 24},
                                               {701, 3, 100},
                                               {-1, 256, 200},
                                               {-1, 70, 1},
                                               {-1, 64, 2},
                                               {10, 93, 3},
                                               {-1, 72, 4}})
      product(sizes);
    rectified(70, 133);
    rectified(64, 300);
    rectified_pixels(40, 257, 0.9);
    rectified_pixels(161, 260, -1.5);
    gates(20);
    gates(67);
    window(1, 19);
    window(2, 8);
    attention();
    branches();
    gathered_rows();
    scalar_steps();
    for (const DType dtype : {DType::F64, DType::I32, DType::I64, DType::F16, DType::BF16}) product_in(dtype);
    double_layers(21, 19);
    double_layers(1100, 3);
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

  // With one row, the second product skips the zeros.
  void rectified(int64_t depth, int64_t columns) {
    add({-1, 3}, [&](Builder& b, Value* x) {
      Value* y = dense(b, x, depth);
      return dense(b, b.compute(y->shape(), [&](const Exprs& i) { return maximum(load(y, i), 0); }), columns);
    });
  }

  // Two layers' sum, as in a residual block. With a high threshold most channels are zero in many pixels at once.
  void rectified_pixels(int64_t depth, int64_t columns, double threshold) {
    add({-1, 2, depth}, [&](Builder& b, Value* x) {
      const Exprs k = inner_indices({depth});
      const auto layer = [&](const Exprs& i, double least) {
        Value* y = b.compute(x->shape(), [&](const Exprs& j) { return maximum(load(x, j) - least, 0); });
        return reduce(
            Reducer::Sum, k,
            load(y, {i[0], i[1], k[0]}) * load(b.constant(random_array({depth, columns}, random_)), {k[0], i[2]}));
      };
      return b.compute({x->size(0), 2, columns},
                       [&](const Exprs& i) { return (layer(i, threshold) + layer(i, threshold + 0.09)) / 16; });
    });
  }

  // Small whole numbers, so that no type rounds differently in another order.
  void product_in(DType dtype) {
    add({-1, 21}, [&](Builder& b, Value* x) {
      const auto whole = [&](Value* tensor) {
        return b.compute(tensor->shape(),
                         [&](const Exprs& i) { return cast(dtype, unary(ExprKind::Round, load(tensor, i) * 3)); });
      };
      Value* left = whole(x);
      Value* right = whole(b.constant(random_array({21, 19}, random_)));
      const DType wide = is_half(dtype) ? DType::F32 : dtype;
      const Exprs k = inner_indices({21});
      return b.compute({x->size(0), 19}, [&](const Exprs& i) {
        return cast(dtype, reduce(Reducer::Sum, k,
                                  cast(wide, load(left, {i[0], k[0]})) * cast(wide, load(right, {k[0], i[1]}))));
      });
    });
  }

  // Layers with packed weights, with a computed matrix, and with an epilogue that has no float64 vector form.
  void double_layers(int64_t depth, int64_t columns) {
    add({-1, depth}, [&](Builder& b, Value* x) {
      const auto wide = [&](Value* tensor) {
        return b.compute(tensor->shape(), [&](const Exprs& i) { return cast(DType::F64, load(tensor, i)); });
      };
      const auto layer = [&](Value* left, Value* right, FunctionRef<Expr(const Expr&)> finish) {
        const Exprs k = inner_indices({right->size(0)});
        return b.compute({left->size(0), right->size(1)}, [&](const Exprs& i) {
          return finish(reduce(Reducer::Sum, k, load(left, {i[0], k[0]}) * load(right, {k[0], i[1]})));
        });
      };
      Value* input = wide(x);
      Value* hidden = layer(input, wide(b.constant(random_array({depth, columns}, random_))),
                            [](const Expr& sum) { return maximum(sum / 3 - 0.25, 0); });
      Value* square = b.compute({x->size(0), x->size(0)},
                                [&](const Exprs& i) { return load(input, {i[0], 0}) - load(input, {i[1], 1}); });
      Value* mixed = layer(square, hidden, [](const Expr& sum) { return unary(ExprKind::Tanh, sum); });
      return b.compute(mixed->shape(),
                       [&](const Exprs& i) { return load(mixed, i) * -load(hidden, i) + load(input, {i[0], 0}); });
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

  // Products that write into a concat, and into the padding of a convolution.
  void branches() {
    add({-1, 18}, [&](Builder& b, Value* x) {
      Value* narrow = dense(b, x, 17);
      Value* filter = b.constant(random_array({3, 17, 19}, random_));
      const Exprs k = inner_indices({3, 17});
      Value* filtered = b.compute({x->size(0), 19}, [&](const Exprs& i) {
        const Expr row = i[0] + k[0] - 1;
        const Expr tap = when(in_range(row, x->size(0)), load(narrow, {row, k[1]}), zero(DType::F32));
        return reduce(Reducer::Sum, k, tap * load(filter, {k[0], k[1], i[1]}));
      });
      return b.concat({dense(b, x, 21), x, filtered, narrow}, 1);
    });
  }

  void gathered_rows() {
    add({-1, 20}, [&](Builder& b, Value* x) {
      Value* rows = b.compute(x->shape(), [&](const Exprs& i) {
        return load(x, {select(less(load(x, {i[0], 0}), 0), i[0], x->size(0) - 1 - i[0]), i[1]});
      });
      return dense(b, rows, 35);
    });
  }

  // Unrolled loops: a scatter whose neighbouring steps meet in one place, and a sum of 64-bit elements.
  void scalar_steps() {
    add({-1}, [&](Builder& b, Value* x) {
      return b.update(b.fill({2}, zero(DType::F32)), x->shape(), [&](const Exprs& i, Value* so_far) {
        const Exprs side = {select(less(load(x, i), 0), Expr(0), Expr(1))};
        return Write{side, load(so_far, side) * 0.5 + load(x, i)};
      });
    });
    add({3, -1}, [&](Builder& b, Value* x) {
      const Exprs k = inner_indices({x->size(1)});
      return b.compute(
          {3}, [&](const Exprs& i) { return reduce(Reducer::Sum, k, cast(DType::F64, load(x, {i[0], k[0]}))); });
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

TEST_CASE("kernels work with sixteen lanes") {
  if (resolve_target("", {"native"}).cpus[0].lanes() < 16) {
    WARN("not run: this processor has no AVX-512");
    return;
  }
  check_kernels({GENERATE(Backend::Llvm, Backend::Cpp), {"x86-64-v4"}});
}
#endif

TEST_CASE("an empty tensor takes no time, however large its other sizes are") {
  test::Compiled compiled(parse(R"(function "main"
    input %x "x" f32[?, ?, ?]
    %y: f32[size(%x, 1), size(%x, 0), size(%x, 2)] = compute { %x[i1, i0, i2] * f32(2) }
    output %y "y"
  end)"),
                          {});
  CHECK(compiled.run(0, {Array(DType::F32, {kMaxSize, kMaxSize - 1, 0})})[0].shape() ==
        Ints{kMaxSize - 1, kMaxSize, 0});
}
