// The generator's straight-line steps. Each gives nothing if it does not suit the value.
#include <algorithm>
#include <numeric>

#include "tests/random_graphs/tensor_generator.h"

namespace ingot::test {

using Made = std::optional<Value>;
using Names = std::vector<std::string>;

Made TensorGenerator::unary(const Value& x) {
  if (dice_.one_in(3)) {
    const Names ops =
        x.is_exact ? Names{"Floor", "Sign", "Round", "Relu", "Neg"} : Names{"Relu", "Relu6", "Abs", "Neg"};
    return Value{g_.op(dice_.pick(ops), {x.tensor}), x.sizes, x.bound + 1, x.is_exact};
  }
  if (dice_.one_in(4)) {
    const Tensor positive = g_.op("AddV2", {g_.op("Abs", {x.tensor}), g_.real(1)});
    return Value{g_.op(dice_.pick<std::string>({"Log", "Sqrt", "Rsqrt", "Reciprocal"}), {positive}), x.sizes,
                 x.bound + 1};
  }
  const auto op = dice_.pick<std::string>({"Tanh", "Sigmoid", "Erf", "Sin", "Softsign", "Elu", "Softplus"});
  return Value{g_.op(op, {x.tensor}), x.sizes, op == "Elu" || op == "Softplus" ? x.bound + 1 : 1};
}

Made TensorGenerator::binary(const Value& x) {
  const Value y = partner(x);
  const auto op = dice_.pick<std::string>({"AddV2", "Sub", "Mul", "Maximum", "Minimum", "RealDiv"});
  if (op == "RealDiv") {
    const Tensor divisor = g_.op("AddV2", {g_.op("Square", {y.tensor}), g_.real(1)});
    return Value{g_.op(op, {x.tensor, divisor}), x.sizes, x.bound};
  }
  const Tensor result = dice_.one_in(2) ? g_.op(op, {x.tensor, y.tensor}) : g_.op(op, {y.tensor, x.tensor});
  return Value{result, x.sizes, op == "Mul" ? x.bound * y.bound : x.bound + y.bound,
               op != "Mul" && x.is_exact && y.is_exact};
}

Made TensorGenerator::choose(const Value& x) {
  const Value a = partner(x);
  const Value b = partner(x);
  const Value other = partner(x);
  if (!a.is_exact || !b.is_exact) return {};
  const Tensor mask =
      g_.op(dice_.pick<std::string>({"Less", "GreaterEqual", "NotEqual"}), {a.tensor, b.tensor}, "", kBool);
  if (dice_.one_in(3)) return Value{g_.op("Mul", {x.tensor, cast(mask, kFloat)}), x.sizes, x.bound, x.is_exact};
  return Value{g_.node("SelectV2", kFloat, {mask, x.tensor, other.tensor}, type_attr("T", kFloat)), x.sizes,
               std::max(x.bound, other.bound), x.is_exact && other.is_exact};
}

Made TensorGenerator::integers(const Value& x) {
  if (!x.is_exact) return {};
  const int axis = dice_.below(std::max(x.rank(), 1));
  if (x.rank() > 0 && x.sizes[axis].is_fixed() && x.sizes[axis].most > 0 && dice_.one_in(2)) {
    Value y{cast(g_.op(dice_.one_in(2) ? "ArgMax" : "ArgMin", {x.tensor, g_.integer(axis)}, "", kLong), kFloat),
            x.sizes, static_cast<double>(x.sizes[axis].most), true};
    y.sizes.erase(y.sizes.begin() + axis);
    return y;
  }
  const Tensor whole = cast(g_.op("Mul", {x.tensor, g_.real(4)}), kInt);
  const auto op = dice_.pick<std::string>({"FloorDiv", "FloorMod", "TruncateDiv", "Mul", "BitwiseXor"});
  const Tensor result = g_.op(op, {whole, g_.integer(dice_.pick<int>({-3, 2, 3, 4}))});
  return Value{cast(result, kFloat), x.sizes, 16 * x.bound + 8, true};
}

Made TensorGenerator::reduce(const Value& x) {
  if (x.rank() == 0) return {};
  const int axis = dice_.below(x.rank());
  const auto op = dice_.pick<std::string>({"Sum", "Max", "Min", "Mean", "Cumsum"});
  if (op == "Mean" && (!x.sizes[axis].is_fixed() || x.sizes[axis].most == 0)) return {};
  if (op != "Cumsum") return reduced(x, op, axis, x.rank() < 3 || dice_.one_in(2));
  std::string attrs = bool_attr("exclusive", dice_.one_in(2));
  attrs += bool_attr("reverse", dice_.one_in(2));
  return Value{g_.op(op, {x.tensor, g_.integer(axis)}, attrs), x.sizes,
               x.bound * static_cast<double>(x.sizes[axis].most + 1), x.is_exact};
}

Made TensorGenerator::normalise(const Value& x) {
  if (x.rank() == 0) return {};
  if (dice_.one_in(2)) return Value{g_.op("Softmax", {x.tensor}), x.sizes, 1};
  if (!x.sizes.back().is_fixed() || x.sizes.back().most == 0) return {};
  const Value centred{g_.op("Sub", {x.tensor, reduced(x, "Mean", x.rank() - 1, true).tensor}), x.sizes, 2 * x.bound};
  const Value variance = reduced({g_.op("Square", {centred.tensor}), x.sizes}, "Mean", x.rank() - 1, true);
  const Tensor scale = g_.op("Rsqrt", {g_.op("AddV2", {variance.tensor, g_.real(1)})});
  return Value{g_.op("Mul", {centred.tensor, scale}), x.sizes, centred.bound};
}

Made TensorGenerator::dense(const Value& x) {
  if (x.rank() < 2 || !x.sizes.back().is_fixed() || x.sizes.back().most > 150) return {};
  Value y = times_weights(x, awkward_size().most);
  if (dice_.one_in(2)) y.tensor = g_.op("BiasAdd", {y.tensor, weights({y.sizes.back().most}).tensor});
  if (dice_.one_in(3)) {
    // A sibling product, as in a gated unit.
    y.tensor = g_.op("Mul", {y.tensor, g_.op("Sigmoid", {times_weights(x, y.sizes.back().most).tensor})});
  }
  y.bound += 2;
  return y;
}

Made TensorGenerator::product(const Value& x) {
  if (x.rank() < 2) return {};
  std::vector<Value> alike = {x};
  std::copy_if(pool_.begin(), pool_.end(), std::back_inserter(alike),
               [&](const Value& y) { return y.sizes == x.sizes; });
  const Value y = dice_.pick(alike);
  const bool sums_rows = dice_.one_in(2);
  const Size summed = x.sizes.end()[sums_rows ? -2 : -1];
  Value z{g_.op("BatchMatMulV2", {x.tensor, y.tensor}, bool_attr("adj_x", sums_rows) + bool_attr("adj_y", !sums_rows)),
          x.sizes, x.bound * y.bound * static_cast<double>(summed.most + 1)};
  z.sizes.end()[-1] = z.sizes.end()[-2] = x.sizes.end()[sums_rows ? -1 : -2];
  if (sums_rows || dice_.one_in(2) || z.sizes.back().most > 100) return z;
  return Value{g_.op("BatchMatMulV2", {g_.op("Softmax", {tamed(z).tensor}), y.tensor}), x.sizes, y.bound};
}

Made TensorGenerator::window(const Value& image) {
  if (image.rank() < 3 || image.rank() > 4) return {};
  const int64_t channels = image.sizes.back().most;
  if (!image.sizes.back().is_fixed() || channels == 0 || channels > 33) return {};
  Value x = image;
  if (x.rank() == 3) {
    x.tensor = g_.op("ExpandDims", {x.tensor, g_.integer(0)});
    x.sizes.insert(x.sizes.begin(), Size{1});
  }
  // Padding keeps the image larger than the window.
  x.tensor = g_.op("Pad", {x.tensor, g_.constant(Array::from_ints(DType::I32, {4, 2}, {0, 0, 1, 2, 2, 1, 0, 0}))});
  const int64_t height = dice_.between(1, 3);
  const int64_t width = dice_.between(1, 3);
  const int64_t stride = dice_.between(1, 2);
  const bool is_same = dice_.one_in(2);
  for (const int axis : {1, 2}) {
    const int64_t most = (x.sizes[axis].most + 3 - (is_same ? 1 : axis == 1 ? height : width)) / stride + 1;
    x.sizes[axis] = x.sizes[axis].is_fixed() ? Size{most} : fresh_size(most);
  }
  const std::string attrs =
      ints_attr("strides", {1, stride, stride, 1}) + string_attr("padding", is_same ? "SAME" : "VALID");
  const auto op = dice_.pick<std::string>({"Conv2D", "Conv2D", "DepthwiseConv2dNative", "MaxPool", "AvgPool"});
  if (op.ends_with("Pool")) {
    return Value{g_.op(op, {x.tensor}, attrs + ints_attr("ksize", {1, height, width, 1})), x.sizes, x.bound};
  }
  const int64_t filters = op == "Conv2D" ? std::min<int64_t>(awkward_size().most, 33) : dice_.between(1, 2);
  x.sizes[3] = {op == "Conv2D" ? filters : filters * channels};
  return Value{g_.op(op, {x.tensor, weights({height, width, channels, filters}, 0.125).tensor}, attrs), x.sizes,
               x.bound * static_cast<double>(height * width * (op == "Conv2D" ? channels : 1)) / 4};
}

Made TensorGenerator::transpose(const Value& x) {
  if (x.rank() < 2) return {};
  Value y = x;
  if (dice_.one_in(4)) {
    y.tensor = g_.op("ReverseV2", {x.tensor, g_.integers({dice_.below(x.rank())})});
    return y;
  }
  Ints order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  for (int axis = 1; axis < x.rank(); ++axis) std::swap(order[axis], order[dice_.below(axis + 1)]);
  for (int axis = 0; axis < x.rank(); ++axis) y.sizes[axis] = x.sizes[order[axis]];
  y.tensor = g_.op("Transpose", {x.tensor, g_.integers(order)});
  return y;
}

Made TensorGenerator::reshape(const Value& x) {
  Value y = x;
  Tensors sizes;
  for (int axis = 0; axis < x.rank(); ++axis) sizes.push_back(size_of(x, axis));
  const int axis = dice_.below(x.rank() + 1);
  if (axis + 1 < x.rank() && dice_.one_in(2)) {
    const int64_t most = x.sizes[axis].most * x.sizes[axis + 1].most;
    y.sizes[axis] = x.sizes[axis].is_fixed() && x.sizes[axis + 1].is_fixed() ? Size{most} : fresh_size(most);
    sizes[axis] = g_.op("Mul", {sizes[axis], sizes[axis + 1]});
    y.sizes.erase(y.sizes.begin() + axis + 1);
    sizes.erase(sizes.begin() + axis + 1);
  } else {
    int64_t factor = dice_.between(2, 4);
    if (axis == x.rank() || !x.sizes[axis].is_fixed() || x.sizes[axis].most % factor != 0) factor = 1;
    if (factor == 1 && x.rank() > 2) return {};
    if (factor > 1) sizes[axis] = g_.integer(y.sizes[axis].most /= factor);
    y.sizes.insert(y.sizes.begin() + axis, Size{factor});
    sizes.insert(sizes.begin() + axis, g_.integer(factor));
  }
  y.tensor = g_.op("Reshape", {x.tensor, pack(sizes)});
  return y;
}

Made TensorGenerator::join(const Value& x) {
  if (x.rank() == 0) return {};
  const int axis = dice_.below(x.rank());
  std::vector<Value> fitting = {*unary(x)};
  std::copy_if(pool_.begin(), pool_.end(), std::back_inserter(fitting), [&](Value y) {
    if (y.rank() == x.rank()) y.sizes[axis] = x.sizes[axis];
    return y.sizes == x.sizes;
  });
  const Value other = dice_.pick(fitting);
  Value y{{}, x.sizes, std::max(x.bound, other.bound), x.is_exact && other.is_exact};
  if (other.sizes == x.sizes && dice_.one_in(4)) {
    y.tensor = g_.op("Pack", {x.tensor, other.tensor}, int_attr("N", 2) + int_attr("axis", axis));
    y.sizes.insert(y.sizes.begin() + axis, Size{2});
    return y;
  }
  const int64_t most = x.sizes[axis].most + other.sizes[axis].most;
  y.sizes[axis] = x.sizes[axis].is_fixed() && other.sizes[axis].is_fixed() ? Size{most} : fresh_size(most);
  y.tensor = dice_.one_in(2) ? concat({x.tensor, other.tensor}, axis) : concat({other.tensor, x.tensor}, axis);
  return y;
}

Made TensorGenerator::slice(const Value& x) {
  if (x.rank() == 0) return {};
  const int axis = dice_.below(x.rank());
  const Size size = x.sizes[axis];
  Value y = x;
  if (size.is_fixed() && size.most % 2 == 0 && dice_.one_in(2)) {
    const Tensor halves =
        g_.node("Split", kFloat, {g_.integer(axis), x.tensor}, type_attr("T", kFloat) + int_attr("num_split", 2));
    y.sizes[axis].most /= 2;
    return Value{g_.op("Mul", {halves, g_.op("Sigmoid", {halves.port(1, kFloat)})}), y.sizes, x.bound};
  }
  Ints begin(axis + 1), strides(axis + 1, 1);
  strides[axis] = dice_.pick<int64_t>({1, 1, 2, 3, -1, -2});
  const int64_t skipped = dice_.below(3);
  begin[axis] = strides[axis] > 0 ? skipped : -1 - skipped;
  const int64_t step = std::abs(strides[axis]);
  const int64_t most = (std::max<int64_t>(size.most - skipped, 0) + step - 1) / step;
  if (most == 0 && !dice_.one_in(8)) return {};
  y.sizes[axis] = size.is_fixed() ? Size{most} : fresh_size(most);
  y.tensor =
      g_.op("StridedSlice", {x.tensor, g_.integers(begin), g_.integers(begin), g_.integers(strides)},
            type_attr("Index", kInt) + int_attr("begin_mask", (1 << axis) - 1) + int_attr("end_mask", (2 << axis) - 1));
  return y;
}

Made TensorGenerator::pad(const Value& x) {
  if (x.rank() == 0) return {};
  const int axis = dice_.below(x.rank());
  Value y = x;
  int64_t most = x.sizes[axis].most;
  if (dice_.one_in(3)) {
    Ints multiples(x.rank(), 1);
    most *= multiples[axis] = dice_.between(2, 3);
    y.tensor = g_.op("Tile", {x.tensor, g_.integers(multiples)});
  } else {
    Ints paddings(2 * x.sizes.size());
    for (const int side : {0, 1}) most += paddings[2 * axis + side] = dice_.below(3);
    y.tensor = g_.op("PadV2", {x.tensor, g_.constant(Array::from_ints(DType::I32, {x.rank(), 2}, paddings)),
                               g_.real(0.25 * dice_.below(2))});
  }
  y.sizes[axis] = x.sizes[axis].is_fixed() ? Size{most} : fresh_size(most);
  y.bound += 0.25;
  return y;
}

Made TensorGenerator::gather(const Value& x) {
  if (x.rank() == 0) return {};
  const int axis = dice_.below(x.rank());
  const Size size = x.sizes[axis];
  Value y = x;
  Tensor indices;
  if (size.is_fixed() && size.most > 0 && dice_.one_in(2)) {
    Ints positions(awkward_size().most);
    for (int64_t& position : positions) position = dice_.below(size.most);
    indices = g_.integers(positions);
    y.sizes[axis] = {std::ssize(positions)};
  } else {
    // As many as the data say.
    if (!x.is_exact) return {};
    Value totals = x;
    for (int other = x.rank() - 1; other >= 0; --other) {
      if (other != axis) totals = reduced(totals, "Sum", other, false);
    }
    const Tensor found = g_.op("Where", {g_.op("Greater", {totals.tensor, g_.real(0)}, "", kBool)}, "", kLong);
    indices = g_.op("Reshape", {found, g_.integers({-1})});
    y.sizes[axis] = fresh_size(size.most);
  }
  y.tensor = g_.node("GatherV2", kFloat, {x.tensor, indices, g_.integer(axis)},
                     type_attr("Tparams", kFloat) + type_attr("Tindices", indices.type) + type_attr("Taxis", kInt));
  return y;
}

Made TensorGenerator::scatter(const Value& x) {
  if (x.rank() == 0) return {};
  const int64_t segments = dice_.between(1, 5);
  const Tensor rows = g_.node("Range", kInt, {g_.integer(0), size_of(x, 0), g_.integer(1)});
  Value y = x;
  y.tensor =
      g_.op("UnsortedSegmentSum", {x.tensor, g_.op("FloorMod", {rows, g_.integer(segments)}), g_.integer(segments)},
            type_attr("Tindices", kInt));
  y.sizes[0] = {segments};
  y.bound *= static_cast<double>(x.sizes[0].most + 1);
  return y;
}

}  // namespace ingot::test
