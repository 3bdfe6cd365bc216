#include "tests/lowering/integer_programs.h"

#include "compiler/ir/builder.h"
#include "compiler/ir/range.h"

namespace ingot::test {
namespace {

using namespace ir;

Expr i32(const Expr& x) { return cast(DType::I32, x); }

struct Layer {
  DType input = DType::I8;
  DType weights = DType::I8;
  int64_t weight_zero_point = 0;
  // Height, width and channels.
  Ints image;
  int64_t taps = 1;
  int64_t stride = 1;
  // 0 for a depthwise convolution.
  int64_t filters = 0;
  bool is_rectified = false;
};

class Layers {
 public:
  Layers(Program& program, const std::vector<InputSize>& sizes)
      : b_(program, named(program.functions.emplace_back())), x_(b_.input("x", DType::I8, sizes)) {}

  void output(Value* tensor) { b_.output("y" + std::to_string(outputs_++), tensor); }
  void output(const Shape& shape, FunctionRef<Expr(const Exprs&)> element) { output(b_.compute(shape, element)); }

  // The input's first elements. It is an output too, so that no pass fuses it into its reader.
  Value* view(DType dtype, const Ints& shape) {
    Value* tensor = b_.compute(to_shape(shape), [&](const Exprs& i) {
      const Expr x = i32(load(x_, {flatten_index(i, to_shape(shape))}));
      return cast(dtype, byte_size(dtype) == 1 ? x ^ 1 : x * 257 + 128);
    });
    output(tensor);
    return tensor;
  }

  Value* sums(const Layer& layer) {
    Value* x = view(layer.input, layer.image);
    const bool is_depthwise = layer.filters == 0;
    const int64_t columns = is_depthwise ? layer.image[2] : layer.filters;
    const Ints reduced = {layer.taps, layer.taps, is_depthwise ? 1 : layer.image[2]};
    Value* weights =
        b_.constant(random_integers(layer.weights, {reduced[0], reduced[1], reduced[2], columns}, random_));
    const DType wide = layer.input == DType::I16 ? DType::I64 : DType::I32;
    const Exprs k = inner_indices(to_shape(reduced));
    return b_.compute(
        {ceil_div(x->size(0), layer.stride), ceil_div(x->size(1), layer.stride), columns}, [&](const Exprs& i) {
          const Expr row = i[0] * layer.stride + k[0] - layer.taps / 2;
          const Expr column = i[1] * layer.stride + k[1] - layer.taps / 2;
          const Expr pixel =
              cast(wide, load(x, {row, column, is_depthwise ? i[2] : k[2]})) - (wide == DType::I32 ? 7 : 0);
          const Expr weight = cast(wide, load(weights, {k[0], k[1], k[2], i[2]})) - layer.weight_zero_point;
          return reduce(Reducer::Sum, k,
                        when(in_range(row, x->size(0)) & in_range(column, x->size(1)), pixel, zero(wide)) * weight);
        });
  }

  // With a bias, a multiplier and a shift from `least_shift` on for each channel.
  Value* requantized(Value* sums, DType dtype, bool is_rectified, int64_t least_shift = 8, int64_t shifts = 4) {
    const auto by_channel = [&](int64_t least, int64_t count) {
      Ints values(*sums->shape().back().as_int());
      for (int64_t& value : values) value = least + static_cast<int64_t>(random_() % count);
      return b_.constant(Array::from_ints(DType::I32, {std::ssize(values)}, values));
    };
    Value* bias = by_channel(-5000, 10000);
    Value* multiplier = by_channel(1 << 30, 1 << 30);
    Value* shift = by_channel(least_shift, shifts);
    const Range limits = type_range(dtype);
    const int64_t zero_point = limits.low + 100;
    return b_.compute(sums->shape(), [&](const Exprs& i) {
      const Expr scaled =
          binary(ExprKind::MulHigh, load(sums, i) + load(bias, {i.back()}), load(multiplier, {i.back()}));
      const Expr result = binary(ExprKind::RoundShift, scaled, load(shift, {i.back()})) + zero_point;
      return cast(dtype, clamp(result, is_rectified ? zero_point : limits.low, limits.high));
    });
  }

  void add(const Layer& layer) { output(requantized(sums(layer), layer.input, layer.is_rectified)); }

  void add_two_products() {
    Value* a = requantized(sums({.image = {3, 3, 10}, .filters = 21}), DType::I8, false);
    Value* b = sums({.image = {3, 3, 10}, .taps = 3, .filters = 21});
    output(a->shape(), [&](const Exprs& i) { return cast(DType::F32, load(b, i)) * cast(DType::F32, load(a, i)); });
  }

  // Small sums and shifts make many exact halves. Large ones leave no room to add a half first.
  void add_roundings() {
    Value* x = view(DType::I8, {20, 19});
    for (const int factor : {1, 1 << 24}) {
      Value* totals = b_.compute(x->shape(), [&](const Exprs& i) { return i32(load(x, i)) * factor; });
      output(requantized(totals, DType::I16, false, 0, factor == 1 ? 3 : 32));
    }
  }

  void add_elementwise(DType dtype) {
    Value* x = view(dtype, {5, 43});
    const Exprs k = inner_indices({3});
    output({5, 43}, [&](const Exprs& i) {
      const Expr row = i[0] + k[0] - 1;
      return reduce(Reducer::Max, k,
                    when(in_range(row, 5), load(x, {row, i[1]}), reducer_identity(Reducer::Max, dtype)));
    });
    output({3, 43}, [&](const Exprs& i) { return reduce(Reducer::Sum, k, load(x, {i[0] + k[0], i[1]})) >> 1; });
    output({5}, [&](const Exprs& i) {
      const Exprs all = inner_indices({43});
      return reduce(Reducer::Min, all, load(x, {i[0], all[0]}) * 3);
    });
    output({4, 7}, [&](const Exprs& i) {
      const Expr a = load(x, i);
      const Expr b = load(x, {i[0] + 1, i[1]});
      return select(less(a + b, a), ~(a << b), cast(dtype, cast(DType::F32, -b) * 1.5)) >> 2;
    });
  }

  void add_free_rows() {
    Value* weights = b_.constant(random_integers(DType::I8, {300, 37}, random_));
    const Exprs k = inner_indices({37});
    Value* totals = b_.compute({x_->size(0), 300}, [&](const Exprs& i) {
      return reduce(Reducer::Sum, k, (i32(load(x_, {i[0], k[0]})) + 128) * i32(load(weights, {i[1], k[0]})));
    });
    output(requantized(totals, DType::I8, false));
  }

 private:
  static Function& named(Function& function) {
    function.name = "main";
    return function;
  }

  Builder b_;
  Value* x_;
  int outputs_ = 0;
  std::mt19937 random_{3};
};

}  // namespace

Array random_integers(DType dtype, const Ints& shape, std::mt19937& random) {
  Array array(dtype, shape);
  for (int64_t i = 0; i < array.size(); ++i) {
    const uint32_t kind = random() % 8;
    array.set_bits(i, kind == 0 ? lowest_bits(dtype) : kind == 1 ? highest_bits(dtype) : wrap_bits(dtype, random()));
  }
  return array;
}

Program integer_kernels() {
  Program program;
  {
    Layers layers(program, {InputSize{kIntegerInputSize}});
    layers.add({.image = {7, 9, 3}, .taps = 3, .stride = 2, .filters = 8, .is_rectified = true});
    layers.add({.image = {6, 5, 1}, .taps = 5, .filters = 3});
    layers.add({.image = {5, 5, 17}, .taps = 3, .filters = 35});
    layers.add({.image = {1, 1, 130}, .filters = 70});
    layers.add({.image = {6, 7, 19}, .taps = 3, .is_rectified = true});
    layers.add({DType::U8, DType::U8, 151, {5, 3, 22}, 1, 1, 18});
    layers.add({DType::U8, DType::U8, 128, {4, 3, 5}, 3, 1, 16});
    layers.add({DType::U8, DType::U8, 99, {5, 9, 8}, 3, 2});
    layers.output(layers.sums({.input = DType::I16, .image = {2, 3, 9}, .filters = 5}));
    Value* wide = layers.sums({.input = DType::I16, .image = {2, 3, 40}, .filters = 9});
    layers.output(wide->shape(), [&](const Exprs& i) { return cast(DType::I16, (load(wide, i) * 23456) >> 27); });
    layers.add_two_products();
    layers.add_roundings();
    for (const DType dtype : {DType::I8, DType::U8, DType::I16, DType::U16}) layers.add_elementwise(dtype);
  }
  return program;
}

Program integer_layer_with_free_rows() {
  Program program;
  Layers(program, {InputSize(), InputSize{37}}).add_free_rows();
  return program;
}

}  // namespace ingot::test
