// The gradients of cuDNN's recurrent layers. Each cell's loop finds only the gradients of its gates' sums. Those of its
// input and its weights are then one product over all steps.
#include <utility>

#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/cudnn_operands.h"
#include "compiler/frontend/tensorflow/ops/lists.h"
#include "compiler/frontend/tensorflow/ops/training/sums.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"

namespace ingot::tf {

using namespace ir;
using Cell = CudnnNetwork::Cell;

namespace {

// Formulas over [batch, units] for one step.
struct GateGradients {
  // Of the products of the input and of the state, for each gate.
  Exprs d_from_input, d_from_state;
  // The gradient of c before the step, or for a GRU the part of h's that does not pass through the weights.
  Expr d_carried = {};
  // An LSTM's output before its projection.
  Expr unprojected = {};
};

class CellGradient {
 public:
  // `d_outputs` is the gradient of the cell's outputs, and `d_last` that of its last state.
  CellGradient(OpContext& ctx, const CudnnOperands& given, int cell, Values kept, Value* d_outputs,
               const Values& d_last)
      : ctx_(ctx),
        b_(ctx.builder()),
        given_(given),
        network_(given.network),
        weights_(given.weights[cell]),
        cell_(cell),
        kept_(std::move(kept)),
        d_outputs_(given.in_step_order(cell, d_outputs)) {
    Values carried = d_last;
    const Expr sums = network_.gates * network_.units;
    for (const Expr& width : {sums, sums, network_.outputs, network_.units})
      carried.push_back(b_.allocate(d_outputs->dtype(), {given.steps, given.batch, width}));
    const Values last = repeat(b_, given.steps, carried,
                               [&](const Expr& n, const Values& later) { return step(given.steps - 1 - n, later); });
    d_initial.assign(last.begin(), last.end() - kRecordCount);
    find_parameter_gradients({last.end() - kRecordCount, last.end()});
  }

  Value* dx = nullptr;
  // The last two are flat, in the order of the parameters.
  Values d_initial, d_matrices, d_biases;

 private:
  // What the loop records for each step, after the state that it carries.
  enum Record { kDFromInput, kDFromState, kDOutput, kUnprojected, kRecordCount };

  Expr kept_sum(int part, int gate, const Exprs& at) const {
    return load(kept_[part], with_axis(at, 2, network_.places[gate] * network_.units + at[2]));
  }
  Expr total(int gate, const Exprs& at) const {
    return kept_sum(CudnnOperands::kFromInput, gate, at) + kept_sum(CudnnOperands::kFromState, gate, at);
  }
  Expr open(int gate, const Exprs& at) const { return unary(ExprKind::Sigmoid, total(gate, at)); }

  GateGradients through_lstm(const Exprs& at, const Expr& dh, const Expr& dc) const {
    const Expr input = open(0, at), forget = open(1, at), shown = open(3, at);
    const Expr candidate = unary(ExprKind::Tanh, total(2, at)), old = load(kept_[CudnnOperands::kFirstState + 1], at);
    const Expr squashed = unary(ExprKind::Tanh, candidate * input + old * forget);
    const Expr d_cell = dc + dh * shown * (1 - squashed * squashed);
    const Exprs sums = {d_cell * candidate * input * (1 - input), d_cell * old * forget * (1 - forget),
                        d_cell * input * (1 - candidate * candidate), dh * squashed * shown * (1 - shown)};
    return {sums, sums, d_cell * forget, squashed * shown};
  }

  GateGradients through_gru(const Exprs& at, const Expr& dh) const {
    const Expr reset = open(0, at), keep = open(1, at), seen = kept_sum(CudnnOperands::kFromState, 2, at);
    const Expr candidate = unary(ExprKind::Tanh, kept_sum(CudnnOperands::kFromInput, 2, at) + reset * seen);
    const Expr d_candidate = dh * (1 - keep) * (1 - candidate * candidate);
    const Expr d_reset = d_candidate * seen * reset * (1 - reset);
    const Expr d_keep = dh * (load(kept_[CudnnOperands::kFirstState], at) - candidate) * keep * (1 - keep);
    return {{d_reset, d_keep, d_candidate}, {d_reset, d_keep, d_candidate * reset}, dh * keep};
  }

  GateGradients through_plain(const Exprs& at, const Expr& dh) const {
    const Expr y = unary(ExprKind::Tanh, total(0, at));
    const Expr d_sum =
        network_.cell == Cell::Tanh ? dh * (1 - y * y) : select(greater(total(0, at), 0), dh, zero(dh.dtype()));
    return {{d_sum}, {d_sum}};
  }

  // Past a row's length, the gradient of its state passes on unchanged, and all else is zero.
  Values step(const Expr& t, const Values& later) const {
    const Expr nothing = zero(later[0]->dtype());
    const auto is_running = [&](const Exprs& i) { return given_.is_running(cell_, t, i[0]); };
    Value* d_output = b_.compute(later[0]->shape(), [&](const Exprs& i) {
      return select(is_running(i), load(later[0], i) + load(d_outputs_, {t, i[0], i[1]}), nothing);
    });
    const Shape shape = {given_.batch, network_.units};
    const Exprs i = indices(shape), at = insert_axis(i, 0, t);
    const Expr dh = load(network_.projects ? matmul(ctx_, d_output, weights_.projection) : d_output, i);
    const GateGradients found = network_.cell == Cell::Lstm  ? through_lstm(at, dh, load(later[1], i))
                                : network_.cell == Cell::Gru ? through_gru(at, dh)
                                                             : through_plain(at, dh);
    const auto while_running = [&](const Expr& formula, const Expr& otherwise) {
      return b_.compute_all(shape, {select(is_running(i), formula ? formula : nothing, otherwise)})[0];
    };
    const auto side_by_side = [&](const Exprs& formulas) {
      Values gates(formulas.size());
      for (size_t gate = 0; gate < gates.size(); ++gate)
        gates[network_.places[gate]] = while_running(formulas[gate], nothing);
      return b_.concat(gates, 1);
    };
    const Values records = {side_by_side(found.d_from_input), side_by_side(found.d_from_state), d_output,
                            while_running(found.unprojected, nothing)};

    Value* through_weights = matmul(ctx_, records[kDFromState], weights_.state);
    Values earlier = {b_.compute(later[0]->shape(), [&](const Exprs& j) {
      const Expr dh_before = load(through_weights, j);
      return select(is_running(j), network_.cell == Cell::Gru ? dh_before + found.d_carried : dh_before,
                    load(later[0], j));
    })};
    if (network_.cell == Cell::Lstm) earlier.push_back(while_running(found.d_carried, load(later[1], i)));
    for (Value* record : records) {
      earlier.push_back(b_.update(later[earlier.size()], record->shape(), [&](const Exprs& j, Value*) {
        return Write{insert_axis(j, 0, t), load(record, j)};
      }));
    }
    return earlier;
  }

  void find_parameter_gradients(const Values& records) {
    const auto rows = [&](Value* steps) { return b_.reshape(steps, {given_.steps * given_.batch, steps->size(2)}); };
    const auto add_matrix = [&](Value* d_products, Value* operand) {
      d_matrices.push_back(tensor::flatten(b_, matmul(ctx_, rows(d_products), rows(operand), true)));
    };
    Value* x = kept_[CudnnOperands::kInput];
    // cuDNN never reads the padding, so it may hold NaN.
    Value* used_x = b_.compute(x->shape(), [&](const Exprs& i) {
      return select(given_.is_running(cell_, i[0], i[1]), load(x, i), zero(x->dtype()));
    });
    Value* d_from_input = records[kDFromInput];
    Value* d_from_state = network_.cell == Cell::Gru ? records[kDFromState] : d_from_input;
    add_matrix(d_from_input, used_x);
    add_matrix(d_from_state, kept_[CudnnOperands::kFirstState]);
    if (network_.projects) add_matrix(records[kDOutput], records[kUnprojected]);
    for (Value* d_sums : {d_from_input, d_from_state})
      d_biases.push_back(sum_by_channel(b_, d_sums->shape(), 2, [&](const Exprs& i) { return load(d_sums, i); }));
    dx = given_.in_step_order(cell_, matmul(ctx_, d_from_input, weights_.input));
  }

  OpContext& ctx_;
  Builder& b_;
  const CudnnOperands& given_;
  const CudnnNetwork& network_;
  const CellWeights& weights_;
  int cell_;
  Values kept_;
  Value* d_outputs_;
};

// After the forward op's inputs come its three outputs, their gradients, and its reserve space.
void import_rnn_gradient(NodeContext& ctx) {
  Builder& b = ctx.builder();
  const CudnnOperands given(ctx);
  const CudnnNetwork& network = given.network;
  const int first_gradient = ctx.node().op.ends_with("V3") ? 8 : 7;
  Value* dy = given.sequence_input(first_gradient);
  require_same_shape(ctx, dy->shape(), {given.steps, given.batch, network.directions * network.outputs},
                     "the output and its gradient");
  std::vector<Values> d_states = given.state_inputs(first_gradient + 1);
  const std::vector<Values> kept = given.unpack_reserve(first_gradient + 3);

  Values d_matrices, d_biases;
  Value* dx = nullptr;
  for (int cell = static_cast<int>(kept.size()) - 1; cell >= 0; --cell) {
    const int side = cell % network.directions;
    const CellGradient found(ctx, given, cell, kept[cell],
                             slice_axis(b, dy, 2, side * network.outputs, network.outputs), d_states[cell]);
    d_states[cell] = found.d_initial;
    d_matrices.insert(d_matrices.begin(), found.d_matrices.begin(), found.d_matrices.end());
    d_biases.insert(d_biases.begin(), found.d_biases.begin(), found.d_biases.end());
    dx = dx ? b.compute(dx->shape(), [&](const Exprs& i) { return load(dx, i) + load(found.dx, i); }) : found.dx;
    if (side == 0) dy = std::exchange(dx, nullptr);
  }
  d_matrices.insert(d_matrices.end(), d_biases.begin(), d_biases.end());
  const Shape parameters = ctx.input_shape(3);
  Value* d_parameters = b.reshape(b.resize(b.concat(d_matrices, 0), product(parameters)), parameters);
  const Values d_initial = given.as_state_outputs(d_states);
  ctx.set_outputs({given.as_sequence_output(dy), d_initial[0],
                   d_initial.size() > 1 ? d_initial[1] : b.fill(ctx.input_shape(2), zero(given.dtype)),
                   cast_tensor(b, given.dtype, d_parameters)});
}

}  // namespace

void add_cudnn_gradient_ops(OpTable& table) {
  table.begin_family(kGradientFamily);
  table.add({"CudnnRNNBackprop", "CudnnRNNBackpropV2", "CudnnRNNBackpropV3"}, with_items(import_rnn_gradient),
            {"As `CudnnRNN`, from which the reserve space must come.",
             {"input_backprop", "input_h_backprop", "input_c_backprop", "params_backprop"}});
}

}  // namespace ingot::tf
