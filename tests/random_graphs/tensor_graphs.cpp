// The generator's pool of values, and what its steps share.
#include "tests/random_graphs/tensor_graphs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tests/random_graphs/tensor_generator.h"

namespace ingot::test {
namespace {

constexpr int64_t kMostElements = 12000;
constexpr double kLargestBound = 40;

int64_t most_elements(const Value& x) {
  int64_t count = 1;
  for (const Size& size : x.sizes) count *= std::max<int64_t>(size.most, 1);
  return count;
}

Array quarters(Dice& dice, const Ints& shape, double scale) {
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = dice.between(-8, 8) * 0.25 * scale;
  return Array::from_doubles(DType::F32, shape, values);
}

}  // namespace

Tensors TensorGenerator::run(int steps) {
  Tensors outputs;
  for (int step = 0; step < steps; ++step) {
    pool_.push_back(step_from(any_value()));
    if (dice_.one_in(5) || step + 1 == steps) outputs.push_back(pool_.back().tensor);
  }
  return outputs;
}

Value TensorGenerator::any_value() { return dice_.one_in(4) ? dice_.pick(pool_) : pool_.end()[-1 - dice_.below(2)]; }

Value TensorGenerator::step_from(const Value& x) {
  using G = TensorGenerator;
  std::vector<Step> steps = {&G::unary,  &G::binary,    &G::binary,  &G::binary,  &G::choose,  &G::integers,
                             &G::reduce, &G::normalise, &G::dense,   &G::dense,   &G::product, &G::window,
                             &G::window, &G::transpose, &G::reshape, &G::reshape, &G::join,    &G::slice,
                             &G::pad,    &G::gather,    &G::scatter};
  if (depth_ < 2) steps.insert(steps.end(), {&G::branch, &G::iterate, &G::recur, &G::recur});
  if (depth_ == 0) steps.push_back(&G::remember);
  for (;;) {
    const std::optional<Value> made = (this->*dice_.pick(steps))(x);
    if (made && made->rank() <= 5 && most_elements(*made) <= std::max(kMostElements, most_elements(x)))
      return tamed(*made);
  }
}

Value TensorGenerator::tamed(Value x) {
  if (x.bound <= kLargestBound) return x;
  if (x.is_exact) return {g_.op("Maximum", {g_.op("Minimum", {x.tensor, g_.real(8)}), g_.real(-8)}), x.sizes, 8, true};
  return {g_.op("Tanh", {g_.op("Mul", {x.tensor, g_.real(1 / std::sqrt(x.bound))})}), x.sizes, 1};
}

Size TensorGenerator::awkward_size() {
  return {dice_.pick<int64_t>({1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 33, 64, 70})};
}

Array TensorGenerator::random_array(const Ints& shape, double scale) { return quarters(dice_, shape, scale); }

Value TensorGenerator::weights(const Ints& shape, double scale) {
  Sizes sizes;
  for (const int64_t size : shape) sizes.push_back({size});
  return {g_.constant(random_array(shape, scale)), sizes, 2 * scale, scale == 1};
}

Value TensorGenerator::partner(const Value& x) {
  const auto broadcasts = [&](const Value& other) {
    if (other.rank() > x.rank()) return false;
    return std::equal(other.sizes.rbegin(), other.sizes.rend(), x.sizes.rbegin(), [](Size from, Size to) {
      return from == to || from == Size{1} || (from == kRowsOrOne && to == kRows);
    });
  };
  std::vector<Value> fitting;
  std::copy_if(pool_.begin(), pool_.end(), std::back_inserter(fitting), broadcasts);
  if (!fitting.empty() && dice_.one_in(2)) return dice_.pick(fitting);
  if (x.rank() > 0 && dice_.one_in(4)) return tamed(reduced(x, "Sum", dice_.below(x.rank()), true));
  Ints shape;
  for (int axis = dice_.below(x.rank() + 1); axis < x.rank(); ++axis) {
    const bool fits = x.sizes[axis].is_fixed() && element_count(shape) * x.sizes[axis].most < 600;
    shape.push_back(fits && !dice_.one_in(4) ? x.sizes[axis].most : 1);
  }
  return weights(shape);
}

Tensor TensorGenerator::size_of(const Value& x, int axis) {
  return g_.op("StridedSlice", {shape_of(x), g_.integers({axis}), g_.integers({axis + 1}), g_.integers({1})},
               type_attr("Index", kInt) + int_attr("shrink_axis_mask", 1));
}

Tensor TensorGenerator::cast(const Tensor& x, const std::string& type) {
  return g_.node("Cast", type, {x}, type_attr("SrcT", x.type) + type_attr("DstT", type));
}

Tensor TensorGenerator::concat(const Tensors& pieces, int axis) {
  Tensors inputs = pieces;
  inputs.push_back(g_.integer(axis));
  return g_.op("ConcatV2", inputs, int_attr("N", std::ssize(pieces)));
}

Tensor TensorGenerator::predicate() {
  const Value x = dice_.pick(pool_);
  if (!x.is_exact) {
    const Tensor parity = g_.op("FloorMod", {g_.op("Size", {x.tensor}, "", kInt), g_.integer(2)});
    return g_.op("Equal", {parity, g_.integer(1)}, "", kBool);
  }
  const Tensor flat = g_.op("Reshape", {x.tensor, g_.integers({-1})});
  return g_.op("Greater", {g_.op("Sum", {flat, g_.integer(0)}), g_.real(0)}, "", kBool);
}

Value TensorGenerator::reduced(const Value& x, const std::string& op, int axis, bool keeps_axis) {
  Value y = x;
  y.tensor = g_.op(op, {x.tensor, g_.integer(axis)}, bool_attr("keep_dims", keeps_axis));
  if (op == "Sum") y.bound *= std::max<double>(1, static_cast<double>(x.sizes[axis].most));
  if (op == "Mean") y.is_exact = false;
  // An empty axis gives an infinity.
  const double limit = std::ceil(x.bound);
  if (op == "Max") y.tensor = g_.op("Maximum", {y.tensor, g_.real(-limit)});
  if (op == "Min") y.tensor = g_.op("Minimum", {y.tensor, g_.real(limit)});
  y.sizes[axis] = {1};
  if (!keeps_axis) y.sizes.erase(y.sizes.begin() + axis);
  return y;
}

Value TensorGenerator::times_weights(const Value& x, int64_t columns) {
  const int64_t depth = x.sizes.back().most;
  const bool is_transposed = dice_.one_in(4);
  const double scale = depth > 16 ? 0.125 : 0.25;
  const Value w = weights(is_transposed ? Ints{columns, depth} : Ints{depth, columns}, scale);
  Value y{x.rank() == 2 ? g_.op("MatMul", {x.tensor, w.tensor}, bool_attr("transpose_b", is_transposed))
                        : g_.op("BatchMatMulV2", {x.tensor, w.tensor}, bool_attr("adj_y", is_transposed)),
          x.sizes, x.bound * w.bound * static_cast<double>(depth)};
  y.sizes.back() = {columns};
  return y;
}

Batch make_tensor_graphs(Seeds seeds, int steps) {
  Batch batch;
  batch.tolerance = 2e-3;
  const std::vector<Sizes> shapes = {
      {kRowsOrOne, {1}}, {{1}, kSteps, kRows, {3}}, {{5}, {17}}, {kRows, {9}}, {kSteps, kRows, {8}}};
  std::vector<Value> inputs;
  for (const Sizes& sizes : shapes) {
    Ints shape;
    for (const Size& size : sizes) shape.push_back(size.is_fixed() ? size.most : -1);
    inputs.push_back({batch.graph.placeholder(fmt::format("x{}", inputs.size()), kFloat, shape), sizes, 2, true});
  }
  Dice dice(0);
  // By symbol.
  for (const Ints& free : {Ints{0, 7, 4, 1}, {0, 19, 11, 19}, {0, 1, 1, 1}, {0, 0, 3, 1}, {0, 2, 0, 2}}) {
    batch.feeds.emplace_back();
    for (const Value& input : inputs) {
      Ints shape;
      for (const Size& size : input.sizes) shape.push_back(size.is_fixed() ? size.most : free[size.symbol]);
      batch.feeds.back()[input.tensor.name] = quarters(dice, shape, 1);
    }
  }
  for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    batch.graph.set_prefix(fmt::format("seed{}/", seed));
    std::vector<Value> pool = inputs;
    std::rotate(pool.begin(), pool.begin() + static_cast<ptrdiff_t>(seed % pool.size()), pool.end());
    for (const Tensor& output : TensorGenerator(batch.graph, seed, pool).run(steps)) batch.add_output(seed, output);
  }
  return batch;
}

}  // namespace ingot::test
