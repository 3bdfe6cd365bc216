// The generator's branches, loops, lists and state.
#include <algorithm>

#include "tests/random_graphs/tensor_generator.h"

namespace ingot::test {

using Made = std::optional<Value>;

Value TensorGenerator::detour(const Value& x) {
  const size_t outer_count = pool_.size();
  ++depth_;
  pool_.push_back(x);
  for (int steps = dice_.between(1, 3); steps > 0; --steps) pool_.push_back(step_from(Value(pool_.back())));
  Value last = pool_.back();
  if (last.sizes != x.sizes) {
    while (last.rank() > 0) last = tamed(reduced(last, "Sum", last.rank() - 1, false));
    last = {g_.op("AddV2", {x.tensor, last.tensor}), x.sizes, x.bound + last.bound};
  }
  --depth_;
  pool_.resize(outer_count);
  // Errors must not grow from one iteration to the next.
  return {g_.op("Tanh", {g_.op("Mul", {last.tensor, g_.real(1 / std::max(2.0, last.bound / 2))})}), x.sizes, 1};
}

Made TensorGenerator::branch(const Value& x) {
  const int kind = dice_.below(3);
  const bool differs_in_size = kind == 0 && x.rank() > 0;
  Value y{{}, x.sizes, x.bound + 1};
  y.tensor = g_.cond(predicate(), [&](bool side) -> Tensors {
    if (!side && kind < 2) return {x.tensor};
    const Tensor changed = detour(x).tensor;
    return {differs_in_size ? concat({changed, x.tensor}, 0) : changed};
  })[0];
  if (differs_in_size) y.sizes[0] = fresh_size(2 * x.sizes[0].most);
  return y;
}

// Two values that take turns, and one that grows by the newest of them.
Made TensorGenerator::iterate(const Value& x) {
  if (x.rank() == 0) return {};
  constexpr int kMostTrips = 3;
  const Value counted = dice_.pick(pool_);
  const Tensor trips = g_.op("FloorMod", {g_.op("Size", {counted.tensor}, "", kInt), g_.integer(kMostTrips + 1)});
  const int axis = dice_.below(x.rank());
  const double bound = std::max(x.bound, 1.0);
  const bool reads_history = dice_.one_in(2);
  Value history{{}, x.sizes, bound};
  history.sizes[axis] = fresh_size((kMostTrips + 1) * x.sizes[axis].most);
  const Tensors results = g_.loop(
      {g_.integer(0), x.tensor, g_.op("Neg", {x.tensor}), x.tensor},
      [&](const Tensors& v) { return g_.op("Less", {v[0], trips}, "", kBool); },
      [&](const Tensors& v) -> Tensors {
        Value mixed{g_.op("Sub", {v[1], g_.op("Mul", {v[2], g_.real(0.5)})}), x.sizes, 1.5 * bound};
        const Tensor grown = concat({v[3], v[1]}, axis);
        if (reads_history) {
          const Value peak = reduced({grown, history.sizes, bound}, "Max", axis, true);
          mixed = {g_.op("AddV2", {mixed.tensor, peak.tensor}), x.sizes, 3 * bound};
        }
        return {g_.op("AddV2", {v[0], g_.integer(1)}), detour(mixed).tensor, v[1], grown};
      });
  history.tensor = results[3];
  return dice_.one_in(2) ? history : Value{results[dice_.between(1, 2)], x.sizes, bound};
}

// A recurrent cell over the first axis, through TensorArrays or TensorLists, in either direction.
Made TensorGenerator::recur(const Value& x) {
  if (x.rank() < 2 || x.sizes[0].most > 20) return {};
  const bool is_dense = x.rank() == 3 && x.sizes[2].is_fixed() && x.sizes[2].most <= 70;
  const bool uses_lists = dice_.one_in(2);
  const bool is_backward = dice_.one_in(3);
  const bool stops_early = !is_backward && dice_.one_in(4);
  const Sizes row(x.sizes.begin() + 1, x.sizes.end());
  Sizes state = row;
  if (is_dense) state[1] = {std::min<int64_t>(awkward_size().most, 33)};
  Tensors state_sizes;
  for (size_t axis = 0; axis < state.size(); ++axis) {
    state_sizes.push_back(state[axis].is_fixed() ? g_.integer(state[axis].most)
                                                 : size_of(x, static_cast<int>(axis) + 1));
  }
  const Tensor zeros = g_.node("Fill", kFloat, {pack(state_sizes), g_.real(0)}, type_attr("T", kFloat));

  // One element more than there are steps holds the first state, so that the stack is never empty.
  const Tensor steps = size_of(x, 0);
  const Tensor length = g_.op("AddV2", {steps, g_.integer(1)});
  const Tensor limit = stops_early ? g_.op("FloorDiv", {steps, g_.integer(2)}) : steps;
  const auto range = [&](const Tensor& count) { return g_.node("Range", kInt, {g_.integer(0), count, g_.integer(1)}); };
  const std::string element = type_attr(uses_lists ? "element_dtype" : "dtype", kFloat);
  const std::string shape_type = type_attr("shape_type", kInt);
  const bool has_spare = !uses_lists || dice_.one_in(3);
  Tensor source, filled, sink, written;
  if (uses_lists) {
    source = g_.node("TensorListFromTensor", kVariant, {x.tensor, g_.integer(-1)}, element + shape_type);
    written =
        g_.node("TensorListReserve", kVariant, {pack(state_sizes), has_spare ? length : steps}, element + shape_type);
  } else {
    source = g_.node("TensorArrayV3", kResource, {steps}, element);
    filled = g_.node("TensorArrayScatterV3", kFloat, {source, range(steps), x.tensor, source.port(1, kFloat)},
                     type_attr("T", kFloat));
    sink = g_.node("TensorArrayV3", kResource, {length}, element + bool_attr("identical_element_shapes", true));
    written = sink.port(1, kFloat);
  }
  const auto write = [&](const Tensor& so_far, const Tensor& position, const Tensor& value) {
    return uses_lists ? g_.node("TensorListSetItem", kVariant, {so_far, position, value}, element)
                      : g_.node("TensorArrayWriteV3", kFloat, {sink, position, value, so_far}, type_attr("T", kFloat));
  };
  if (has_spare) written = write(written, steps, zeros);

  const auto step = [&](const Tensors& v) -> Tensors {
    const Tensor next = g_.op("AddV2", {v[0], g_.integer(1)});
    const Tensor position = is_backward ? g_.op("Sub", {steps, next}) : v[0];
    const Tensor input = uses_lists ? g_.node("TensorListGetItem", kFloat, {source, position, g_.integer(-1)}, element)
                                    : g_.node("TensorArrayReadV3", kFloat, {source, position, filled}, element);
    Tensor h;
    if (is_dense) {
      const int64_t units = state[1].most;
      const Value both{concat({input, v[1]}, 1), {row[0], {row[1].most + units}}};
      const Tensor gates = dice_.one_in(2) ? times_weights(both, 2 * units).tensor
                                           : g_.op("AddV2", {times_weights({input, row}, 2 * units).tensor,
                                                             times_weights({v[1], state}, 2 * units).tensor});
      const Tensor biased = g_.op("BiasAdd", {gates, weights({2 * units}).tensor});
      const Tensor halves =
          g_.node("Split", kFloat, {g_.integer(1), biased}, type_attr("T", kFloat) + int_attr("num_split", 2));
      h = g_.op("Mul", {g_.op("Sigmoid", {halves}), g_.op("Tanh", {halves.port(1, kFloat)})});
    } else {
      h = detour({g_.op("AddV2", {input, g_.op("Mul", {v[1], g_.real(0.5)})}), state, x.bound + 1}).tensor;
    }
    return {next, h, write(v[2], position, dice_.one_in(4) ? v[1] : h)};
  };
  const Tensors results = g_.loop(
      {g_.integer(0), zeros, written}, [&](const Tensors& v) { return g_.op("Less", {v[0], limit}, "", kBool); }, step);
  if (dice_.one_in(4)) return Value{results[1], state, 1};
  Value y{uses_lists ? g_.node("TensorListStack", kFloat, {results[2], pack(state_sizes)}, element)
                     : g_.node("TensorArrayGatherV3", kFloat, {sink, range(length), results[2]}, element),
          state, 1};
  const int64_t most = x.sizes[0].most + 1;
  y.sizes.insert(y.sizes.begin(), !has_spare ? x.sizes[0] : x.sizes[0].is_fixed() ? Size{most} : fresh_size(most));
  return y;
}

// Adds what the last call saw, or else what this one has just stored.
Made TensorGenerator::remember(const Value& x) {
  Value summary = x;
  Ints shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!x.sizes[axis].is_fixed() || axis + 1 < x.rank()) summary = tamed(reduced(summary, "Sum", axis, true));
    shape.push_back(summary.sizes[axis].most);
  }
  const std::string dtype = type_attr("dtype", kFloat);
  const Tensor variable = g_.variable(random_array(shape, 1));
  const Tensor before = g_.node("ReadVariableOp", kFloat, {variable}, dtype);
  const Tensor updated = g_.op("Tanh", {g_.op("AddV2", {g_.op("Mul", {before, g_.real(0.5)}), summary.tensor})});
  const std::string after_assign =
      " input: '^" + g_.node("AssignVariableOp", "", {variable, updated}, dtype).name + "'";
  const Tensor seen = dice_.one_in(2) ? g_.node("Identity", kFloat, {before}, after_assign + type_attr("T", kFloat))
                                      : g_.node("ReadVariableOp", kFloat, {variable}, after_assign + dtype);
  return Value{g_.op("AddV2", {x.tensor, seen}), x.sizes, x.bound + 2};
}

}  // namespace ingot::test
