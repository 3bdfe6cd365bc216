// The gradients of the fused LSTM and GRU cells. As in TensorFlow, they take no notice of `cell_clip`.
#include "compiler/frontend/tensorflow/ops/common.h"
#include "compiler/frontend/tensorflow/ops/lists.h"
#include "compiler/frontend/tensorflow/ops/training/sums.h"
#include "compiler/frontend/tensorflow/ops/training/traits.h"

namespace ingot::tf {

using namespace ir;

namespace {

// An input of this shape, in the type to compute in.
Value* shaped_input(OpContext& ctx, int index, const Shape& shape) {
  Value* tensor = typed_input(ctx, index, kFloats & type_set(ctx.dtype_attr("T")));
  require_same_shape(ctx, tensor->shape(), shape, "an input and what the cell needs");
  return cast_tensor(ctx.builder(), widened(tensor->dtype()), tensor);
}

void set_narrowed_outputs(OpContext& ctx, const Values& outputs) {
  for (int n = 0; n < std::ssize(outputs); ++n) {
    ctx.set_output(n, cast_tensor(ctx.builder(), ctx.dtype_attr("T"), outputs[n]));
  }
}

// What the forward op gave: the gates i, f and o, the cell state, and the tanh of the cell's input and state.
struct LstmActivations {
  Value *input, *state, *forget, *shown, *candidate, *squashed;
};

class LstmGradient {
 public:
  // Reads the inputs x, cs_prev, h_prev, w, wci, wcf, wco, b, i, cs, f, o, ci and co, from `first` on.
  LstmGradient(OpContext& ctx, int first, int x_rank) : b_(ctx.builder()) {
    const Shape x_shape = b_.resolve(ctx.input_of_rank(first, x_rank)->shape());
    cells_ = b_.resolve(ctx.input_of_rank(first + 1, 2)->size(1));
    step_shape = {x_shape[x_rank - 2], cells_};
    shape = with_axis(x_shape, x_rank - 1, cells_);
    x = shaped_input(ctx, first, x_shape);
    first_state = shaped_input(ctx, first + 1, step_shape);
    first_output = shaped_input(ctx, first + 2, step_shape);
    weights = shaped_input(ctx, first + 3, {x_shape.back() + cells_, cells_ * 4});
    if (ctx.node().get<bool>("use_peephole")) {
      for (int n = 4; n < 7; ++n) peepholes_.push_back(shaped_input(ctx, first + n, {cells_}));
    }
    const auto kept = [&](int n) { return shaped_input(ctx, first + 8 + n, shape); };
    kept_ = {kept(0), kept(1), kept(2), kept(3), kept(4), kept(5)};
    forget_gate_ = ctx.node().op == "BlockLSTMGradV2" ? 1 : 2;
  }

  // The gradients of the previous state, and of the four gates' sums side by side. `time` is empty for a single cell.
  Values step(const Exprs& time, Value* d_state, Value* d_output) const {
    const Exprs i = indices(step_shape), at = join_axes({time, i});
    const auto peeping = [&](const Expr& sum, const Expr& d_gate, int peephole) {
      return peepholes_.empty() ? sum : sum + d_gate * load(peepholes_[peephole], {i[1]});
    };
    const Expr input = load(kept_.input, at), forget = load(kept_.forget, at), shown = load(kept_.shown, at);
    const Expr candidate = load(kept_.candidate, at), squashed = load(kept_.squashed, at), dh = load(d_output, i);
    const Expr d_shown = shown * (1 - shown) * dh * squashed;
    const Expr d_cell = peeping((1 - squashed * squashed) * dh * shown + load(d_state, i), d_shown, 2);
    const Expr d_input = input * (1 - input) * d_cell * candidate;
    const Expr d_forget = forget * (1 - forget) * d_cell * previous(kept_.state, first_state, at);
    Exprs formulas = {d_input, {}, {}, d_shown, peeping(peeping(d_cell * forget, d_input, 0), d_forget, 1)};
    formulas[forget_gate_] = d_forget;
    formulas[3 - forget_gate_] = (1 - candidate * candidate) * d_cell * input;
    const Values parts = b_.compute_all(step_shape, formulas);
    return {parts[4], b_.concat({parts.begin(), parts.begin() + 4}, 1)};
  }

  // Those of wci, wcf and wco, from the gates' gradients at all steps.
  Values peephole_gradients(Value* d_gates) const {
    if (peepholes_.empty()) return Values(3, b_.fill({cells_}, zero(d_gates->dtype())));
    const int last = d_gates->rank() - 1;
    Values sums;
    for (const int gate : {0, forget_gate_, 3}) {
      sums.push_back(sum_by_channel(b_, with_axis(d_gates->shape(), last, cells_), last, [&](const Exprs& i) {
        const Expr seen = gate == 3 ? load(kept_.state, i) : previous(kept_.state, first_state, i);
        return load(d_gates, with_axis(i, last, cells_ * gate + i[last])) * seen;
      }));
    }
    return sums;
  }

  // The element one step before `position`.
  static Expr previous(Value* steps, Value* first, const Exprs& position) {
    if (position.size() == 2) return load(first, position);
    return when(greater(position[0], 0), load(steps, with_axis(position, 0, position[0] - 1)),
                load(first, axes_from(position, 1)));
  }

  // That of one step's state, and that of the op's activations.
  Shape step_shape, shape;
  Value *x, *first_state, *first_output, *weights;

 private:
  Builder& b_;
  Expr cells_;
  LstmActivations kept_;
  Values peepholes_;
  int forget_gate_;
};

void import_lstm_cell_gradient(OpContext& ctx) {
  const LstmGradient cell(ctx, 0, 2);
  Values outputs = cell.step({}, shaped_input(ctx, 14, cell.shape), shaped_input(ctx, 15, cell.shape));
  for (Value* sum : cell.peephole_gradients(outputs[1])) outputs.push_back(sum);
  set_narrowed_outputs(ctx, outputs);
}

// The loop finds only the gates' gradients. Those of x and of the weights are then one product over all steps.
void import_block_lstm_gradient(OpContext& ctx) {
  Builder& b = ctx.builder();
  const LstmGradient cell(ctx, 1, 3);
  const Expr &length = cell.shape[0], &batch = cell.shape[1], &cells = cell.shape[2];
  const Expr inputs = b.resolve(cell.x->size(2)), steps = b.uniform(ctx.input_int(0));
  ctx.require(in_range(steps, length + 1), "seq_len_max is {}, but x has {} steps", {steps, length});
  Value* outputs = shaped_input(ctx, 15, cell.shape);
  Value* d_states = shaped_input(ctx, 16, cell.shape);
  Value* d_outputs = shaped_input(ctx, 17, cell.shape);
  Value* state_weights = slice_axis(b, cell.weights, 0, inputs, cells);

  const Expr nothing = zero(cell.x->dtype());
  Value* zeros = b.fill(cell.step_shape, nothing);
  const Values initial = {zeros, zeros, b.fill({length, batch, cells * 4}, nothing)};
  const Values last = repeat(b, steps, initial, [&](const Expr& n, const Values& later) -> Values {
    const Expr t = steps - 1 - n;
    const auto plus_own = [&](Value* carried, Value* own) {
      return b.compute(cell.step_shape, [&](const Exprs& i) { return load(carried, i) + load(own, {t, i[0], i[1]}); });
    };
    const Values found = cell.step({t}, plus_own(later[0], d_states), plus_own(later[1], d_outputs));
    return {found[0], matmul(ctx, found[1], state_weights, false, true),
            b.update(later[2], found[1]->shape(),
                     [&](const Exprs& i, Value*) { return Write{{t, i[0], i[1]}, load(found[1], i)}; })};
  });

  Value* d_gates = slice_axis(b, last[2], 0, 0, steps);
  Value* earlier_outputs = b.compute(
      {steps, batch, cells}, [&](const Exprs& i) { return LstmGradient::previous(outputs, cell.first_output, i); });
  const auto rows = [&](Value* tensor) { return b.reshape(tensor, {steps * batch, tensor->size(2)}); };
  Value* d_weights = b.concat({matmul(ctx, rows(slice_axis(b, cell.x, 0, 0, steps)), rows(d_gates), true),
                               matmul(ctx, rows(earlier_outputs), rows(d_gates), true)},
                              0);
  Value* dx = matmul(ctx, last[2], slice_axis(b, cell.weights, 0, 0, inputs), false, true);
  const Values d_peepholes = cell.peephole_gradients(d_gates);
  Value* d_bias = sum_by_channel(b, d_gates->shape(), 2, [&](const Exprs& i) { return load(d_gates, i); });
  set_narrowed_outputs(ctx, {dx, last[0], last[1], d_weights, d_peepholes[0], d_peepholes[1], d_peepholes[2], d_bias});
}

void import_gru_cell_gradient(OpContext& ctx) {
  Builder& b = ctx.builder();
  const Shape x_shape = b.resolve(ctx.input_of_rank(0, 2)->shape());
  const Expr inputs = x_shape[1], cells = b.resolve(ctx.input_of_rank(1, 2)->size(1));
  const Shape shape = {x_shape[0], cells};
  Value* gate_weights = shaped_input(ctx, 2, {inputs + cells, cells * 2});
  Value* candidate_weights = shaped_input(ctx, 3, {inputs + cells, cells});
  const Exprs i = indices(shape);
  const auto element = [&](int index) { return load(shaped_input(ctx, index, shape), i); };
  const Expr old = element(1), reset = element(6), keep = element(7), candidate = element(8), dh = element(9);
  const auto tensor = [&](const Expr& formula) { return b.compute_all(shape, {formula})[0]; };
  const auto back_through = [&](Value* weights, Value* d_sums, const Expr& first, const Expr& count) {
    return matmul(ctx, d_sums, slice_axis(b, weights, 0, first, count), false, true);
  };

  Value* d_candidate = tensor(dh * (1 - keep) * (1 - candidate * candidate));
  const Expr d_seen = load(back_through(candidate_weights, d_candidate, inputs, cells), i);
  Value* d_gates =
      b.concat({tensor(d_seen * old * reset * (1 - reset)), tensor(dh * (old - candidate) * keep * (1 - keep))}, 1);
  Value* d_old = tensor(load(back_through(gate_weights, d_gates, inputs, cells), i) + d_seen * reset + dh * keep);
  Value* through_gates = back_through(gate_weights, d_gates, 0, inputs);
  Value* through_candidate = back_through(candidate_weights, d_candidate, 0, inputs);
  Value* dx = b.compute(x_shape, [&](const Exprs& j) { return load(through_gates, j) + load(through_candidate, j); });
  set_narrowed_outputs(ctx, {dx, d_old, d_candidate, d_gates});
}

}  // namespace

void add_recurrent_gradient_ops(OpTable& table) {
  table.begin_family(kGradientFamily);
  table.add({"LSTMBlockCellGrad"}, import_lstm_cell_gradient,
            {.outputs = {"cs_prev_grad", "dicfo", "wci_grad", "wcf_grad", "wco_grad"}});
  table.add(
      {"BlockLSTMGrad", "BlockLSTMGradV2"}, import_block_lstm_gradient,
      {.outputs = {"x_grad", "cs_prev_grad", "h_prev_grad", "w_grad", "wci_grad", "wcf_grad", "wco_grad", "b_grad"}});
  table.add({"GRUBlockCellGrad"}, import_gru_cell_gradient,
            {.outputs = {"d_x", "d_h_prev", "d_c_bar", "d_r_bar_u_bar"}});
}

}  // namespace ingot::tf
