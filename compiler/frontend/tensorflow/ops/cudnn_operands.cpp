#include "compiler/frontend/tensorflow/ops/cudnn_operands.h"

#include <utility>

#include "compiler/frontend/tensorflow/ops/common.h"

namespace ingot::tf {

using namespace ir;
using Cell = CudnnNetwork::Cell;

namespace {

Value* lengths_input(OpContext& ctx, const Expr& steps, const Expr& batch) {
  if (!ctx.node().op.ends_with("V3")) return nullptr;
  ctx.require_equal(ctx.input_of_rank(4, 1)->size(0), batch, "the numbers of lengths and of sequences");
  Value* lengths = typed_input(ctx, 4, kIntegers);
  const Op* maker = lengths->op;
  if (maker && maker->kind == OpKind::Compute && maker->exprs.size() == 1 &&
      ctx.builder().resolve(to_size(maker->exprs[0])) == steps)
    return nullptr;
  require_indices(ctx, lengths, steps + 1);
  return lengths;
}

}  // namespace

CudnnOperands::CudnnOperands(NodeContext& ctx)
    : network(network_attrs(ctx)),
      dtype(typed_input(ctx, 0, kFloats)->dtype()),
      ctx_(ctx),
      is_time_major_(ctx.node().get<bool>("time_major", true)) {
  find_gate_places(ctx, network);
  x = sequence_input(0);
  steps = ctx.builder().resolve(x->size(0));
  batch = ctx.builder().resolve(x->size(1));
  set_sizes(ctx, network, widened_input(1)->size(is_time_major_ ? 0 : 1) / network.directions,
            widened_input(network.cell == Cell::Lstm ? 2 : 1)->size(2), x->size(2));
  if (ctx.node().get<bool>("is_training", true) && ctx.node().get<double>("dropout", 0) > 0 && network.layers > 1) {
    ctx.refuse("dropout between its layers needs cuDNN's random numbers",
               "export with is_training=False, or with dropout=0");
  }
  lengths = lengths_input(ctx, steps, batch);
  weights = read_weights(ctx, network);
}

Value* CudnnOperands::widened_input(int index) const {
  ctx_.input_of_rank(index, 3);
  return cast_tensor(ctx_.builder(), widened(dtype), typed_input(ctx_, index, type_set(dtype)));
}

Value* CudnnOperands::sequence_input(int index) const {
  return is_time_major_ ? widened_input(index) : transpose(ctx_.builder(), widened_input(index), {1, 0, 2});
}

Value* CudnnOperands::as_sequence_output(Value* rows) const {
  return cast_tensor(ctx_.builder(), dtype, is_time_major_ ? rows : transpose(ctx_.builder(), rows, {1, 0, 2}));
}

Exprs CudnnOperands::state_sizes() const {
  return network.cell == Cell::Lstm ? Exprs{network.outputs, network.units} : Exprs{network.outputs};
}

// Even where the states are declared batch first, TensorFlow hands their memory to cuDNN as it is, layers first.
Shape CudnnOperands::declared_shape(const Expr& state_size) const {
  return is_time_major_ ? Shape{weights.size(), batch, state_size} : Shape{batch, weights.size(), state_size};
}

std::vector<Values> CudnnOperands::state_inputs(int first) const {
  Builder& b = ctx_.builder();
  std::vector<Values> states(weights.size());
  for (const Expr& size : state_sizes()) {
    Value* given = widened_input(first++);
    require_same_shape(ctx_, given->shape(), declared_shape(size), "a state and what the network needs");
    Value* all = b.reshape(given, {weights.size(), batch, size});
    for (size_t cell = 0; cell < states.size(); ++cell) states[cell].push_back(slice_at(b, all, 0, cell));
  }
  return states;
}

Values CudnnOperands::as_state_outputs(const std::vector<Values>& states) const {
  Builder& b = ctx_.builder();
  Values outputs;
  for (const Expr& size : state_sizes()) {
    Values parts;
    for (const Values& state : states) parts.push_back(state[outputs.size()]);
    outputs.push_back(cast_tensor(b, dtype, b.reshape(b.concat(parts, 0), declared_shape(size))));
  }
  return outputs;
}

Value* CudnnOperands::in_step_order(int cell, Value* rows) const {
  if (cell % network.directions == 0) return rows;
  return reverse_axes(ctx_.builder(), rows, {boolean(true), boolean(false), boolean(false)});
}

Expr CudnnOperands::is_running(int cell, const Expr& step, const Expr& row) const {
  if (lengths == nullptr) return boolean(true);
  return less(cell % network.directions == 0 ? step : steps - 1 - step, to_size(load(lengths, {row})));
}

Value* CudnnOperands::pack_reserve(const std::vector<Values>& kept) const {
  Builder& b = ctx_.builder();
  Exprs places;
  for (const int place : network.places) places.push_back(integer(dtype, place));
  Values pieces = {b.pack(dtype, places)};
  for (const Values& tensors : kept) {
    for (Value* part : tensors) pieces.push_back(tensor::flatten(b, cast_tensor(b, dtype, part)));
  }
  return b.concat(pieces, 0);
}

std::vector<Values> CudnnOperands::unpack_reserve(int index) const {
  Builder& b = ctx_.builder();
  ctx_.input_of_rank(index, 1);
  Value* reserve = typed_input(ctx_, index, type_set(dtype));
  const Expr sums = network.gates * network.units;
  std::vector<Values> kept(weights.size());
  Expr end = network.places.size();
  for (int cell = 0; cell < std::ssize(kept); ++cell) {
    for (const Expr& width : join_axes({{network.inputs_of(cell / network.directions), sums, sums}, state_sizes()})) {
      const Expr start = std::exchange(end, end + steps * batch * width);
      ctx_.require(less_equal(end, reserve->size(0)), "the reserve space is not that of the forward op");
      Value* part = b.reshape(slice_axis(b, reserve, 0, start, end - start), {steps, batch, width});
      kept[cell].push_back(cast_tensor(b, widened(dtype), part));
    }
  }
  for (size_t gate = 0; gate < network.places.size(); ++gate) {
    ctx_.require(equal(load(reserve, {gate}), network.places[gate]),
                 "the forward op has its gates in another order; export the model without cuDNN layers");
  }
  return kept;
}

}  // namespace ingot::tf
