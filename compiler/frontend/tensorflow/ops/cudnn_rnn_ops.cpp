// cuDNN's recurrent layers, as ordinary cells. TensorFlow has no CPU kernel for them.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/cudnn_operands.h"
#include "compiler/tensor/recurrent.h"

namespace ingot::tf {

using namespace ir;
using Cell = CudnnNetwork::Cell;

namespace {

// For the ops whose first inputs are the numbers of layers, units and inputs.
CudnnNetwork stated_network(OpContext& ctx) {
  CudnnNetwork network = network_attrs(ctx);
  set_sizes(ctx, network, ctx.input_int(0), ctx.input_int(1), ctx.input_int(2));
  return network;
}

void require_part_count(OpContext& ctx, const std::vector<Shape>& parts) {
  const Node& node = ctx.node();
  const bool is_v2 = node.op.ends_with("V2");
  const auto weights = node.get<int64_t>(is_v2 ? "num_params_weights" : "num_params");
  const auto biases = node.get<int64_t>(is_v2 ? "num_params_biases" : "num_params");
  const int64_t matrices = std::ranges::count(parts, size_t{2}, &Shape::size);
  if (weights != matrices || biases != std::ssize(parts) - matrices) {
    ctx.fail(fmt::format("such a network has {} weights and {} biases", matrices, std::ssize(parts) - matrices));
  }
}

void import_to_canonical(OpContext& ctx) {
  const CudnnNetwork network = stated_network(ctx);
  require_part_count(ctx, network.parts());
  ctx.set_outputs(read_parts(ctx, network));
}

void import_from_canonical(OpContext& ctx) {
  const std::vector<Shape> parts = stated_network(ctx).parts();
  require_part_count(ctx, parts);
  Values pieces = typed_inputs(ctx, 3, static_cast<int>(parts.size()), kFloats);
  for (size_t n = 0; n < parts.size(); ++n) pieces[n] = reshape(ctx, pieces[n], {product(parts[n])});
  ctx.set_output(0, ctx.builder().concat(pieces, 0));
}

// x W^T + bias
Value* project(OpContext& ctx, Value* x, Value* weights, Value* bias) {
  Value* sums = matmul(ctx, x, transpose(ctx.builder(), weights, {1, 0}));
  return ctx.builder().compute(sums->shape(), [&](const Exprs& i) { return load(sums, i) + load(bias, {i.back()}); });
}

// The state is h and, for an LSTM, c.
Values next_state(OpContext& ctx, const CudnnNetwork& network, const CellWeights& weights, Value* from_input,
                  Value* from_state, const Values& state) {
  Builder& b = ctx.builder();
  const Shape shape = {state[0]->size(0), network.units};
  const auto total = [&](const Exprs& i) { return load(from_input, i) + load(from_state, i); };
  const auto& at = network.places;
  if (network.cell == Cell::Lstm) {
    const LstmStep step =
        lstm_step(b, shape, b.compute(from_state->shape(), total), state[1],
                  {.input_gate = at[0], .forget_gate = at[1], .candidate = at[2], .output_gate = at[3]});
    return {network.projects ? matmul(ctx, step.output, transpose(b, weights.projection, {1, 0})) : step.output,
            step.state};
  }
  return {b.compute(shape, [&](const Exprs& i) {
    if (network.cell != Cell::Gru) return activate(network.cell == Cell::Tanh ? "Tanh" : "Relu", total(i), 0);
    const auto gate = [&](int n) { return Exprs{i[0], at[n] * network.units + i[1]}; };
    const Expr reset = unary(ExprKind::Sigmoid, total(gate(0))), keep = unary(ExprKind::Sigmoid, total(gate(1)));
    const Expr candidate = unary(ExprKind::Tanh, load(from_input, gate(2)) + reset * load(from_state, gate(2)));
    return candidate + keep * (load(state[0], i) - candidate);
  })};
}

struct CellResults {
  Value* output;
  Values last_state, kept;
};

// `x` is [steps, batch, inputs]. Past a row's length, its state stays and its output is zero.
CellResults run_cell(OpContext& ctx, const CudnnOperands& given, int cell, Value* x, const Values& initial) {
  Builder& b = ctx.builder();
  const CellWeights& weights = given.weights[cell];
  x = given.in_step_order(cell, x);
  Value* from_inputs = project(ctx, x, weights.input, weights.input_bias);
  const auto step = [&](const Expr& t, const Values& state) {
    Value* from_state = project(ctx, state[0], weights.state, weights.state_bias);
    Values next = next_state(ctx, given.network, weights, slice_at(b, from_inputs, 0, t), from_state, state);
    const auto while_running = [&](Value* fresh, Value* otherwise) {
      if (given.lengths == nullptr) return fresh;
      return b.compute(fresh->shape(), [&](const Exprs& i) {
        return select(given.is_running(cell, t, i[0]), load(fresh, i),
                      otherwise ? load(otherwise, i) : zero(fresh->dtype()));
      });
    };
    Values outputs = {while_running(next[0], nullptr), from_state};
    outputs.insert(outputs.end(), state.begin(), state.end());
    for (size_t k = 0; k < next.size(); ++k) next[k] = while_running(next[k], state[k]);
    return StepResults{next, outputs};
  };
  std::vector<Type> types = {initial[0]->type, {x->dtype(), axes_from(from_inputs->shape(), 1)}};
  for (const Value* part : initial) types.push_back(part->type);
  const StepResults results = run_steps(b, given.steps, given.steps, initial, types, step);
  Values kept = {x, from_inputs};
  kept.insert(kept.end(), results.outputs.begin() + 1, results.outputs.end());
  return {given.in_step_order(cell, results.outputs[0]), results.state, kept};
}

void import_rnn(NodeContext& ctx) {
  Builder& b = ctx.builder();
  const CudnnOperands given(ctx);
  std::vector<Values> states = given.state_inputs(1), kept;
  Value* x = given.x;
  Values sides;
  for (int cell = 0; cell < std::ssize(states); ++cell) {
    const CellResults results = run_cell(ctx, given, cell, x, states[cell]);
    states[cell] = results.last_state;
    kept.push_back(results.kept);
    sides.push_back(results.output);
    if (std::ssize(sides) == given.network.directions) x = b.concat(std::exchange(sides, {}), 2);
  }
  const Values last = given.as_state_outputs(states);
  const Expr nothing = zero(given.dtype);
  ctx.set_outputs({given.as_sequence_output(x), last[0], last.size() > 1 ? last[1] : b.fill({}, nothing),
                   ctx.node().get<bool>("is_training", true) ? given.pack_reserve(kept) : b.fill({0}, nothing)});
  if (ctx.node().op != "CudnnRNN") ctx.set_output(4, b.fill({0}, zero(DType::I8)));
}

void import_parameter_count(OpContext& ctx) {
  ctx.dtype_attr("T");
  const DType dtype = ctx.dtype_attr("S");
  ctx.set_output(0, ctx.builder().pack(dtype, {stated_network(ctx).parameter_count()}));
}

}  // namespace

void add_cudnn_rnn_ops(OpTable& table) {
  const std::string limits =
      "No `skip_input`, and no dropout between layers while training. The parameters have no gaps, and the gates are "
      "in cuDNN's order unless Keras packed them in another, as it does for AMD's and Apple's GPUs.";
  table.begin_family("Recurrent cells");
  table.add({"CudnnRNN"}, with_items(import_rnn), {limits, {"output", "output_h", "output_c", "reserve_space"}});
  table.add({"CudnnRNNV2", "CudnnRNNV3"}, with_items(import_rnn),
            {limits, {"output", "output_h", "output_c", "reserve_space", "host_reserved"}});
  table.add({"CudnnRNNParamsSize"}, import_parameter_count);
  table.add({"CudnnRNNCanonicalToParams", "CudnnRNNCanonicalToParamsV2"}, import_from_canonical);
  table.add({"CudnnRNNParamsToCanonical"}, import_to_canonical,
            {.outputs = {"weights*num_params", "biases*num_params"}});
  table.add({"CudnnRNNParamsToCanonicalV2"}, import_to_canonical,
            {.outputs = {"weights*num_params_weights", "biases*num_params_biases"}});
}

}  // namespace ingot::tf
