// cuDNN's recurrent layers, as ordinary cells. TensorFlow has no CPU kernel for them.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/cudnn_network.h"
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
                  const Values& state) {
  Builder& b = ctx.builder();
  const Shape shape = {state[0]->size(0), network.units};
  Value* from_state = project(ctx, state[0], weights.state, weights.state_bias);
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

// `x` is [steps, batch, inputs]. Past a row's length, its state stays and its output is zero.
StepResults run_cell(OpContext& ctx, const CudnnNetwork& network, const CellWeights& weights, Value* x, Value* lengths,
                     bool is_backward, const Values& initial) {
  Builder& b = ctx.builder();
  const Expr steps = x->size(0);
  const auto in_order = [&](Value* rows) {
    return is_backward ? reverse_axes(b, rows, {boolean(true), boolean(false), boolean(false)}) : rows;
  };
  Value* from_inputs = project(ctx, in_order(x), weights.input, weights.input_bias);
  const auto step = [&](const Expr& t, const Values& state) {
    Values next = next_state(ctx, network, weights, slice_at(b, from_inputs, 0, t), state);
    if (lengths == nullptr) return StepResults{next, {next[0]}};
    const auto while_running = [&](Value* fresh, Value* otherwise) {
      return b.compute(fresh->shape(), [&](const Exprs& i) {
        const Expr is_running = less(is_backward ? steps - 1 - t : t, to_size(load(lengths, {i[0]})));
        return select(is_running, load(fresh, i), otherwise ? load(otherwise, i) : zero(fresh->dtype()));
      });
    };
    Value* output = while_running(next[0], nullptr);
    for (size_t k = 0; k < next.size(); ++k) next[k] = while_running(next[k], state[k]);
    return StepResults{next, {output}};
  };
  StepResults results = run_steps(b, steps, steps, initial, {{x->dtype(), initial[0]->shape()}}, step);
  results.outputs[0] = in_order(results.outputs[0]);
  return results;
}

// Null if every row is known to have all steps.
Value* lengths_input(OpContext& ctx, const Expr& steps, const Expr& batch) {
  if (ctx.input_count() < 5) return nullptr;
  ctx.require_equal(ctx.input_of_rank(4, 1)->size(0), batch, "the numbers of lengths and of sequences");
  Value* lengths = typed_input(ctx, 4, kIntegers);
  const Op* maker = lengths->op;
  if (maker && maker->kind == OpKind::Compute && maker->exprs.size() == 1 &&
      ctx.builder().resolve(to_size(maker->exprs[0])) == steps)
    return nullptr;
  require_indices(ctx, lengths, steps + 1);
  return lengths;
}

void import_rnn(NodeContext& ctx) {
  Builder& b = ctx.builder();
  CudnnNetwork network = network_attrs(ctx);
  find_gate_places(ctx, network);
  const bool is_lstm = network.cell == Cell::Lstm, is_time_major = ctx.node().get<bool>("time_major", true);
  const DType dtype = typed_input(ctx, 0, kFloats)->dtype();
  const auto sequence_input = [&](int index) {
    ctx.input_of_rank(index, 3);
    return cast_tensor(b, widened(dtype), typed_input(ctx, index, type_set(dtype)));
  };
  const auto in_time_order = [&](Value* rows) { return is_time_major ? rows : transpose(b, rows, {1, 0, 2}); };
  Value* x = in_time_order(sequence_input(0));
  const Expr steps = b.resolve(x->size(0)), batch = b.resolve(x->size(1));
  set_sizes(ctx, network, sequence_input(1)->size(is_time_major ? 0 : 1) / network.directions,
            sequence_input(is_lstm ? 2 : 1)->size(2), x->size(2));
  if (ctx.node().get<bool>("is_training", true) && ctx.node().get<double>("dropout", 0) > 0 && network.layers > 1) {
    ctx.refuse("dropout between its layers needs cuDNN's random numbers",
               "export with is_training=False, or with dropout=0");
  }

  // Even where the states are declared batch first, TensorFlow hands their memory to cuDNN as it is, layers first.
  const int cell_count = network.layers * network.directions;
  const auto declared = [&](const Expr& size) {
    return is_time_major ? Shape{cell_count, batch, size} : Shape{batch, cell_count, size};
  };
  const Exprs state_sizes = is_lstm ? Exprs{network.outputs, network.units} : Exprs{network.outputs};
  Values initial;
  for (int k = 0; k < std::ssize(state_sizes); ++k) {
    require_same_shape(ctx, sequence_input(1 + k)->shape(), declared(state_sizes[k]),
                       "an initial state and what the network needs");
    initial.push_back(b.reshape(sequence_input(1 + k), {cell_count, batch, state_sizes[k]}));
  }
  Value* lengths = lengths_input(ctx, steps, batch);
  const std::vector<CellWeights> weights = read_weights(ctx, network);

  std::vector<Values> finals(initial.size());
  Values sides;
  for (int n = 0; n < cell_count; ++n) {
    Values state;
    for (Value* all : initial) state.push_back(slice_at(b, all, 0, n));
    const StepResults results = run_cell(ctx, network, weights[n], x, lengths, n % network.directions == 1, state);
    for (size_t k = 0; k < finals.size(); ++k) finals[k].push_back(results.state[k]);
    sides.push_back(results.outputs[0]);
    if (std::ssize(sides) == network.directions) x = b.concat(std::exchange(sides, {}), 2);
  }
  // The reserved spaces serve only cuDNN's gradient, and are empty.
  Values outputs = {in_time_order(x), nullptr, b.fill({}, zero(dtype)), b.fill({0}, zero(dtype))};
  for (size_t k = 0; k < finals.size(); ++k)
    outputs[1 + k] = b.reshape(b.concat(finals[k], 0), declared(state_sizes[k]));
  for (Value*& output : outputs) output = cast_tensor(b, dtype, output);
  ctx.set_outputs(outputs);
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
