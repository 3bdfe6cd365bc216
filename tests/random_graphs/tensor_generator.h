// The generator behind make_tensor_graphs(). Each step takes values from a pool and adds one.
#pragma once

#include <optional>

#include "tests/random_graphs/batch.h"

namespace ingot::test {

// A size: fixed, or the free one called `symbol`, which may be 0.
struct Size {
  int64_t most = 0;
  int symbol = 0;

  bool is_fixed() const { return symbol == 0; }
  bool operator==(const Size&) const = default;
};
using Sizes = std::vector<Size>;

constexpr Size kRows{19, 1};
constexpr Size kSteps{11, 2};
// Fed as 1, or as kRows.
constexpr Size kRowsOrOne{19, 3};

// A float tensor.
struct Value {
  Tensor tensor;
  Sizes sizes;
  // No element is larger in magnitude.
  double bound = 2;
  // Whether it holds only multiples of 1/4, which every order of evaluation gets right. Only these are compared.
  bool is_exact = false;

  int rank() const { return static_cast<int>(sizes.size()); }
};

class TensorGenerator {
 public:
  TensorGenerator(GraphWriter& graph, uint64_t seed, std::vector<Value> inputs)
      : g_(graph), dice_(seed), pool_(std::move(inputs)) {}

  // Returns the outputs.
  Tensors run(int steps);

 private:
  using Step = std::optional<Value> (TensorGenerator::*)(const Value&);

  // tensor_graphs.cpp
  Value step_from(const Value& x);
  Value any_value();
  Value tamed(Value x);
  Size awkward_size();
  Size fresh_size(int64_t most) { return {most, ++last_symbol_}; }
  Array random_array(const Ints& shape, double scale);
  Value weights(const Ints& shape, double scale = 1);
  // One that broadcasts to x's shape.
  Value partner(const Value& x);
  Tensor size_of(const Value& x, int axis);
  Tensor shape_of(const Value& x) { return g_.op("Shape", {x.tensor}, "", kInt); }
  Tensor pack(const Tensors& scalars) { return g_.op("Pack", scalars, int_attr("N", std::ssize(scalars))); }
  Tensor cast(const Tensor& x, const std::string& type);
  Tensor concat(const Tensors& pieces, int axis);
  // A bool that no rounding changes.
  Tensor predicate();
  Value reduced(const Value& x, const std::string& op, int axis, bool keeps_axis);
  Value times_weights(const Value& x, int64_t columns);

  // tensor_steps.cpp
  std::optional<Value> unary(const Value& x);
  std::optional<Value> binary(const Value& x);
  std::optional<Value> choose(const Value& x);
  std::optional<Value> integers(const Value& x);
  std::optional<Value> reduce(const Value& x);
  std::optional<Value> normalise(const Value& x);
  std::optional<Value> dense(const Value& x);
  std::optional<Value> product(const Value& x);
  std::optional<Value> window(const Value& x);
  std::optional<Value> transpose(const Value& x);
  std::optional<Value> reshape(const Value& x);
  std::optional<Value> join(const Value& x);
  std::optional<Value> slice(const Value& x);
  std::optional<Value> pad(const Value& x);
  std::optional<Value> gather(const Value& x);
  std::optional<Value> scatter(const Value& x);

  // tensor_control.cpp
  // A few steps inside a branch or a loop, which end in x's shape.
  Value detour(const Value& x);
  std::optional<Value> branch(const Value& x);
  std::optional<Value> iterate(const Value& x);
  std::optional<Value> recur(const Value& x);
  std::optional<Value> remember(const Value& x);

  GraphWriter& g_;
  Dice dice_;
  std::vector<Value> pool_;
  int last_symbol_ = kRowsOrOne.symbol;
  int depth_ = 0;
};

}  // namespace ingot::test
